"""The bytes that a table shows to a seat, and reading them back. The layouts are frozen."""

from copy import deepcopy
from dataclasses import dataclass, field
from types import MappingProxyType

from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.cards import ALL_CARDS, DECK_SIZE, CardSet, deck_of, lowest_card
from sevens_env._game.dealing import seat_after
from sevens_env._game.legality import (
    ONLY_PASS,
    actions_from,
    cards_fitting,
    fitting_cards,
    may_choose_to_pass,
    row_end,
)
from sevens_env._game.rules import (
    CHOICES,
    MAX_PASSES,
    MAX_PLAYERS,
    MAX_ROUNDS,
    MIN_PLAYERS,
    NARROW_MIN_PLAYERS,
    OPEN_7H,
    OPEN_ANY,
    OPENING_CARDS,
)
from sevens_env._game.shared import shared
from sevens_env._game.table import Table
from sevens_env._game.turns import ends_round

OBSERVATION_VERSION = 1


@dataclass
class Layout:
    """Named parts, and the bounds of each value."""

    parts: dict[str, slice] = field(default_factory=dict)
    low: list[int] = field(default_factory=list)
    high: list[int] = field(default_factory=list)

    def add(self, name: str, size: int, low: int = 0, high: int = 1) -> int:
        """Returns where the part starts."""
        start = len(self.low)
        self.parts[name] = slice(start, start + size)
        self.low += [low] * size
        self.high += [high] * size
        return start


COMPACT_LAYOUT = Layout()
_part = COMPACT_LAYOUT.add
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
PLAYERS = _part("players", 1, NARROW_MIN_PLAYERS, MAX_PLAYERS)
OPENING = _part("opening", 1, 0, 2)
SEVENS_FIRST = _part("sevens_first", 1, 0, 1)
ACE_RULE = _part("ace", 1, 0, 1)
BUILD = _part("build", 1, 0, 1)
SCORING = _part("scoring", 1, 0, 2)
ACE_POINTS = _part("ace_points", 1, 1, 15)
ROUNDS = _part("rounds", 1, 1, MAX_ROUNDS)
REWARD = _part("reward", 1, 0, 2)

OBSERVATION_PARTS = MappingProxyType(COMPACT_LAYOUT.parts)
OBSERVATION_SIZE = len(COMPACT_LAYOUT.low)

# Both go on from the compact bytes: with each card's place in the order of play, and with its holder.
HISTORY_LAYOUT, STATE_LAYOUT = deepcopy(COMPACT_LAYOUT), deepcopy(COMPACT_LAYOUT)
ORDER = HISTORY_LAYOUT.add("order", DECK_SIZE, 0, DECK_SIZE)
HOLDERS = STATE_LAYOUT.add("holders", DECK_SIZE, 0, MAX_PLAYERS)
HISTORY_SIZE = len(HISTORY_LAYOUT.low)

# A wide layout goes on from the narrow one with these, which count from an encoding's `house`.
_HOUSE_LAYOUT = Layout()
FINISH = _HOUSE_LAYOUT.add("finish", MAX_PLAYERS, 0, MAX_PLAYERS)
COURTS = _HOUSE_LAYOUT.add("courts", 1)
PASSES_ALLOWED = _HOUSE_LAYOUT.add("passes_allowed", 1, 0, MAX_PASSES)
KNOCKOUT = _HOUSE_LAYOUT.add("knockout", 1)
SUITS_OUT = _HOUSE_LAYOUT.add("suits", 1, 0, 14)
RANK_RANGE = _HOUSE_LAYOUT.add("ranks", 1, 0, 42)
HOUSE_SIZE = len(_HOUSE_LAYOUT.low)
MAX_LAPS = DECK_SIZE + MAX_PASSES + 1  # a lap without a card uses up a pass of every seat
_WIDER = {"hand_sizes": (0, 26), "passes": (0, MAX_LAPS), "players": (MIN_PLAYERS, MAX_PLAYERS)}
_WIDER |= {name: (0, len(CHOICES[name]) - 1) for name in ("opening", "scoring")}


def _widened(narrow: Layout) -> Layout:
    wide = Layout()
    for each in (narrow, _HOUSE_LAYOUT):
        for name, part in each.parts.items():
            wide.add(
                name, part.stop - part.start, *_WIDER.get(name, (each.low[part.start], each.high[part.start]))
            )
    return wide


WIDE_COMPACT_LAYOUT, WIDE_HISTORY_LAYOUT, WIDE_STATE_LAYOUT = map(
    _widened, (COMPACT_LAYOUT, HISTORY_LAYOUT, STATE_LAYOUT)
)
LAPS = WIDE_HISTORY_LAYOUT.add("laps", DECK_SIZE, 0, MAX_LAPS)

_BYTES_TO_DIGITS = bytes.maketrans(b"\0\1", b"01")


def read_cards(values: list[int], start: int) -> CardSet:
    return int(bytes(values[start : start + DECK_SIZE])[::-1].translate(_BYTES_TO_DIGITS), 2)


@shared
def write_wide(out: bytearray, start: int, number: int) -> None:
    """As `low + 256 * high`, both signed, so that a small number reads as itself."""
    out[start] = number & 255
    out[start + 1] = (number + 128) >> 8 & 255


@shared
def read_wide(observation: list[int], start: int) -> int:
    return observation[start] + 256 * observation[start + 1]


@shared
def shape_of(seen: list[int]) -> int:
    return seen[ACE_RULE] + 2 * seen[BUILD]


