"""Writing down every real decision of games whose choices are known."""

from typing import Any

import numpy as np

from sevens_env._engine.compiling import kernel
from sevens_env._engine.kernels import play_forced
from sevens_env._engine.observe import show
from sevens_env._game.cards import ALL_CARDS, DECK_SIZE
from sevens_env._game.turns import take_turn
from sevens_env._util.arrays import Array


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
