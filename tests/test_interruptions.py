"""Ctrl-C, copies and threads leave every form whole."""

import copy
import itertools
import linecache
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from helpers import lowest, python

import sevens_env
from sevens_env import AgentError, Game, IllegalMoveError, Tables, evaluate
from sevens_env._agents import rollout

NAME = "sevens_env:Sevens-v0"


def interrupted_at(line, action):
    """Runs `action` with Ctrl-C arriving before that many of our lines; returns whether it arrived."""
    lines = itertools.count()

    def trace(frame, event, _):
        # Python itself never takes a signal between a `with` block and its exit.
        is_ours = "sevens_env" in frame.f_code.co_filename
        if event == "line" and not _is_with(frame) and next(lines) == line:
            raise KeyboardInterrupt
        return trace if is_ours else None

    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def _is_with(frame):
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("with ")


def step_tables(tables):
    tables.step(tables.masks.argmax(axis=1))


def step_vector(envs):
    envs.step(envs.action_masks().argmax(axis=-1))


def started(env):
    env.reset(seed=0)
    return env


def near_a_rounds_end(made, step, round_of):
    while round_of(ahead := copy.copy(made)) == 0:
        step(ahead)
        if round_of(ahead):
            return made
        made = ahead


FORMS = {
    "tables": (lambda: Tables(6, seed=0), step_tables, lambda t: (t.states, t.masks, t.observations)),
    "threads": (lambda: Tables(6, seed=0, threads=3), step_tables, lambda t: (t.states, t.masks, t.seats)),
    "game": (
        lambda: Game("points", 0),
        lambda game: game.play(game.legal_actions()[0]),
        lambda game: (*game.observe(game.seat, "history").values(), game.moves, game.scores),
    ),
    "aec": (
        lambda: started(sevens_env.env("points")),
        lambda env: env.step(lowest(env.last()[0])),
        lambda env: (env.state(), env.last()[1], env.agent_selection, list(env.rewards.values())),
    ),
    "compiled": (
        lambda: started(sevens_env.env("points", compiled=True)),
        lambda env: env.step(lowest(env.last()[0])),
        lambda env: (*env.last()[0].values(), env.last()[1], copy.copy(env).state()),
    ),
    "single": (
        lambda: started(gymnasium.make(NAME, rounds=3).unwrapped),
        step_vector,
        lambda env: (env.state(),),
    ),
    "vector": (lambda: started(gymnasium.make_vec(NAME, 3)), step_vector, lambda envs: (envs.state(),)),
    "sb3": (
        lambda: (envs := sevens_env.sb3_vec_env(3, seed=0), envs.reset())[0],
        step_vector,
        lambda envs: (envs.state(),),
    ),
}


def as_bytes(parts):
    return [np.asarray(part).tobytes() for part in parts]


@pytest.mark.parametrize("form", FORMS)
def test_a_step_is_taken_whole_or_not_at_all_wherever_ctrl_c_lands(form):
    make, step, view = FORMS[form]
    start = make()
    if form in ("game", "aec", "compiled"):
        start = near_a_rounds_end(start, step, lambda made: getattr(copy.copy(made), "game", made).round)
    clean, expected = copy.copy(start), []
    for _ in range(3):
        expected.append(as_bytes(view(clean)))
        step(clean)
    for line in itertools.count(0, 1 if form in ("tables", "threads", "compiled") else 7):
        made = copy.copy(start)
        if not interrupted_at(line, lambda made=made: step(made)):
            break
        at = expected.index(as_bytes(view(made)))
        step(made)
        assert as_bytes(view(made)) == expected[at + 1]
    assert line > 20


@pytest.mark.parametrize("form", FORMS)
def test_a_shallow_copy_shares_nothing(form):
    make, step, view = FORMS[form]
    original = make()
    before, twin = as_bytes(view(original)), copy.copy(original)
    step(twin)
    assert as_bytes(view(original)) == before
    step(original)
    assert as_bytes(view(original)) == as_bytes(view(twin)) != before


@pytest.mark.parametrize("form", ["single", "vector", "sb3"])
def test_an_opponents_fault_moves_no_table(form):
    faults = []

    def opponent(seen):
        return faults.pop() if faults else lowest(seen)

    make = {
        "single": gymnasium.make,
        "vector": gymnasium.make_vec,
        "sb3": lambda _, **o: sevens_env.sb3_vec_env(1, seed=0, **o),
    }
    env = make[form](NAME, opponents=opponent, players=3, rounds=2).unwrapped
    env.reset() if form == "sb3" else env.reset(seed=0)
    faults.append(52)
    with suppress(AgentError):
        while faults:
            before = env.state()
            step_vector(env)
        pytest.fail("the fault went unnoticed")
    assert np.array_equal(env.state(), before)
    step_vector(env)
    assert not np.array_equal(env.state(), before)


@pytest.mark.filterwarnings("ignore:.*Illegal moves cost")
def test_threads_take_turns_at_one_batch():
    tables, envs = Tables(2000, seed=0), started(gymnasium.make_vec(NAME, 200))

    def work(_):
        for _ in range(60):
            with suppress(IllegalMoveError):  # the other thread has moved meanwhile
                step_tables(tables)
            step_vector(envs)

    list(ThreadPoolExecutor(2).map(work, range(2), timeout=120))
    assert np.array_equal(tables.observe(tables.seats)[0], tables.observations)
    for state in (*tables.states[:200], *envs.state()):
        assert sevens_env.decode_observation(state[:266]).rules.players == 4


def test_ctrl_c_stops_the_threads_of_an_evaluation(monkeypatch):
    check, blocks = rollout.stop_if_abandoned, []

    def slow_and_counted():
        check()
        blocks.append(threading.get_ident())
        time.sleep(0.001)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(rollout, "stop_if_abandoned", slow_and_counted)
    monkeypatch.setattr("concurrent.futures.Future.result", lambda _: interrupt(time.sleep(0.2)))
    with pytest.raises(KeyboardInterrupt):
        evaluate("search@20000:greedy", "greedy", threads=2)
    so_far = len(blocks)
    time.sleep(0.5)
    assert len(blocks) <= so_far + 2


def test_without_numbas_compiler_the_cause_is_named():
    done = python("-m", "sevens_env", "evaluate", "greedy", env={"NUMBA_DISABLE_JIT": "1"})
    assert (done.returncode, done.stderr.count("\n"), "NUMBA_DISABLE_JIT" in done.stderr) == (1, 1, True)
