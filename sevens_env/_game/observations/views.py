"""Every seat's observation of one round, kept up to date in plain Python.

The engine writes the same bytes afresh each time, in observe.py. The agreement tests hold the two together.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.cards import ACTIONS, DECK_SIZE, PASS, CardSet, cards_in
from sevens_env._game.legality import row_end
from sevens_env._game.observations import layout
from sevens_env._game.observations.encodings import Encoding
from sevens_env._game.observations.layout import HISTORY_SIZE, write_house, write_round, write_wide
from sevens_env._game.observations.layout import OBSERVATION_SIZE as PAGE
from sevens_env._game.rules import CHIPS, MAX_PLAYERS
from sevens_env._game.scoring import pot
from sevens_env._game.table import Table
from sevens_env._util.arrays import Array, Bytes

# The buffer begins with the layout and other public facts, by true seat. A page for each seat follows.
_ORDER, _LACKS = DECK_SIZE, 2 * DECK_SIZE
_SIZES = _LACKS + MAX_PLAYERS * ROW_ENDS
_PASSES = _SIZES + MAX_PLAYERS
_POT = _PASSES + MAX_PLAYERS
_PAGES = _POT + 2

_INT8, _NOBODY = np.dtype(np.int8), bytearray(MAX_PLAYERS)
_DIGITS_TO_BYTES = bytes.maketrans(b"01", b"\0\1")
_HANDS = [_PAGES + seat * PAGE for seat in range(MAX_PLAYERS)]
_PLAYED_BY = [slice(_PAGES + layout.PLAYED_BY + card, None, PAGE) for card in range(DECK_SIZE)]


@cache
def _places(players: int, width: int) -> list[Array]:
    """[observer]: where each value of an observation lies on the buffer."""
    found = []
    for observer in range(players):
        places = _HANDS[observer] + np.arange(HISTORY_SIZE)
        seats = np.r_[np.roll(np.arange(players), -observer), players:MAX_PLAYERS]
        public = {
            "layout": np.arange(DECK_SIZE),
            "order": _ORDER + np.arange(DECK_SIZE),
            "lacks": (_LACKS + ROW_ENDS * seats[:, np.newaxis] + np.arange(ROW_ENDS)).ravel(),
            "hand_sizes": _SIZES + seats,
            "passes": _PASSES + seats,
            "pot": _POT + np.arange(2),
        }
        for name, where in public.items():
            places[layout.HISTORY_LAYOUT.parts[name]] = where
        found.append(places[:width])
    return found


@cache
def _counted(players: int) -> list[bytearray]:
    """[seat]: what `played_by` calls it, for each observer."""
    seats = range(players)
    return [bytearray((seat - observer) % players + 1 for observer in seats) for seat in seats]


@cache
def _row_ends(ace: int, build: int) -> list[slice]:
    """[card]: every seat's place in `lacks` for the end at which it is laid."""
    return [slice(_LACKS + row_end(card, ace, build), _SIZES, ROW_ENDS) for card in range(DECK_SIZE)]


@lru_cache(8192)
def mask_bytes(actions: CardSet) -> bytes:
    return _bits_of(actions, ACTIONS)


def mask_of(actions: CardSet) -> Bytes:
    return np.ndarray(ACTIONS, _INT8, bytearray(mask_bytes(actions)))


def _bits_of(cards: CardSet, count: int) -> bytes:
    return bin(cards | 1 << count)[:2:-1].encode().translate(_DIGITS_TO_BYTES)  # that bit keeps leading zeros


class Views:
    """One buffer of bytes, from which any seat's observation is gathered in a single call."""

    __slots__ = ("_buffer", "_compact", "_counted", "_ends", "_gather", "_lacks", "_table")

    def __init__(self, table: Table) -> None:
        players = table.players
        self._table, self._buffer = table, bytearray(_PAGES + players * PAGE)
        self._gather = np.ndarray(len(self._buffer), _INT8, self._buffer).take
        self._compact = _places(players, PAGE)
        self._counted, self._ends = _counted(players), _row_ends(table.ace, table.build)
        self.note_totals()
        for seat in range(players):
            self._buffer[_HANDS[seat] : _HANDS[seat] + DECK_SIZE] = _bits_of(table.hands[seat], DECK_SIZE)
            self._buffer[_SIZES + seat] = table.hands[seat].bit_count()
        self._lacks = table.lacks  # until the cards are laid, which clears their ends
        for card in cards_in(table.layout):
            self.note(table.played_by[card] - 1, card)
        self._lacks = [0] * MAX_PLAYERS  # as last written
        self.note(0, PASS)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the array would not follow the buffer, so a copied match starts without views."""
        return type(None), ()

    def movers(self, legal: CardSet) -> dict[str, Array]:
        """The usual request, with no step to spare: `compact` for the seat to move, and its mask."""
        return {
            "observation": self._gather(self._compact[self._table.seat]),
            "action_mask": np.ndarray(ACTIONS, _INT8, bytearray(mask_bytes(legal))),
        }

    def seen_by(self, observer: int, encoding: Encoding) -> Bytes:
        """`compact` or `history`."""
        table, house = self._table, encoding.house
        seen = self._gather(_places(table.players, house or encoding.size)[observer])
        seen[layout.TO_MOVE] = (table.seat - observer) % table.players
        if not house:
            return seen
        wide = bytearray(seen).ljust(house + layout.HOUSE_SIZE) + (
            table.laps if encoding.needs_order else b""
        )
        write_house(wide, house, table, observer)
        return np.frombuffer(wide, _INT8)

    def note(self, seat: int, action: int) -> None:
        """Call after each turn of the round, but for a knockout, which needs new views."""
        buffer, table = self._buffer, self._table
        if action == PASS:
            buffer[_PASSES:_POT] = table.pass_counts
            if table.scoring == CHIPS:
                write_wide(buffer, _POT, pot(table))
        else:
            buffer[action], buffer[_HANDS[seat] + action], buffer[_ORDER + action] = 1, 0, table.order[action]
            buffer[_PLAYED_BY[action]], buffer[self._ends[action]] = self._counted[seat], _NOBODY
            buffer[_SIZES + seat] = table.hands[seat].bit_count()
        if table.lacks != self._lacks:
            self._note_lacks()

    def note_totals(self) -> None:
        """Write the parts that hold for a round. Call it again when the match has ended."""
        buffer: Any = memoryview(self._buffer)
        for seat in range(self._table.players):
            write_round(buffer[_HANDS[seat] :], self._table, seat)

    def _note_lacks(self) -> None:
        """A card fits until it is played, so every deduction that still matters is about a row's end."""
        table, noted = self._table, self._lacks
        for seat in range(table.players):
            news = (table.lacks[seat] ^ noted[seat]) & table.fitting
            while news:
                card = news.bit_length() - 1
                self._buffer[self._ends[card].start + ROW_ENDS * seat] = 1
                news ^= 1 << card
        self._lacks = table.lacks[:]
