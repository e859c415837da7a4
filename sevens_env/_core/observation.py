"""The observation's layout, and its encoding from a table and back. The layout is frozen."""

from types import MappingProxyType

import numpy as np

from sevens_env._core.cards import ACTIONS, DECK_SIZE, CardSet, lowest_card
from sevens_env._core.legality import fitting_cards, row_end
from sevens_env._core.rules import CHIPS, MAX_PLAYERS, MAX_ROUNDS, MIN_PLAYERS
from sevens_env._core.scoring import pot
from sevens_env._core.shared import shared
from sevens_env._core.table import Table

OBSERVATION_VERSION = 1
ROW_ENDS = 8

_parts: dict[str, slice] = {}
_low: list[int] = []
_high: list[int] = []


def _part(name: str, size: int, low: int, high: int) -> int:
    start = len(_low)
    _parts[name] = slice(start, start + size)
    _low.extend([low] * size)
    _high.extend([high] * size)
    return start


HAND = _part("hand", DECK_SIZE, 0, 1)
LAYOUT = _part("layout", DECK_SIZE, 0, 1)
PLAYED_BY = _part("played_by", DECK_SIZE, 0, MAX_PLAYERS)
LACKS = _part("lacks", MAX_PLAYERS * ROW_ENDS, 0, 1)
HAND_SIZES = _part("hand_sizes", MAX_PLAYERS, 0, 18)
PASSES = _part("passes", MAX_PLAYERS, 0, DECK_SIZE)
TOTALS = _part("totals", 2 * MAX_PLAYERS, -128, 127)
POT = _part("pot", 2, -128, 127)
TO_MOVE = _part("to_move", 1, 0, MAX_PLAYERS - 1)
DEALER = _part("dealer", 1, 0, MAX_PLAYERS - 1)
ROUND = _part("round", 1, 0, MAX_ROUNDS - 1)
PLAYERS = _part("players", 1, MIN_PLAYERS, MAX_PLAYERS)
OPENING = _part("opening", 1, 0, 2)
SEVENS_FIRST = _part("sevens_first", 1, 0, 1)
ACE_RULE = _part("ace", 1, 0, 1)
BUILD = _part("build", 1, 0, 1)
SCORING = _part("scoring", 1, 0, 2)
ACE_POINTS = _part("ace_points", 1, 1, 15)
ROUNDS = _part("rounds", 1, 1, MAX_ROUNDS)
REWARD = _part("reward", 1, 0, 2)

OBSERVATION_PARTS = MappingProxyType(_parts)
OBSERVATION_SIZE = len(_low)
OBSERVATION_LOW, OBSERVATION_HIGH = np.array(_low, np.int8), np.array(_high, np.int8)

# The state is seat 0's observation, then who holds each card.
STATE_SIZE = OBSERVATION_SIZE + DECK_SIZE
STATE_LOW = np.array(_low + [0] * DECK_SIZE, np.int8)
STATE_HIGH = np.array(_high + [MAX_PLAYERS] * DECK_SIZE, np.int8)

_DIGITS_TO_BYTES = bytes.maketrans(b"01", b"\0\1")
_ABOVE_THE_DECK = 1 << DECK_SIZE  # keeps a set's leading zeros in bin()
_CARD_BITS = [1 << action for action in range(ACTIONS)]
_IS_PLAYED = b"\0".ljust(256, b"\1")
_ENDS = [[[row_end(card, ace, build) for card in range(DECK_SIZE)] for build in range(2)] for ace in range(2)]


def _outlook(observer: int, players: int) -> tuple[bytes, list[tuple[int, int, int, int]]]:
    """How `played_by` reads from a seat, and where each seat's size, passes and lacks are written."""
    positions = [(seat - observer) % players for seat in range(players)]
    places = [
        (seat, HAND_SIZES + at, PASSES + at, LACKS + ROW_ENDS * at) for seat, at in enumerate(positions)
    ]
    return bytes([0, *(at + 1 for at in positions)]).ljust(256), places


_OUTLOOKS = [
    [_outlook(observer, players) for observer in range(players)] for players in range(MAX_PLAYERS + 1)
]


