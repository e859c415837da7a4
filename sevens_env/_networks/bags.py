"""The `reading` network's features for a batch, without padding, as torch's embedding bags take them."""

from typing import Any, NamedTuple

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.arms import ROW_ENDS
from sevens_env._core.cards import PASS
from sevens_env._core.legality import MAX_CHOICES
from sevens_env._core.rules import MAX_PLAYERS
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._networks import clues
from sevens_env._observations import layout

_CELLS, _SEATS, _TABLES, _MOVES, _PAIRS, _LINKS = range(6)
# For one position: the most entries of each kind, and the most embedding rows in them all.
_MOST = (56, 7, 1, 8, 56, 56)
_MOST_ROWS = (56 * 7 + 52 * 2 + 52 * 3 * 8, 7 * 10 + 52, 19, 16, 0, 0)


class Bags(NamedTuple):
    """Entries of one kind. Each has two numbers, which say what it belongs to, and a bag of rows.

    The fields are numpy arrays here, and tensors in the trainer.
    """

    first: Any
    second: Any
    rows: Any
    offsets: Any


class Clues(NamedTuple):
    cells: Bags  # its entry among the seats; 8 * position + arm
    seats: Bags  # position; seat
    tables: Bags
    moves: Bags  # position; slot
    pairs: Bags  # move; its entry among the seats
    links: Bags  # pair; a cell on an arm that the move is laid on


def find_clues(observations: Bytes, cards: Array) -> Clues:
    count = len(cards)
    entries = tuple(np.empty((3, count * most + 1), np.int64) for most in _MOST)
    rows = tuple(np.empty(count * most + 1, np.int64) for most in _MOST_ROWS)
    filled, cell_at = np.zeros((2, len(_MOST)), np.int64), np.empty((MAX_PLAYERS, ROW_ENDS), np.int64)
    _find((entries, filled), rows, np.zeros(clues.NOTES, np.int64), cell_at, observations, cards)
    parts = zip(entries, rows, *filled, strict=True)
    return Clues(
        *(Bags(each[0, :size], each[1, :size], bag[:end], each[2, :size]) for each, bag, size, end in parts)
    )


@inlined
def _add(found: Any, kind: int, first: int, second: int, end: int) -> int:
    """Add an entry whose bag runs on to `end`, and return its number."""
    entries, filled = found[0][kind], found[1]
    number = filled[0, kind]
    entries[0, number], entries[1, number], entries[2, number] = first, second, filled[1, kind]
    filled[0, kind], filled[1, kind] = number + 1, end
    return number


@kernel
def _find(found: Any, rows: Any, notes: Any, cell_at: Array, observations: Array, cards: Array) -> None:
    ends = found[1][1]
    for row in range(len(cards)):
        seen, first_seat = observations[row], found[1][0, _SEATS]
        clues.note_round(notes, seen)
        _add(found, _TABLES, row, 0, clues.table_rows(notes, seen, rows[_TABLES], ends[_TABLES]))
        for seat in range(1, seen[layout.PLAYERS]):
            entry = _add(
                found, _SEATS, row, seat, clues.seat_rows(notes, seen, seat, rows[_SEATS], ends[_SEATS])
            )
            for arm in range(ROW_ENDS):
                if clues.is_live(notes, arm):
                    end = clues.cell_rows(notes, seen, seat, arm, rows[_CELLS], ends[_CELLS])
                    cell_at[seat, arm] = _add(found, _CELLS, entry, ROW_ENDS * row + arm, end)
        for slot in range(MAX_CHOICES):
            card = cards[row, slot]
            if 0 <= card < PASS:
                move = _add(
                    found, _MOVES, row, slot, clues.move_rows(notes, card, rows[_MOVES], ends[_MOVES])
                )
                for seat in range(1, seen[layout.PLAYERS]):
                    pair = _add(found, _PAIRS, move, first_seat + seat - 1, 0)
                    for arm in range(ROW_ENDS):
                        if clues.next_card(notes, arm) == card and clues.is_live(notes, arm):
                            _add(found, _LINKS, pair, cell_at[seat, arm], 0)
