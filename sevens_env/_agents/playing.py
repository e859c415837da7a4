"""Lets agents play at an array of tables."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sevens_env._agents.agent import Agent
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import AgentError
from sevens_env._core.rules import MAX_PLAYERS, MAX_ROUNDS, SCORE
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import take
from sevens_env._engine.threads import stop_if_abandoned

CALLER = -1  # in a lineup: play stops at this seat's choices
_PLAYOUT_BLOCK = 4096  # tables that fit in the processor's cache


class Choices(NamedTuple):
    """One agent's choices at some tables, before they are played."""

    agent: int
    rows: Array
    observations: Bytes
    masks: Bytes
    actions: Array


def play_on(
    tables: Array,
    rows: Array,
    rewards: Array,
    agents: Sequence[Agent],
    lineups: Array,
    *,
    waiting_seats: Array | None = None,
    last_rounds: Array | None = None,
    watch: Callable[[Choices], None] | None = None,
) -> None:
    """Play at `rows` until each match ends, adding to rewards[table, seat].

    `lineups[table, seat]` indexes `agents`. Play stops early at a `CALLER`'s choice, at any turn of a table's
    waiting seat, and after its last round. Agents are not asked about forced turns.
    """
    if waiting_seats is None:
        waiting_seats = np.full(len(tables), kernels.NO_SEAT)
    if last_rounds is None:
        last_rounds = np.full(len(tables), MAX_ROUNDS)
    while len(rows):
        stop_if_abandoned()
        queues, lengths = np.empty((len(agents), len(rows)), np.int64), np.zeros(len(agents), np.int64)
        kernels.queue_movers(tables, rows, rewards, lineups, waiting_seats, last_rounds, queues, lengths)
        moved = [queue[:length] for queue, length in zip(queues, lengths.tolist(), strict=True)]
        for index, queue in enumerate(moved):
            if len(queue):
                observations, masks = batch.observe(tables, queue)
                try:
                    actions = agents[index]._choose(observations, masks, batch.draw_chances(tables, queue))
                except AgentError as error:
                    error._row = int(queue[error._row])
                    raise
                if watch:
                    watch(Choices(index, queue, observations, masks, actions))
                kernels.take_turns(tables, queue, actions, rewards)
        rows = np.concatenate(moved)


def play_out(tables: Array, rows: Array, actions: Array, agents: Sequence[Agent], lineups: Array) -> Array:
    """The reward that each mover at `rows` goes on to get from an action. `tables` stays as it is.

    Copies of one table share their luck, so two actions are compared on equal terms.
    """
    returns = np.empty(len(rows))
    for start in range(0, len(rows), _PLAYOUT_BLOCK):
        block = slice(start, start + _PLAYOUT_BLOCK)
        copies = take(tables, rows[block])
        every, movers = np.arange(len(copies)), copies["seat"].copy()
        # Later rounds are dealt anew, so a move can change only this round's `score` reward.
        last_rounds = np.where(copies["reward"] == SCORE, copies["round"], MAX_ROUNDS).astype(np.int64)
        rewards = np.zeros((len(copies), MAX_PLAYERS))
        kernels.take_turns(copies, every, actions[block], rewards)
        try:
            play_on(copies, every, rewards, agents, lineups[rows[block]], last_rounds=last_rounds)
        except AgentError as error:
            error._row = int(rows[block][error._row])
            raise
        returns[block] = rewards[every, movers]
    return returns
