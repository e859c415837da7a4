"""`with_rewards` beside other wrappers, and beside itself."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector as wrappers
from helpers import lowest
from stable_baselines3.common.vec_env import VecNormalize

import sevens_env
from sevens_env import SevensError, Tables, with_rewards

NAME, PLACES = "sevens_env:Sevens-v0", [3, 1, 0, -4]
FORMS = {
    "aec": sevens_env.env,
    "parallel": sevens_env.parallel_env,
    "single": lambda: gymnasium.make(NAME),
    "vector": lambda: gymnasium.make_vec(NAME, 3),
    "sb3": lambda: sevens_env.sb3_vec_env(3, seed=0),
    "tables": lambda: Tables(3, seed=0),
}


def cards_held(observations):
    return observations[:, :52].sum(axis=1)


def begun(form, env):
    env.reset() if form == "sb3" else env.reset(seed=0)
    return env


def rewards_of(form, env, steps=90):
    paid, bare = [], getattr(env, "unwrapped", env)
    for _ in range(steps):
        if form == "aec":
            env.step(None if env.last()[2] else lowest(env.last()[0]))
            paid += [*env.rewards.values(), *([env.last()[1]] if env.agents else [])]
        elif form == "parallel":
            paid += env.step(dict.fromkeys(env.agents, bare.game.legal_actions()[0]))[1].values()
        elif form == "tables":
            paid += list(env.step(env.masks.argmax(axis=1))[0].ravel())
        else:
            paid += list(np.ravel(env.step(bare.action_masks().argmax(axis=-1))[1]))
        if (form in ("aec", "parallel") and not env.agents) or (form == "single" and bare.game.over):
            env.reset()
    return np.array(paid)


def rewarded(env):
    return with_rewards(env, places=PLACES, potential=cards_held, discount=0.9)


@pytest.mark.parametrize("form", FORMS)
def test_later_places_replace_earlier_ones_and_potentials_add_up(form):
    twice = with_rewards(
        with_rewards(rewarded(FORMS[form]()), potential=cards_held, discount=0.9), places=[10, 0, 0, 0]
    )
    once = with_rewards(
        FORMS[form](), places=[10, 0, 0, 0], potential=lambda rows: 2 * cards_held(rows), discount=0.9
    )
    assert rewards_of(form, begun(form, twice)) == pytest.approx(
        rewards_of(form, begun(form, once)), abs=1e-4
    )


@pytest.mark.parametrize("form", FORMS)
def test_it_can_be_applied_after_a_reset_and_a_copy_shares_nothing(form):
    expected, late = (
        rewards_of(form, begun(form, rewarded(FORMS[form]()))),
        rewarded(begun(form, FORMS[form]())),
    )
    for env in (copy.copy(late), late):
        assert rewards_of(form, env) == pytest.approx(expected)


def test_the_discount_weighs_the_next_potential():
    env = with_rewards(gymnasium.make(NAME), potential=cards_held, discount=0.5)
    before, info = env.reset(seed=1)
    after, paid, ended, *_ = env.step(info["action_mask"].argmax())
    assert (paid, ended) == (0.5 * after[:52].sum() - before[:52].sum(), False)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "between", [wrappers.RecordEpisodeStatistics, wrappers.DictInfoToList, lambda envs: envs]
)
def test_shaping_is_right_over_other_wrappers_through_truncation_and_partial_resets(between, mode):
    envs, twin = (gymnasium.make_vec(NAME, 4, autoreset_mode=mode, max_episode_steps=5) for _ in range(2))
    envs = with_rewards(between(envs), potential=cards_held, discount=0.9)
    envs.reset(seed=0)
    seen, resting = twin.reset(seed=0)[0], np.zeros(4, bool)
    for step in range(40):
        if step % 7 == 5:
            mask = np.arange(4) < 2
            envs.reset(options={"reset_mask": mask})
            seen, resting = twin.reset(options={"reset_mask": mask})[0], resting & ~mask
        actions, before = envs.action_masks().argmax(axis=1), cards_held(seen)
        seen, plain, terminated, truncated, infos = twin.step(actions)
        last = np.array(
            [
                row if final is None else final
                for row, final in zip(seen, infos.get("final_obs", [None] * 4), strict=True)
            ]
        )
        assert envs.step(actions)[1] == pytest.approx(
            plain + (0.9 * cards_held(last) * ~terminated - before) * ~resting
        )
        resting = (terminated | truncated) & (mode == "NextStep")


def test_a_potential_sees_the_true_observations_and_scaled_rewards_take_no_places():
    expected = rewards_of("sb3", begun("sb3", rewarded(FORMS["sb3"]())))
    normalized = rewarded(VecNormalize(FORMS["sb3"](), norm_reward=False))
    assert rewards_of("sb3", begun("sb3", normalized)) == pytest.approx(expected)
    with pytest.raises(SevensError, match="apply with_rewards first"):
        rewards_of("sb3", begun("sb3", rewarded(VecNormalize(FORMS["sb3"]()))))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_gymnasium_can_check_it_and_make_it_again():
    env = rewarded(gymnasium.make(NAME))
    check_env(env)
    assert rewards_of("single", begun("single", gymnasium.make(env.spec))) == pytest.approx(
        rewards_of("single", begun("single", env))
    )


@pytest.mark.parametrize("form", ["single", "vector", "sb3"])
def test_opponents_and_masks_are_within_reach(form):
    env = begun(form, rewarded(FORMS[form]()))
    env.set_opponents("greedy")
    assert env.unwrapped.opponents == "greedy"
    env.opponents = "easy"
    assert env.unwrapped.opponents == "easy"
    assert np.array_equal(env.action_masks(), env.unwrapped.action_masks())


def test_a_spec_with_rules_and_paths_is_plain_json(tmp_path):
    sevens_env.export_agent("champion", tmp_path / "a.safetensors")
    rules = sevens_env.Rules(players=3, build="up")
    env = with_rewards(
        gymnasium.make(NAME, rules=rules, opponents=[tmp_path / "a.safetensors", "easy"]), places=np.arange(3)
    )
    again = gymnasium.make(gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert again.unwrapped.rules == rules
    assert rewards_of("single", begun("single", again)) == pytest.approx(
        rewards_of("single", begun("single", env))
    )
