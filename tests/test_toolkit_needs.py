"""What other libraries ask of an environment, beyond their checkers."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from helpers import lowest
from pettingzoo.test import api_test, parallel_api_test
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import sevens_env
from sevens_env import SevensError, Tables, decode_observation, load_agent, with_rewards
from sevens_env.training import SelfPlay, SuitPolicy, self_play

NAME = "sevens_env:Sevens-v0"
HAND_SIZE = sevens_env.OBSERVATION_PARTS["hand_sizes"].start


def step_lowest(envs):
    return envs.step(envs.unwrapped.action_masks().argmax(axis=-1))


def noting(asked, name):
    return lambda seen: (asked.append(name), lowest(seen))[1]


@pytest.mark.parametrize("form", ["single", "vector", "sb3", "sb3 attribute", "sync attribute"])
def test_new_opponents_come_in_at_the_next_episode(form):
    asked = []
    options = {"opponents": noting(asked, "old"), "players": 3, "rounds": 2}
    if form.startswith("sb3"):
        envs = sevens_env.sb3_vec_env(1, seed=0, **options)
        envs.reset()
    else:
        mode = "sync" if form.startswith("sync") else None
        envs = (
            gymnasium.make(NAME, **options)
            if form == "single"
            else gymnasium.make_vec(NAME, 1, mode, **options)
        )
        envs.reset(seed=0)
    if form.endswith("attribute"):
        envs.set_attr("opponents", noting(asked, "new"))
    else:
        envs.unwrapped.set_opponents(opponent_pool=[noting(asked, "new")])

    def step():
        return (
            envs.step(np.argmax(envs.call("action_masks"), 1))
            if form.startswith("sync")
            else step_lowest(envs)
        )

    while not np.all(step()[2]):
        assert set(asked) == {"old"}
    asked.clear()
    if form == "single":
        envs.reset()
    for _ in range(4):
        step()
    assert set(asked) == {"new"}


def test_each_table_finishes_its_episode_against_the_old_opponents():
    changed, kept = (gymnasium.make_vec(NAME, 64, opponents="greedy", seat=0) for _ in range(2))
    changed.reset(seed=0)
    kept.reset(seed=0)
    changed.set_opponents("heuristic")
    playing = np.ones(64, bool)
    while playing.any():
        (seen, _, ended, *_), usual = step_lowest(changed), step_lowest(kept)[0]
        assert np.array_equal(seen[playing], usual[playing])
        playing &= ~ended
    assert not np.array_equal(seen, usual)


def test_a_bad_spec_leaves_the_opponents_and_many_changes_keep_no_stale_ones():
    envs = gymnasium.make_vec(NAME, 8, opponents="greedy")
    envs.reset(seed=0)
    with pytest.raises(SevensError, match="unknown agent"):
        envs.set_opponents("nobody")
    assert envs.opponents == "greedy"
    for _ in range(100):
        envs.set_opponents(opponent_pool=["random", "easy"])
        step_lowest(envs)
    assert len(envs._seats.players) <= 2 + 8 * 2


@pytest.mark.parametrize("options", [{"players": 8}, {"max_episode_steps": 4}])
def test_all_three_ways_of_resetting_give_the_same_episodes(options):
    streams = []
    for mode in AutoresetMode:
        envs = gymnasium.make_vec(NAME, 6, autoreset_mode=mode, opponents="random", **options)
        assert envs.metadata["autoreset_mode"] is envs.autoreset_mode is mode
        (seen, _), resting, stream = envs.reset(seed=3), np.zeros(6, bool), [[] for _ in range(6)]
        for _ in range(40):
            after, rewards, terminated, truncated, infos = step_lowest(envs)
            ended, last, last_infos = (
                terminated | truncated,
                infos.get("final_obs", after),
                infos.get("final_info", infos),
            )
            for row in np.flatnonzero(~resting):
                ending = ended[row] and (last[row].tobytes(), terminated[row] and last_infos["place"][row])
                stream[row].append((seen[row].tobytes(), rewards[row], truncated[row], ending))
            seen, resting = after, ended & (mode is AutoresetMode.NEXT_STEP)
            if mode is AutoresetMode.DISABLED and ended.any():
                with pytest.raises(SevensError, match="reset_mask"):
                    step_lowest(envs)
                seen = envs.reset(options={"reset_mask": ended})[0]
                assert np.array_equal(seen[~ended], after[~ended])
        streams.append([steps[:20] for steps in stream])
    assert streams[0] == streams[1] == streams[2]
    assert any(step[2] for steps in streams[0] for step in steps) == ("max_episode_steps" in options)


def test_a_bad_reset_mask_is_named():
    envs = gymnasium.make_vec(NAME, 2)
    envs.reset()
    with pytest.raises(SevensError, match="reset_mask must be 2 bools"):
        envs.reset(options={"reset_mask": [0, 1]})


def test_sb3_is_told_of_each_reset_and_time_limit():
    envs = sevens_env.sb3_vec_env(4, seed=0, rounds=3, max_episode_steps=2)
    envs.reset()
    step_lowest(envs)
    *_, ended, infos = step_lowest(envs)
    assert ended.all()
    assert [(info["TimeLimit.truncated"], "place" in info) for info in infos] == [(True, False)] * 4
    assert np.array_equal([info["action_mask"] for info in envs.reset_infos], envs.action_masks())


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_deals_follow_np_random(make):
    env = make(NAME)
    first = env.reset()[0]
    assert np.array_equal(make(NAME).reset(seed=env.np_random_seed)[0], first)
    assert not np.array_equal(env.reset()[0], first)
    dealt = []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        dealt.append(env.reset()[0].tobytes())
    assert dealt[0] == dealt[1] != dealt[2]


@pytest.mark.parametrize(
    "make", [gymnasium.make, gymnasium.make_vec, lambda _, **options: sevens_env.env(**options)]
)
def test_an_unknown_keyword_is_both_pythons_error_and_ours(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(NAME, frameskip=1)
    assert isinstance(caught.value, SevensError)


def test_max_cycles_truncates_both_pettingzoo_forms():
    turns, parallel = sevens_env.env(max_cycles=3), sevens_env.parallel_env(max_cycles=3)
    turns.reset(seed=0)
    for _ in turns.agent_iter():
        seen, _, terminated, truncated, _ = turns.last()
        turns.step(None if truncated else lowest(seen))
    assert (len(turns.game.moves), terminated) == (12, False)
    seen, _ = parallel.reset(seed=0)
    while parallel.agents:
        seen, _, _, truncated, _ = parallel.step({name: lowest(each) for name, each in seen.items()})
    assert (len(parallel.game.moves), all(truncated.values())) == (3, True)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_flat_forms_move_the_mask_into_the_info():
    api_test(sevens_env.env(flat=True), 100)
    parallel_api_test(sevens_env.parallel_env(flat=True, on_illegal="penalize"), 100)
    flat, usual = sevens_env.parallel_env(flat=True), sevens_env.parallel_env()
    (arrays, infos), (seen, _) = flat.reset(seed=0), usual.reset(seed=0)
    while usual.agents:
        for name, each in seen.items():
            assert np.array_equal(np.r_[arrays[name], infos[name]["action_mask"]], np.r_[*each.values()])
        actions = {name: lowest(info) for name, info in infos.items()}
        (arrays, *_, infos), (seen, *_) = flat.step(actions), usual.step(actions)


def test_full_info_has_the_same_keys_at_every_step():
    env = gymnasium.make(NAME, full_info=True)
    assert set(env.reset(seed=0)[1]) == set(step_lowest(env)[4]) == {"action_mask", "score", "place"}


PLACES = [10, 4, 1, 0]


def cards_left(observations):
    return -observations[:, HAND_SIZE] / 2


def payoff(places, seat):
    tied = list(places).count(places[seat])
    return np.mean(PLACES[places[seat] - 1 :][:tied])


def rewarded(env):
    return with_rewards(env, places=PLACES, potential=cards_left)


@pytest.mark.parametrize("reward", ["win", "rank"])
@pytest.mark.parametrize("form", ["aec", "parallel", "tables"])
def test_own_rewards_pay_every_seat_for_its_place_and_its_cards(form, reward):
    for seed in range(6):
        paid = np.zeros(4)
        if form == "aec":
            env = rewarded(sevens_env.env(reward=reward))
            env.reset(seed=seed)
            for name in env.agent_iter():
                seen, earned, ended, *_ = env.last()
                paid[int(name[-1])] += earned
                env.step(None if ended else lowest(seen))
        elif form == "parallel":
            env = rewarded(sevens_env.parallel_env(reward=reward))
            seen, _ = env.reset(seed=seed)
            while env.agents:
                seen, earned, *_ = env.step({name: lowest(each) for name, each in seen.items()})
                paid += list(earned.values())
        else:
            env, done = rewarded(Tables(1, seed=seed, reward=reward)), [False]
            while not done[0]:
                earned, done = env.step(env.masks.argmax(axis=1))
                paid += earned[0]
        places = env.final_places[0] if form == "tables" else env.unwrapped.game.places
        assert paid == pytest.approx([payoff(places, seat) + 13 / 2 for seat in range(4)])


@pytest.mark.parametrize("form", ["single", "NextStep", "SameStep", "sb3"])
def test_own_rewards_pay_the_learner_step_by_step(form):
    make = {"single": lambda: gymnasium.make(NAME), "sb3": lambda: sevens_env.sb3_vec_env(1, seed=0)}
    env = rewarded(make.get(form, lambda: gymnasium.make_vec(NAME, 1, autoreset_mode=form))())
    seen, episodes = env.reset() if form == "sb3" else env.reset(seed=0)[0], 0
    while episodes < 6:
        before = len(decode_observation(seen.ravel()).hand)
        seen, paid, ended, *_ = step_lowest(env)
        if not np.all(ended):
            assert paid == pytest.approx((before - len(decode_observation(seen.ravel()).hand)) / 2)
            continue
        table, episodes = env.unwrapped, episodes + 1
        ending = (table.game.places, table.seat) if form == "single" else (table.final_places[0], 0)
        assert paid == pytest.approx(payoff(*ending) + before / 2)
        if form == "single":
            seen = env.reset()[0]
        elif form == "NextStep":
            seen, paid, *_ = step_lowest(env)
            assert paid == 0


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Tables(1), {}, "places, a potential, or both"),
        (Tables(1), {"places": [1, 0]}, "must be 4 numbers"),
        (Tables(1, "points"), {"places": PLACES}, 'pay by "score"'),
        (Tables(2), {"potential": lambda rows: 1.0}, "one number for each of 8 rows"),
        ("Sevens-v0", {"places": PLACES}, "one of our environments"),
    ],
)
def test_bad_rewards_are_named(env, options, message):
    with pytest.raises(SevensError, match=message):
        with_rewards(env, **options).step(env.masks.argmax(axis=1))


@pytest.mark.parametrize("kind", ["native", "normalized", "dummy"])
def test_self_play_seats_frozen_copies_of_the_policy(kind):
    options = {"observation": "features"}
    envs = (
        make_vec_env(NAME, 8, 0, env_kwargs=options)
        if kind == "dummy"
        else sevens_env.sb3_vec_env(8, **options)
    )
    envs = VecNormalize(envs) if kind == "normalized" else envs
    model, callback = MaskablePPO(SuitPolicy, envs, 0.01, 16, 128, 1, seed=0), SelfPlay(128, 2, "greedy")
    model.learn(384, callback=callback)
    assert [agent.name for agent in envs.get_attr("opponent_pool")[0]] == [
        "self at 128",
        "self at 256",
        "greedy",
    ]
    tables = Tables(20, seed=0, skip_forced=True, **options)
    older, newer = (agent.probabilities(tables.observations, tables.masks) for agent in callback.pool)
    assert np.abs(older - newer).max() > 1e-3

    model.learn(128, callback=callback, reset_num_timesteps=False)
    assert np.array_equal(callback.pool[0].probabilities(tables.observations, tables.masks), newer)


@pytest.mark.slow
def test_the_self_play_script_learns_and_exports_an_opponent(tmp_path):
    assert self_play.main(["--steps", "80000", "--out", str(tmp_path / "run")]).win_rate > 0.44
    assert load_agent(tmp_path / "run/agent.onnx").observation == "features"
    with pytest.raises(SevensError, match='observation="features"'):
        MaskablePPO(SuitPolicy, sevens_env.sb3_vec_env(2))
