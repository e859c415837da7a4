"""Steps a second under random legal play, beside other card games. A step is a player's move."""

import random
import time
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import rlcard

import sevens_env
from benchmarks.timing import Work, print_races, timed
from sevens_env._envs.aec import _TURNS_THAT_REPAY_LOADING

_LONG_RUN = _TURNS_THAT_REPAY_LOADING * 5 // 4  # by then, the default AEC environment runs compiled
_LUCK = np.random.default_rng(0).permutation(53).astype(np.int8) + 1


def aec_loop(env: Any) -> Work:
    env.reset(seed=0)

    def play() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else random.choice(seen["action_mask"].nonzero()[0]))
            steps += not (terminated or truncated)
        return steps

    return timed(play)


def uno() -> Work:
    env = rlcard.make("uno", config={"seed": 0})

    def play() -> int:
        steps, (state, _) = 0, env.reset()
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
            steps += 1
        return steps

    return timed(play)


def crazy_eights(observe: bool) -> Work:
    game = pyspiel.load_game("crazy_eights")

    def play() -> int:
        steps, state = 0, game.new_initial_state()
        while not state.is_terminal():
            if not state.is_chance_node():
                steps += 1
                if observe:
                    state.observation_tensor()
            state.apply_action(random.choice(state.legal_actions()))
        return steps

    return timed(play)


def _any_legal(masks: Any) -> Any:
    return (masks * np.roll(_LUCK, random.randrange(53))).argmax(axis=1)


def tables_step(count: int, threads: int = 1, choosing: bool = False, **options: Any) -> Work:
    """With `choosing`, the choice of actions is timed too, through the public `act`, as a peer's is."""
    tables = sevens_env.Tables(count, seed=0, threads=threads, **options)
    agent = sevens_env.load_agent("random", seed=0)

    def work() -> tuple[int, float]:
        started = time.perf_counter()
        actions = agent.act(tables.observations, tables.masks) if choosing else _any_legal(tables.masks)
        chosen = time.perf_counter()
        tables.step(actions)
        return count, time.perf_counter() - (started if choosing else chosen)

    for _ in range(120):  # until the tables are at all stages of a match
        work()
    return work


def whole_games(count: int = 4096) -> Work:
    """Counts turns, by the mean length of a game under random play."""
    tables, agent = sevens_env.Tables(count, seed=0), sevens_env.load_agent("random", seed=0)
    turns, playing = 0, np.ones(count, bool)
    while playing.any():
        turns += int(playing.sum())
        playing &= ~tables.step(agent.act(tables.observations, tables.masks))[1]

    def play() -> int:
        tables.reset()
        tables.play_out("random")
        return turns

    return timed(play)


def vector_step(count: int, mode: str = "vector_entry_point") -> Work:
    envs = gymnasium.make_vec("sevens_env:Sevens-v0", count, mode, opponents="heuristic")
    infos = envs.reset(seed=0)[1]

    def work() -> tuple[int, float]:
        actions, started = infos["action_mask"].argmax(axis=1), time.perf_counter()
        infos.update(envs.step(actions)[4])
        return count, time.perf_counter() - started

    return work


def sb3_step(count: int) -> Work:
    envs = sevens_env.sb3_vec_env(count, opponents="heuristic", seed=0)
    envs.reset()

    def work() -> tuple[int, float]:
        actions, started = envs.action_masks().argmax(axis=1), time.perf_counter()
        envs.step(actions)
        return count, time.perf_counter() - started

    return work


def single_calls(as_a_row: bool) -> Work:
    """The champion, at every turn of a few games."""
    champion, positions = sevens_env.load_agent("champion", seed=0), []
    for seed in range(8):
        game = sevens_env.Game(seed=seed)
        while not game.over:
            positions.append(game.observe(game.seat))
            game.play(champion(positions[-1]))
    rows = [[part[np.newaxis] for part in seen.values()] for seen in positions]
    return timed(
        lambda: len([champion.act(*row) for row in rows] if as_a_row else list(map(champion, positions)))
    )


def run() -> None:
    leduc = pettingzoo.make("aec", "classic/leduc_holdem-v4")
    leduc_size = leduc.observation_space("player_0")["observation"].shape[0]
    uno_size = np.prod(rlcard.make("uno").state_shape[0])
    eights_size = pyspiel.load_game("crazy_eights").observation_tensor_size()
    loops = {"AEC loop": sevens_env.env(), "AEC loop, `compiled=False`": sevens_env.env(compiled=False)}
    peers = {
        f"PettingZoo Leduc hold'em ({leduc_size} values)": aec_loop(leduc),
        f"RLCard UNO ({uno_size} values)": uno(),
    }
    start, turns = aec_loop(loops["AEC loop"]), 0
    while turns < _LONG_RUN:
        turns += start()[0]
    races = [
        *((name, aec_loop(env), *peer) for name, env in loops.items() for peer in peers.items()),
        (
            "`act` and `Tables.step`, 4,096 tables",
            tables_step(4096, choosing=True),
            f"OpenSpiel Crazy Eights ({eights_size} values)",
            crazy_eights(True),
        ),
        (
            "`reset` and `Tables.play_out`, 4,096 tables",
            whole_games(),
            "OpenSpiel Crazy Eights, no observations",
            crazy_eights(False),
        ),
    ]
    print_races("Beside the peers", "steps/s", races)
    forms = [
        (
            "AEC loop, `features`, `compiled`",
            aec_loop(sevens_env.env(observation="features", compiled=True)),
            "not compiled",
            aec_loop(sevens_env.env(observation="features", compiled=False)),
        ),
        *(
            (
                f"`Tables.step`, {count:,} tables, 2 threads",
                tables_step(count, 2),
                "1 thread",
                tables_step(count),
            )
            for count in (8192, 32_768)
        ),
        (
            "`Tables.step`, `history`",
            tables_step(4096, observation="history"),
            "`compact`",
            tables_step(4096),
        ),
        (
            "`Tables.step`, `features`",
            tables_step(4096, observation="features"),
            "`compact`",
            tables_step(4096),
        ),
        *(
            (f"`Tables.step`, {count:,} tables", tables_step(count), "the vector env", vector_step(count))
            for count in (1024, 4096)
        ),
        ("`sb3_vec_env`, 1,024 tables", sb3_step(1024), "the vector env", vector_step(1024)),
        (
            "the vector env, 1,024 tables",
            vector_step(1024),
            "`SyncVectorEnv` of 64",
            vector_step(64, "sync"),
        ),
        ("`champion(observation)`", single_calls(False), "`champion.act` on one row", single_calls(True)),
    ]
    print_races("Our APIs, beside each other", "steps/s", forms)
