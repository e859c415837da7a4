import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from helpers import PRESETS, lowest, python, random_rules
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test

import sevens_env
from sevens_env import PASS, IllegalMoveError, SevensError

# The checkers remark on any dict observation and on an empty mask; penalties warn by design.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def trace(env, turns=2**62):
    steps = []
    for agent in env.agent_iter(turns):
        seen, reward, terminated, truncated, info = env.last()
        steps.append((agent, seen["observation"].tobytes(), reward, terminated, truncated, dict(info)))
        env.step(None if terminated else lowest(seen))
    return steps


def started(seed=0, *arguments, **options):
    env = sevens_env.env(*arguments, **options)
    env.reset(seed=seed)
    return env


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("players", range(3, 9))
def test_pettingzoos_checkers_pass(preset, players):
    lenient = {"players": players, "on_illegal": "penalize"}
    api_test(sevens_env.env(preset, players=players), num_cycles=200)
    seed_test(lambda: sevens_env.raw_env(preset, players=players), num_cycles=100)
    parallel_api_test(sevens_env.parallel_env(preset, players=players), num_cycles=200)
    parallel_seed_test(lambda: sevens_env.parallel_env(preset, **lenient), num_cycles=50)
    state_test(sevens_env.env(preset, **lenient), sevens_env.parallel_env(preset, **lenient), num_cycles=30)


@pytest.mark.skipif(not hasattr(pettingzoo, "register"), reason="this PettingZoo has no registry")
def test_both_kinds_are_registered():
    assert len(pettingzoo.make("aec", "sevens_env/sevens-v0", players=5).possible_agents) == 5
    assert isinstance(pettingzoo.make("parallel", "sevens_env/sevens_v0"), pettingzoo.ParallelEnv)


@pytest.mark.parametrize("seed", range(30))
def test_each_payment_reaches_its_seat_exactly_once(seed):
    env = started(seed, random_rules(random.Random(seed)))
    twin = env.game.copy()
    due, by_last, by_rewards = (dict.fromkeys(env.agents, 0.0) for _ in range(3))
    for agent in env.agent_iter():
        seen, reward, terminated, _, info = env.last()
        by_last[agent] += reward
        assert bool(info) == terminated
        env.step(None if terminated else lowest(seen))
        for name, paid in env.rewards.items():
            by_rewards[name] += paid
        for name, paid in zip(due, [] if terminated else twin.play(lowest(seen)), strict=False):
            due[name] += paid
    assert by_last == pytest.approx(due)
    assert by_rewards == pytest.approx(due)
    assert sum(due.values()) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_game_continues_identically(clone):
    env = started(3, "points")
    trace(env, 70)
    twin = clone(env)
    assert trace(env) == trace(twin)
    env.reset()
    twin.reset()
    assert trace(env) == trace(twin)


def test_a_seed_gives_the_same_game_in_another_process():
    script = "import sevens_env; e = sevens_env.env(); e.reset(seed=5); e.reset(); print(e.state().tolist())"
    env = started(5)
    env.reset()
    assert python("-c", script, env={"PYTHONHASHSEED": "99"}).stdout.strip() == str(env.state().tolist())


@pytest.mark.parametrize("turns_left", [30, 4, 2, 0])
def test_a_reset_at_any_moment_gives_a_clean_game(turns_left):
    whole = trace(started(1))
    env = started(1, on_illegal="penalize")
    env.step(PASS)
    trace(env, len(whole) - 1 - turns_left)
    env.reset(seed=1)
    assert trace(env) == whole


def test_arrays_once_returned_never_change_and_are_not_shared():
    env, whole = started(), trace(started())
    kept = [*env.last()[0].values(), env.state()]
    before = [array.copy() for array in kept]
    for array in env.last()[0].values():
        array[:] = 1
    assert trace(env) == whole
    assert all(map(np.array_equal, kept, before))


def test_bad_input_leaves_the_environment_as_it_was():
    env, whole = started(), trace(started())
    for action in (PASS, 53, None):
        with pytest.raises(IllegalMoveError):
            env.step(action)
    with pytest.raises(SevensError, match="twice"):
        env.reset(seed=9, options={"deck": [0] * 52})
    assert trace(env) == whole


def test_a_penalized_move_is_replaced_charged_and_warned_of_once():
    env = started(on_illegal="penalize", illegal_penalty=0.5)
    offender = env.agent_selection
    with pytest.warns(UserWarning, match="cannot pass") as caught:  # noqa: PT031
        env.step(PASS)
        assert env.rewards == {agent: -0.5 * (agent == offender) for agent in env.agents}
        env.step(31)
    assert len(caught) == 1
    assert 31 in sevens_env.decode_observation(env.last()[0]).layout
    with pytest.raises(IllegalMoveError, match="not an action"):
        env.step(53)
    assert next(step[2] for step in trace(env) if step[0] == offender) == -0.5


@pytest.mark.parametrize("options", [{"on_illegal": "x"}, {"illegal_penalty": -1}, {"render_mode": "x"}])
def test_a_bad_option_is_named(options):
    with pytest.raises(SevensError, match=next(iter(options))):
        sevens_env.env(**options)


@pytest.mark.parametrize("call", [lambda e: e.step(0), lambda e: e.last(), lambda e: e.state(), trace])
def test_use_before_a_reset_says_so(call):
    with pytest.raises(SevensError, match="reset"):
        call(sevens_env.env())


def test_in_parallel_a_waiting_seat_has_only_the_pass_and_is_ignored():
    env, turns = sevens_env.parallel_env("points"), started(2, "points")
    seen, _ = env.reset(seed=2)
    while env.agents:
        mover = turns.agent_selection
        for agent in set(env.agents) - {mover}:
            assert np.flatnonzero(seen[agent]["action_mask"]).tolist() == [PASS]
        action = lowest(seen[mover])
        seen, rewards, terminations, truncations, infos = env.step(
            dict.fromkeys(env.agents, 0) | {mover: action}
        )
        turns.step(action)
        assert (rewards, terminations, infos) == (turns.rewards, turns.terminations, turns.infos)
        terminations["__all__"] = truncations["__all__"] = infos[mover]["scribble"] = True
