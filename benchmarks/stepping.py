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
from benchmarks.timing import Work, print_table, rates, timed
from sevens_env._engine import batch, kernels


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


def tables_step(count: int, threads: int = 1, observation: str = "compact", choosing: bool = False) -> Work:
    """With `choosing`, the choice of actions is timed too, through the public `act`, as a peer's is."""
    tables = sevens_env.Tables(count, seed=0, threads=threads, observation=observation)
    agent = sevens_env.load_agent("random", seed=0)

    def work() -> tuple[int, float]:
        started = time.perf_counter()
        actions = agent.act(tables.observations, tables.masks)
        chosen = time.perf_counter()
        tables.step(actions)
        return count, time.perf_counter() - (started if choosing else chosen)

    for _ in range(120):  # until the tables are at all stages of a match
        work()
    return work


def whole_games(count: int = 4096) -> Work:
    def play() -> int:
        tables = batch.deal_tables(sevens_env.Rules(), random.getrandbits(60), np.arange(count))
        return kernels.play_randomly(tables, np.zeros((count, 4)))

    return timed(play)


def vector_step(count: int, mode: str) -> Work:
    envs = gymnasium.make_vec("sevens_env:Sevens-v0", count, mode, opponents="heuristic")
    infos = envs.reset(seed=0)[1]

    def step() -> int:
        infos.update(envs.step(infos["action_mask"].argmax(axis=1))[4])
        return count

    return timed(step)


def run() -> None:
    leduc = pettingzoo.make("aec", "classic/leduc_holdem-v4")
    leduc_size = leduc.observation_space("player_0")["observation"].shape[0]
    uno_size = np.prod(rlcard.make("uno").state_shape[0])
    eights_size = pyspiel.load_game("crazy_eights").observation_tensor_size()
    races = [
        (
            "AEC loop",
            aec_loop(sevens_env.env()),
            f"PettingZoo Leduc hold'em ({leduc_size} values)",
            aec_loop(leduc),
        ),
        ("AEC loop", aec_loop(sevens_env.env()), f"RLCard UNO ({uno_size} values)", uno()),
        (
            "`act` and `Tables.step`, 4,096 tables",
            tables_step(4096, choosing=True),
            f"OpenSpiel Crazy Eights ({eights_size} values)",
            crazy_eights(True),
        ),
        (
            "whole games in the engine",
            whole_games(),
            "OpenSpiel Crazy Eights, no observations",
            crazy_eights(False),
        ),
        (
            "`Tables.step`, 32,768 tables, 2 threads",
            tables_step(32_768, 2),
            "itself on 1 thread",
            tables_step(32_768),
        ),
        (
            "native `VectorEnv`, 1,024 tables",
            vector_step(1024, "vector_entry_point"),
            "`SyncVectorEnv` of 64",
            vector_step(64, "sync"),
        ),
    ]
    rows = []
    for name, ours, peer_name, peer in races:
        our_rate, peer_rate = rates([ours, peer])
        rows.append([name, f"{our_rate:,.0f}", peer_name, f"{peer_rate:,.0f}", f"{our_rate / peer_rate:.3g}"])
    print_table("Beside the peers", ["ours", "steps/s", "peer", "steps/s", "ratio"], rows)
