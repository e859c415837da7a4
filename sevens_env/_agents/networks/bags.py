"""The `reading` network's features for a batch, without padding, as torch's embedding bags take them."""

from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.networks import clues, house, outlook
from sevens_env._agents.networks.slots import EMPTY
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.intrinsics import LANES, add_lanes, load_lanes, store_lanes
from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes

_CELLS, _SEATS, _TABLES, _MOVES, _PAIRS, _LINKS = range(6)
# For one position: the most entries of each kind, and the most embedding rows in them all.
_MOST = (56, 7, 1, 9, 63, 56)
_MOST_ROWS = (
    56 * 10 + 56 * 2 + 52 * 3 * 8,
    7 * 13 + 52 * 2,
    19 + house.POSITION_ROWS,
    16 + 9 * house.MOVE_ROWS,
    0,
    0,
)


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


def find_clues(observations: Bytes, cards: Array, wide_parts: int) -> Clues:
    count = len(cards)
    entries = tuple(np.empty((3, count * most + 1), np.int64) for most in _MOST)
    rows = tuple(np.empty(count * most + 1, np.int64) for most in _MOST_ROWS)
    filled, cell_at = np.zeros((2, len(_MOST)), np.int64), np.empty((MAX_PLAYERS, ROW_ENDS), np.int64)
    notes = np.zeros(clues.NOTES, np.int64)
    _find((entries, filled), rows, notes, cell_at, observations, wide_parts, cards)
    parts = zip(entries, rows, *filled, strict=True)
    return Clues(
        *(Bags(each[0, :size], each[1, :size], bag[:end], each[2, :size]) for each, bag, size, end in parts)
    )


@kernel
def add_to_rows(totals: Array, rows: Array, edges: Array, by_bag: Array) -> None:
    """Add each bag's values to each of its rows."""
    width = by_bag.shape[1]
    for bag in range(len(by_bag)):
        values = by_bag[bag]
        for index in range(edges[bag], edges[bag + 1]):
            total = totals[rows[index]]
            for lane in range(0, width - LANES + 1, LANES):
                store_lanes(total, lane, add_lanes(load_lanes(total, lane), load_lanes(values, lane)))
            for column in range(width - width % LANES, width):
                total[column] += values[column]


@inlined
def _add(found: Any, kind: int, first: int, second: int, end: int) -> int:
    """Add an entry whose bag runs on to `end`, and return its number."""
    entries, filled = found[0][kind], found[1]
    number = filled[0, kind]
    entries[0, number], entries[1, number], entries[2, number] = first, second, filled[1, kind]
    filled[0, kind], filled[1, kind] = number + 1, end
    return number


@kernel
def _find(
    found: Any, rows: Any, notes: Any, cell_at: Array, observations: Array, wide_parts: int, cards: Array
) -> None:
    ends = found[1][1]
    for row in range(len(cards)):
        seen, first_seat = observations[row], found[1][0, _SEATS]
        clues.note_round(notes, seen, wide_parts)
        _add(found, _TABLES, row, 0, clues.table_rows(notes, seen, rows[_TABLES], ends[_TABLES]))
        for rival in range(1, notes[outlook.IN_PLAY]):
            end = clues.rival_rows(notes, seen, rival, rows[_SEATS], ends[_SEATS])
            entry = _add(found, _SEATS, row, notes[outlook.SEAT_OF + rival], end)
            for arm in range(ROW_ENDS):
                if clues.is_live(notes, arm):
                    end = clues.cell_rows(notes, seen, rival, arm, rows[_CELLS], ends[_CELLS])
                    cell_at[rival, arm] = _add(found, _CELLS, entry, ROW_ENDS * row + arm, end)
        for slot in range(MAX_CHOICES):
            action = cards[row, slot]
            if action != EMPTY:
                end = clues.move_rows(notes, seen, action, rows[_MOVES], ends[_MOVES])
                move = _add(found, _MOVES, row, slot, end)
                for rival in range(1, notes[outlook.IN_PLAY]):
                    pair = _add(found, _PAIRS, move, first_seat + rival - 1, 0)
                    for arm in range(ROW_ENDS):
                        if clues.opens(notes, action, arm):
                            _add(found, _LINKS, pair, cell_at[rival, arm], 0)
