"""Playing copies of tables to their end."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._agents.rollout import play_on
from sevens_env._agents.search.merging import Merger
from sevens_env._engine import kernels
from sevens_env._engine.records import take
from sevens_env._game.rules import MAX_PLAYERS, MAX_ROUNDS, SCORE
from sevens_env._util.arrays import Array
from sevens_env._util.errors import rows_of

_PLAYOUT_BLOCK = 4096  # tables that fit in the processor's cache
_LARGE_BLOCK = 2**20


class PlayoutResults(NamedTuple):
    """Both are [row, seat]."""

    rewards: Array
    totals: Array


def play_out(
    tables: Array,
    rows: Array,
    actions: Array | None,
    agents: Sequence[Player],
    lineups: Array,
    *,
    one_round: Array | None = None,
    merging: bool = False,
) -> PlayoutResults:
    """What follows an action at each of `rows`. `tables` stays as it is.

    Copies of one table share their luck, so two actions are compared on equal terms. Later rounds are dealt
    again, so a move can change only this round's `score` reward, and play stops there, unless `one_round`
    says for each table whether it does.
    With `merging`, neighbouring rows of one deal that reach the same position share its ending, unless a
    player has memory. That is exact only for players who ignore how the position came about.
    """
    merging = merging and not any(isinstance(agent, RecurrentPlayer) for agent in agents)
    rewards, totals = np.zeros((len(rows), MAX_PLAYERS)), np.zeros((len(rows), MAX_PLAYERS), np.int64)
    stops_early = tables["reward"] == SCORE if one_round is None else one_round
    size = _LARGE_BLOCK if any(agent.has_costly_calls for agent in agents) else _PLAYOUT_BLOCK
    for block in _blocks(tables["deal_chance"][rows] if merging else np.arange(len(rows)), size):
        copies = take(tables, rows[block])
        merger = Merger(copies) if merging else None
        every = np.arange(len(copies))
        last_rounds = np.where(stops_early[rows[block]], copies["round"], MAX_ROUNDS).astype(np.int64)
        if actions is not None:
            kernels.take_turns(copies, every, actions[block], rewards[block])
        with rows_of(rows[block]):
            play_on(
                copies,
                every,
                rewards[block],
                agents,
                lineups[rows[block]],
                last_rounds=last_rounds,
                going_on=merger.unmet if merger else None,
            )
        leaders = merger.leaders() if merger else every
        rewards[block], totals[block] = rewards[block][leaders], copies["totals"][leaders]
    return PlayoutResults(rewards, totals)


def _blocks(groups: Array, size: int) -> Iterator[slice]:
    """No run of equal groups is cut in two, or its results would depend on the batch."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    cuts = starts[np.flatnonzero(np.diff(starts // size, prepend=-1))].tolist()
    return (slice(*ends) for ends in pairwise([*cuts, len(groups)]))


def movers_returns(
    tables: Array, rows: Array, actions: Array, agents: Sequence[Player], lineups: Array
) -> Array:
    """What `play_out` pays to the seat that takes each action."""
    rewards = play_out(tables, rows, actions, agents, lineups).rewards
    return rewards[np.arange(len(rows)), tables["seat"][rows]]