@shared
def first_mover_seen(seen: list[int]) -> int:
    """Once the opening card is down."""
    if seen[OPENING] == OPEN_ANY:
        return seat_after(seen[DEALER], seen[PLAYERS])
    return seen[PLAYED_BY + lowest_card(OPENING_CARDS[seen[OPENING]])] - 1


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
    out[OPENING] = table.opening if table.opening <= OPEN_ANY else OPEN_7H  # the nearest narrow value
    out[SEVENS_FIRST] = table.sevens_first
    out[ACE_RULE] = table.ace
    out[BUILD] = table.build
    out[SCORING] = table.scoring
    out[ACE_POINTS] = table.ace_points
    out[ROUNDS] = table.rounds
    out[REWARD] = table.reward


@shared
def write_house(out: bytearray, house: int, table: Table, observer: int) -> None:
    """Make narrow bytes wide."""
    for seat in range(MAX_PLAYERS):
        position = seen_from(observer, seat, table.players) if seat < table.players else seat
        out[house + FINISH + position] = table.finish[seat]
    out[OPENING] = table.opening
    out[house + COURTS] = table.courts
    out[house + PASSES_ALLOWED] = table.passes
    out[house + KNOCKOUT] = table.knockout
    out[house + SUITS_OUT] = table.suits
    out[house + RANK_RANGE] = table.ranks


@shared
def house_value(seen: list[int], house: int, place: int) -> int:
    """Narrow bytes, whose `house` is 0, stand for zeros there."""
    return seen[house + place] if house else 0


@shared
def deck_seen(seen: list[int], house: int) -> CardSet:
    return deck_of(seen[house + SUITS_OUT], seen[house + RANK_RANGE]) if house else ALL_CARDS


@shared
def write_holders(out: bytearray, table: Table, observer: int) -> None:
    for card in range(DECK_SIZE):
        holder = seen_from(observer, table.dealt_to[card], table.players)
        out[HOLDERS + card] = holder + 1 if (table.deck ^ table.layout) >> card & 1 else 0


@shared
def shows_an_ended_round(seen: list[int]) -> bool:
    out = 0
    for seat in range(seen[PLAYERS]):
        out += seen[HAND_SIZES + seat] == 0
    return ends_round(out, seen[PLAYERS], seen[SCORING])


@shared
def observers_actions(seen: list[int], house: int) -> CardSet:
    """The observer's legal actions; the pass alone if it is not to move."""
    if seen[TO_MOVE] or shows_an_ended_round(seen):
        return ONLY_PASS
    laid = read_cards(seen, LAYOUT)
    deck = deck_seen(seen, house)
    knockout = house_value(seen, house, KNOCKOUT)
    fitting = cards_fitting(laid, deck, seen[OPENING], seen[ACE_RULE], seen[BUILD], knockout)
    may_pass = may_choose_to_pass(laid, seen[PASSES], house_value(seen, house, PASSES_ALLOWED))
    return actions_from(read_cards(seen, HAND), fitting, seen[SEVENS_FIRST], may_pass)


@shared
def read_observation(table: Table, observation: list[int], house: int, has_order: bool) -> None:
    """From wide bytes, fill a blank table with what seat 0 knows. The other hands have only sizes."""
    table.players = observation[PLAYERS]
    table.opening = observation[OPENING]
    table.sevens_first = observation[SEVENS_FIRST]
    table.ace = observation[ACE_RULE]
    table.build = observation[BUILD]
    table.scoring = observation[SCORING]
    table.ace_points = observation[ACE_POINTS]
    table.rounds = observation[ROUNDS]
    table.reward = observation[REWARD]
    table.courts = observation[house + COURTS]
    table.passes = observation[house + PASSES_ALLOWED]
    table.knockout = observation[house + KNOCKOUT]
    table.suits = observation[house + SUITS_OUT]
    table.ranks = observation[house + RANK_RANGE]
    table.deck = deck_seen(observation, house)
    table.seat = observation[TO_MOVE]
    table.dealer = observation[DEALER]
    table.round = observation[ROUND]
    table.layout = read_cards(observation, LAYOUT)
    table.fitting = fitting_cards(table)
    table.over = shows_an_ended_round(observation)
    table.has_order, table.plays = has_order, 0
    for seat in range(MAX_PLAYERS):
        table.turns[seat] = observation[PASSES + seat] if seat < table.players else 0
    for card in range(DECK_SIZE):
        if has_order and observation[ORDER + card]:
            table.order[card], table.laps[card] = observation[ORDER + card], observation[LAPS + card]
            table.plays += 1
            table.turns[observation[PLAYED_BY + card] - 1] += 1
        table.played_by[card] = observation[PLAYED_BY + card]
        table.dealt_to[card] = max(observation[PLAYED_BY + card] - 1, 0)
    for seat in range(table.players):
        table.hands[seat] = (1 << observation[HAND_SIZES + seat]) - 1
        table.pass_counts[seat] = observation[PASSES + seat]
        table.totals[seat] = read_wide(observation, TOTALS + 2 * seat)
        table.finish[seat] = observation[house + FINISH + seat]
        table.lacks[seat] = 0
        fitting = table.fitting
        while fitting:
            card = lowest_card(fitting)
            fitting &= fitting - 1
            if observation[LACKS + ROW_ENDS * seat + row_end(card, table.ace, table.build)]:
                table.lacks[seat] |= 1 << card
    table.hands[0] = read_cards(observation, HAND)