# The next three have compiled twins in the engine, since Python is quick with whole strings and numba
# with vector instructions. The agreement tests hold each pair to the same bytes.
def write_play(out: bytearray, table: Table, observer: int) -> None:
    """Write the parts that change from turn to turn, over zeros."""
    hands, passes, known, fitting = table.hands, table.passes, table.lacks, table.fitting
    seen_from_here, places = _OUTLOOKS[table.players][observer]
    out[HAND:LACKS] = (
        bin(hands[observer] | _ABOVE_THE_DECK)[:2:-1].encode().translate(_DIGITS_TO_BYTES)
        + table.played_by.translate(_IS_PLAYED)
        + table.played_by.translate(seen_from_here)
    )
    for seat, size_at, passes_at, lacks_at in places:
        out[size_at] = hands[seat].bit_count()
        out[passes_at] = passes[seat]
        # A card fits until it is played, so every deduction that still matters is about a row's end.
        if lacks := known[seat] & fitting:
            ends = _ENDS[table.ace][table.build]
            while lacks:
                card = lacks.bit_length() - 1
                out[lacks_at + ends[card]] = 1
                lacks ^= _CARD_BITS[card]
    out[TO_MOVE] = (table.seat - observer) % table.players
    if table.scoring == CHIPS:
        write_wide(out, POT, pot(table))


def write_mask(out: bytearray, actions: CardSet) -> None:
    while actions:
        action = actions.bit_length() - 1
        out[action] = 1
        actions ^= _CARD_BITS[action]


def read_cards(values: list[int], start: int) -> CardSet:
    return sum(value << card for card, value in enumerate(values[start : start + DECK_SIZE]))


@shared
def write_wide(out: bytearray, start: int, number: int) -> None:
    """As `low + 256 * high`, both signed, so that a small number reads as itself."""
    out[start] = number & 255
    out[start + 1] = (number + 128) >> 8 & 255


@shared
def read_wide(observation: list[int], start: int) -> int:
    return observation[start] + 256 * observation[start + 1]


@shared
def seen_from(observer: int, seat: int, players: int) -> int:
    """Seats count clockwise from the observer."""
    return seat - observer + players * (seat < observer)


@shared
def write_round(out: bytearray, table: Table, observer: int) -> None:
    """Write the parts that hold until the round ends, over zeros."""
    if table.round or table.over:
        for seat in range(table.players):
            write_wide(out, TOTALS + 2 * seen_from(observer, seat, table.players), table.totals[seat])
    out[DEALER] = seen_from(observer, table.dealer, table.players)
    out[ROUND] = table.round
    out[PLAYERS] = table.players
    out[OPENING] = table.opening
    out[SEVENS_FIRST] = table.sevens_first
    out[ACE_RULE] = table.ace
    out[BUILD] = table.build
    out[SCORING] = table.scoring
    out[ACE_POINTS] = table.ace_points
    out[ROUNDS] = table.rounds
    out[REWARD] = table.reward


@shared
def write_state(out: bytearray, table: Table) -> None:
    write_round(out, table, 0)
    write_play(out, table, 0)
    for card in range(DECK_SIZE):
        out[OBSERVATION_SIZE + card] = 0 if table.played_by[card] else table.dealt_to[card] + 1


@shared
def read_observation(table: Table, observation: list[int]) -> None:
    """Set a table to what the observer, as seat 0, knows. The other hands have only their sizes."""
    table.players = observation[PLAYERS]
    table.opening = observation[OPENING]
    table.sevens_first = observation[SEVENS_FIRST]
    table.ace = observation[ACE_RULE]
    table.build = observation[BUILD]
    table.scoring = observation[SCORING]
    table.ace_points = observation[ACE_POINTS]
    table.rounds = observation[ROUNDS]
    table.reward = observation[REWARD]
    table.seat = observation[TO_MOVE]
    table.dealer = observation[DEALER]
    table.round = observation[ROUND]
    table.layout = read_cards(observation, LAYOUT)
    table.fitting = fitting_cards(table)
    table.over = False
    for card in range(DECK_SIZE):
        table.played_by[card] = observation[PLAYED_BY + card]
        table.dealt_to[card] = max(observation[PLAYED_BY + card] - 1, 0)
    for seat in range(table.players):
        table.hands[seat] = (1 << observation[HAND_SIZES + seat]) - 1
        table.passes[seat] = observation[PASSES + seat]
        table.totals[seat] = read_wide(observation, TOTALS + 2 * seat)
        table.lacks[seat] = 0
        fitting = table.fitting
        while fitting:
            card = lowest_card(fitting)
            fitting &= fitting - 1
            if observation[LACKS + ROW_ENDS * seat + row_end(card, table.ace, table.build)]:
                table.lacks[seat] |= 1 << card
        if table.hands[seat] == 0:
            table.over = True
    table.hands[0] = read_cards(observation, HAND)
