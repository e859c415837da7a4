"""Playing games again whose moves are known, to see their earlier positions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sevens_env._engine.compiling import kernel
from sevens_env._engine.kernels import play_forced
from sevens_env._engine.observe import show
from sevens_env._engine.records import copied
from sevens_env._game.cards import ALL_CARDS, DECK_SIZE
from sevens_env._game.dealing import start_round
from sevens_env._game.legality import is_forced, legal_actions
from sevens_env._game.observations.checking import NO_GAME
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._game.turns import move_at, take_turn
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError


def earlier_turns(tables: Array, seats: Array, with_forced: bool) -> Iterator[tuple[Array, Array]]:
    """For each of a seat's past turns in the round: copies of the tables, and the rows that stand at one."""
    past, rows, is_first = copied(tables), np.arange(len(tables)), True
    while kept := _replay_on(tables, past, seats, rows, with_forced, is_first, np.zeros(MAX_PLAYERS)):
        if kept < 0:
            raise SevensError(NO_GAME)
        rows, is_first = rows[:kept], False
        yield past, rows


@kernel
def _replay_on(
    tables: Array, past: Array, seats: Array, rows: Array, with_forced: bool, is_first: bool, rewards: Any
) -> int:
    """Moves those `rows` that reach such a turn to the front, and counts them; -1 if a move is illegal."""
    kept = 0
    for row in rows:
        now, table, is_new = tables[row], past[row], is_first
        if is_first:
            start_round(table)
        while not table.over and table.turns[table.seat] < now.turns[table.seat]:
            legal = legal_actions(table)
            if is_new and table.seat == seats[row] and (with_forced or not is_forced(legal)):
                rows[kept], kept = row, kept + 1
                break
            action, is_new = move_at(now, table.seat, table.turns[table.seat] + 1), True
            if not legal >> action & 1:
                return -1
            take_turn(table, action, rewards)
    return kept


@kernel
def write_decisions(tables: Array, counts: Array, actions: Array, paid: Array, out: Any, plan: Any) -> None:
    """`actions` holds each table's `counts` choices in turn."""
    observations, masks, seats, returns, holders = out
    end = 0
    for number in range(len(tables)):
        table, rewards, first, end = tables[number], paid[number], end, end + counts[number]
        for row in range(first, end):
            play_forced(table, rewards)
            seat = seats[row] = table.seat
            returns[row] = -rewards[seat]
            show(table, seat, observations[row], masks[row], plan)
            held, dealt_to, played_by, players = holders[row], table.dealt_to, table.played_by, table.players
            for card in range(DECK_SIZE):  # all in bytes, so that 32 cards go at once
                behind = np.int8(dealt_to[card] - seat)
                counted = np.int8(behind + players) if behind < 0 else behind
                held[card] = np.int8(-1) if played_by[card] else counted
            for card in range(DECK_SIZE if table.deck != ALL_CARDS else 0):
                held[card] = held[card] if table.deck >> card & 1 else -1
            take_turn(table, actions[row], rewards)
        play_forced(table, rewards)
        for row in range(first, end):
            returns[row] += rewards[seats[row]]
