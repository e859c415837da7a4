"""The single-seat environment, and the two vector forms of it."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import always_pass, lowest
from stable_baselines3.common.env_checker import check_env as check_sb3_env
from stable_baselines3.common.env_util import make_vec_env

import sevens_env
from sevens_env import PASS, AgentError, IllegalMoveError, SevensError, decode_observation

NAME = "sevens_env:Sevens-v0"
pytestmark = pytest.mark.filterwarnings("ignore:.*Illegal moves cost")


def episode(env, **reset):
    observation, info = env.reset(**reset)
    steps, terminated = [], False
    while not terminated:
        assert np.array_equal(info["action_mask"], env.unwrapped.action_masks())
        shown = (observation.tobytes(), int(info["action_mask"].sum()))
        observation, reward, terminated, _, info = env.step(lowest(info))
        steps.append((*shown, reward))
    return steps, (observation.tobytes(), info["score"], info["place"])


def vector_episode(envs, **reset):
    observations, infos = envs.reset(**reset)
    steps, terminated = [], [False]
    while not terminated[0]:
        shown = (observations[0].tobytes(), int(infos["action_mask"][0].sum()))
        observations, rewards, terminated, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        steps.append((*shown, rewards[0]))
    return steps, (observations[0].tobytes(), infos["score"][0], infos["place"][0])


def sb3_episode(envs, seed, options):
    envs.seed(seed)
    envs.set_options(options)
    observations, steps, done = envs.reset(), [], [False]
    while not done[0]:
        masks = np.stack(envs.env_method("action_masks"))
        shown = (observations[0].tobytes(), int(masks[0].sum()))
        observations, rewards, done, infos = envs.step(masks.argmax(axis=1))
        steps.append((*shown, rewards[0]))
    assert decode_observation(observations[0]).totals == [0] * envs.rules.players
    return steps, (infos[0]["terminal_observation"].tobytes(), infos[0]["score"], infos[0]["place"])


@pytest.mark.parametrize(
    "options", [{}, {"rules": "points", "players": 8, "opponent_pool": ["random", "champion"]}]
)
def test_both_checkers_pass(options):
    check_env(gymnasium.make(NAME, **options).unwrapped)
    check_sb3_env(gymnasium.make(NAME, **options).unwrapped)


@pytest.mark.parametrize(
    "rules", [{"players": 8, "scoring": "chips", "reward": "score"}, {"rules": "points"}]
)
def test_all_three_forms_play_the_same_episode(rules):
    others = ["heuristic", "greedy", lowest, *["heuristic"] * (rules.get("players", 4) - 4)]
    options = {"opponents": others, "seat": 2, **rules}
    env, envs = gymnasium.make(NAME, **options), gymnasium.make_vec(NAME, 3, **options)
    sb3_envs, choiceless = sevens_env.sb3_vec_env(3, **options), 0
    for seed in range(40 if "players" in rules else 5):
        deal = {"dealer": 1} if seed % 2 else {}
        steps, ending = episode(env, seed=seed, options=deal)
        assert (
            (steps, ending)
            == vector_episode(envs, seed=seed, options=deal)
            == sb3_episode(sb3_envs, seed, deal)
        )
        assert len(steps) == 1 or all(choices > 1 for _, choices, _ in steps)
        choiceless += steps[0][1] == 1
    assert choiceless > 2 or "players" not in rules


def test_episodes_without_a_choice_are_counted_so_that_equals_score_par():
    envs = gymnasium.make_vec(NAME, 20_000, players=8, opponents="heuristic")
    agent, (observations, infos) = sevens_env.load_agent("heuristic"), envs.reset(seed=0)
    assert 0.1 < (infos["action_mask"].sum(axis=1) == 1).mean() < 0.3
    finished, wins = np.zeros(20_000, bool), 0
    while not finished.all():
        observations, rewards, ended, _, infos = envs.step(agent.act(observations, infos["action_mask"]))
        wins += (rewards[ended & ~finished] > 0).sum()
        finished |= ended
    assert wins / 20_000 == pytest.approx(1 / 8, abs=0.008)


def test_a_learner_that_is_knocked_out_at_its_first_turn_is_paid_once():
    rules = {"players": 2, "suits": "H", "scoring": "order", "knockout": True, "passes": 0}
    envs = gymnasium.make_vec(NAME, 500, opponents="random", **rules)
    masks = envs.reset(seed=0)[1]["action_mask"]
    rewards = envs.step(masks.argmax(axis=1))[1]
    assert set(rewards[masks[:, 52] == 1]) == {-1}


def test_the_step_after_an_end_resets_and_ignores_its_action():
    envs = gymnasium.make_vec(NAME, 1, on_illegal="raise")
    vector_episode(envs, seed=0)
    observations, rewards, terminated, _, infos = envs.step([99])
    assert (rewards[0], terminated[0], "score" in infos) == (0, False, False)
    assert min(decode_observation(observations[0]).hand_sizes) > 0  # nobody is out


def test_gymnasiums_vector_wrappers_accept_it():
    envs = gymnasium.wrappers.vector.NormalizeObservation(gymnasium.make_vec(NAME, 4, render_mode="ansi"))
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    _, infos = envs.reset(seed=[1, 2, 3, 4])
    while "episode" not in infos:
        _, rewards, ended, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
    assert infos["episode"]["r"][ended] == pytest.approx(rewards[ended])
    assert len(envs.render()) == 4


def test_a_seed_fixes_the_opponents_and_the_seat_and_survives_pickling():
    env = gymnasium.make(NAME, opponent_pool=["random", "champion"])
    assert episode(env, seed=4) == episode(env, seed=4)
    assert episode(pickle.loads(pickle.dumps(env))) == episode(env)
    assert {(env.reset(), env.unwrapped.seat)[1] for _ in range(40)} == {0, 1, 2, 3}


def test_a_pool_is_drawn_from_for_each_episode():
    asked = []
    pool = [lambda seen, name=name: (asked.append(name), lowest(seen))[1] for name in "ab"]
    env, tables = gymnasium.make(NAME, opponent_pool=pool, players=3), set()
    for seed in range(25):
        asked.clear()
        episode(env, seed=seed)
        tables.add(frozenset(asked))
    assert tables == {frozenset("a"), frozenset("b"), frozenset("ab")}


def test_an_illegal_action_costs_the_penalty_or_raises():
    lenient, strict = (
        gymnasium.make_vec(NAME, 2, on_illegal=mode, illegal_penalty=2) for mode in ("penalize", "raise")
    )
    lenient.reset(seed=0)
    legal = strict.reset(seed=0)[1]["action_mask"].argmax(axis=1)
    with pytest.raises(IllegalMoveError, match=r"table 1: .* cannot pass"):
        strict.step([legal[0], PASS])
    with pytest.raises(IllegalMoveError, match="table 1: 53"):
        lenient.step([PASS, 53])
    replaced, played = lenient.step([legal[0], PASS]), strict.step(legal)
    assert np.array_equal(replaced[0], played[0])
    assert (replaced[1] - played[1]).tolist() == [0, -2]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_bad_opponents_are_named(make):
    with pytest.raises(SevensError, match="list of 3 opponents, not 2"):
        make(NAME, opponents=["random", "random"])
    with pytest.raises(SevensError, match="not both"):
        make(NAME, opponents="random", opponent_pool=["random"])
    with pytest.raises(AgentError, match="always_pass chose the illegal action pass"):
        (episode if make is gymnasium.make else vector_episode)(make(NAME, opponents=always_pass), seed=0)


def test_stable_baselines_own_factory_makes_it():
    envs = make_vec_env(NAME, 2, seed=0)
    assert envs.reset().shape == (2, 266)
    assert np.stack(envs.env_method("action_masks")).shape == (2, 53)
    assert not sevens_env.sb3_vec_env(1).has_attr("no_such_thing")


def test_full_info_says_which_member_of_the_pool_sits_in_each_seat():
    pool = ["greedy", "heuristic", "greedy", "easy"]
    env, seen = gymnasium.make("sevens_env:Sevens-v0", opponent_pool=pool, full_info=True), set()
    for seed in range(6):
        info, is_over = env.reset(seed=seed)[1], False
        members = info["opponents"].tolist()
        while not is_over:
            _, _, is_over, _, info = env.step(int(info["action_mask"].argmax()))
            assert info["opponents"].tolist() == members
        for game, action in env.unwrapped.game.positions():
            if away := (game.seat - env.unwrapped.seat) % 4:
                assert sevens_env.load_agent(pool[members[away - 1]])(game.observe(game.seat)) == action
        seen |= set(members)
    assert seen == {0, 1, 3}
    assert "opponents" not in gymnasium.make("sevens_env:Sevens-v0", opponent_pool=pool).reset()[1]
