"""The features of the `reading` network: what the order of play says about the other hands.

Each feature is a few small counts, and each combination of them has a row in an embedding. `note_round`
works the counts out once for a position. Python and numba both run this code, and reading_graph.py says the
same in ONNX. docs/networks.md has the table, and a worked position. Stored agents depend on every number.
"""

from math import prod

from sevens_env._core.arms import ARMS, BEYOND, INNER, INWARD, LINES, NO_CARD, ROW_ENDS
from sevens_env._core.cards import ALL_CARDS, SEVENS, CardSet, count_cards, lowest_card
from sevens_env._core.legality import row_end
from sevens_env._core.rules import MAX_PLAYERS, NARROW_MIN_PLAYERS, PIPS, SCORE
from sevens_env._core.shared import shared
from sevens_env._observations import layout
from sevens_env._observations.layout import ORDER, read_cards, read_wide, shape_of


class Embedding:
    """Gives each feature a block of rows, with one for each combination of its counts."""

    def __init__(self) -> None:
        self.rows = 0
        self.features: dict[str, tuple[int, dict[str, int]]] = {}

    def add(self, name: str, **sizes: int) -> int:
        start = self.rows
        self.features[name] = start, sizes
        self.rows += prod(sizes.values())
        return start

    def add_arm(self, name: str) -> tuple[int, int]:
        pattern = self.add(f"{name} pattern", pips_side=3, pattern=128)
        return pattern, self.add(f"{name} counts", unopened=2, needed=6, released=7, ours=3)


_WORTH = {"shown": 4, "tail": 7, "unseen": 3}  # what a card was worth to the seat that played it
WORTHS = prod(_WORTH.values())
OURS, LACKED, POSSIBLE, CERTAIN = range(4)  # whether a seat holds an arm's next card
FREE_SEVEN, FORCED_SEVEN = 5, 6  # in place of a tail

# A cell is one opponent on one arm.
CELLS = Embedding()
CELL_ARM = CELLS.add_arm("arm")
NEXT_CARD = CELLS.add("next card", holds=4, ignored=5, unseen=7)
ROOM = CELLS.add("room", holds=4, hand_size=10, unseen=7)
SEATING = CELLS.add("seating", players=6, seat=8, holds=4)
LAST_PLAY = CELLS.add("last play", gap=5, waited=4, choice=3, unseen=5, next_is_ours=2)
LAST_PLAY_AGE = CELLS.add("last play's age", gap=5, age=6, beyond=7)
PLAY_HERE = CELLS.add("play here", waited=3, choice=3, **_WORTH)
PREFERRED = CELLS.add("preferred to the last play", waited=3, **_WORTH)
SAT_ON = CELLS.add("sat on for the last play", waited=3, **_WORTH)
SINCE = CELLS.add("played since the next card fitted", waited=3, **_WORTH)

# The other embedding serves the seats, the table and the moves.
OTHERS = Embedding()
LEAD = OTHERS.add("lead", players=6, seat=8, lead=9)
OPTIONS = OTHERS.add("options", hand_size=19, options=5)
PASSES = OTHERS.add("passes", players=6, passes=8)
STANDING = OTHERS.add("standing", scoring=3, gap=9)
PLAY = OTHERS.add("play", waited=3, choice=3, **_WORTH)
RECENT_PLAY = OTHERS.add("recent play", age=2, waited=3, choice=3)
TABLE_ARM = OTHERS.add_arm("table's arm")
OWN_SIZE = OTHERS.add("own size", players=6, hand_size=19)
GOAL = OTHERS.add("goal", scoring=3, reward=3, rounds_left=3)
HOUSE_RULES = OTHERS.add("house rules", sevens_first=2, build=2, ace_pips=4)
MOVE_ARM = OTHERS.add_arm("move's arm")

STANDING_STEPS = (1, 3, 8, 20)  # a gap between match totals counts one for each of these that it reaches
MOST_ROWS = 160  # that one call below can write, even if one seat played every card

# Where each note starts. Sets of cards, by a seat, an arm, a card, or a place in the order of play:
_SHAPE, _HAND, _LAID, _UNSEEN = range(4)
_PLAYED, _REACHED, _HAD_OPTIONS, _NEXT, _FITTED, _HOLDERS, _PATTERN, _COUNTS = range(8, 72, 8)
_CHOSEN_AFTER, _CARD_AT, _PREFERRED, _WORTH_OF, _MANNER = range(72, 72 + 5 * 56, 56)
NOTES = _MANNER + 56


@shared
def note_round(notes: list[int], seen: list[int]) -> None:
    shape, hand, laid = shape_of(seen), read_cards(seen, layout.HAND), read_cards(seen, layout.LAYOUT)
    notes[_SHAPE], notes[_HAND], notes[_LAID], notes[_UNSEEN] = shape, hand, laid, ALL_CARDS & ~hand & ~laid
    for seat in range(MAX_PLAYERS):
        notes[_PLAYED + seat] = notes[_REACHED + seat] = notes[_HAD_OPTIONS + seat] = 0
    cards = laid
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        seat = seen[layout.PLAYED_BY + card] - 1
        notes[_CARD_AT + seen[ORDER + card]] = card
        notes[_PLAYED + seat] |= 1 << card
        notes[_REACHED + seat] |= int(INWARD[shape, card])
    # A seven that had to be played says nothing about the cards that waited behind it.
    chosen, later = laid & ~SEVENS if seen[layout.SEVENS_FIRST] else laid, 0
    for place in range(count_cards(laid), -1, -1):
        notes[_CHOSEN_AFTER + place] = later
        if place:
            later |= chosen & 1 << notes[_CARD_AT + place]
    for arm in range(ROW_ENDS):
        _note_arm(notes, seen, arm)
    for seat in range(1, seen[layout.PLAYERS]):
        _note_plays(notes, seen, seat)


@shared
def _fitted_since(notes: list[int], seen: list[int], card: int) -> int:
    """The place, in the order of play, after which a card fitted."""
    beside = INNER[notes[_SHAPE], card]
    return min(count_cards(notes[_LAID]), 1) if beside == NO_CARD else seen[ORDER + beside]


@shared
def _note_arm(notes: list[int], seen: list[int], arm: int) -> None:
    shape = notes[_SHAPE]
    cards = int(ARMS[shape, arm])
    depth = count_cards(cards & notes[_LAID])
    notes[_NEXT + arm] = card = int(LINES[shape, arm, depth])
    notes[_HOLDERS + arm] = 0
    if card == NO_CARD:
        return
    notes[_FITTED + arm] = fitted = _fitted_since(notes, seen, card)
    lacks = layout.LACKS + row_end(card, seen[layout.ACE_RULE], seen[layout.BUILD])
    for seat in range(1, seen[layout.PLAYERS]):
        if notes[_UNSEEN] >> card & 1 and not seen[lacks + ROW_ENDS * seat]:
            notes[_HOLDERS + arm] |= 1 << seat
            notes[_HAD_OPTIONS + seat] |= notes[_CHOSEN_AFTER + fitted]

    left, pattern, ours, reach = count_cards(cards & ~notes[_LAID] & ~SEVENS), 1, 0, 0
    for step in range(left):
        is_ours = notes[_HAND] >> int(LINES[shape, arm, max(depth, 1) + step]) & 1
        pattern = 2 * pattern + is_ours if step < 6 else pattern
        ours, reach = ours + is_ours, step + 1 if is_ours else reach
    notes[_PATTERN + arm] = 128 * (1 + arm % 2) * (seen[layout.SCORING] == PIPS) + pattern
    needed, released = min(reach - ours, 5), min(left - reach, 6)
    notes[_COUNTS + arm] = (((depth == 0) * 6 + needed) * 7 + released) * 3 + min(ours, 2)


@shared
def _note_plays(notes: list[int], seen: list[int], seat: int) -> None:
    """A seat's later plays show what else it could have played, and what it held beyond each card."""
    played, reached, had_others = notes[_PLAYED + seat], notes[_REACHED + seat], 0
    cards = played
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        meanwhile = notes[_CHOSEN_AFTER + _fitted_since(notes, seen, card)]
        notes[_PREFERRED + card] = played & meanwhile & ~notes[_CHOSEN_AFTER + seen[ORDER + card] - 1]
        had_others |= notes[_PREFERRED + card]
    cards = played
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        beyond = int(BEYOND[notes[_SHAPE], card])
        shown = 1 + min(count_cards(beyond & reached & ~played), 2) if beyond & played else 0
        tail = min(count_cards(beyond & ~reached), 4)
        if SEVENS >> card & 1:
            tail = FORCED_SEVEN if seen[layout.SEVENS_FIRST] else FREE_SEVEN
        notes[_WORTH_OF + card] = (shown * 7 + tail) * 3 + min(count_cards(beyond & notes[_UNSEEN]), 2)
        choice = 2 if had_others >> card & 1 else notes[_HAD_OPTIONS + seat] >> card & 1
        notes[_MANNER + card] = min(count_cards(notes[_PREFERRED + card]), 2) * 3 + choice


@shared
def is_live(notes: list[int], arm: int) -> bool:
    """Only an arm with unseen cards has cells."""
    return int(ARMS[notes[_SHAPE], arm]) & notes[_UNSEEN] != 0


@shared
def next_card(notes: list[int], arm: int) -> int:
    return notes[_NEXT + arm]


# Each of the following writes rows from `out[at]` on, and returns where they end.
@shared
def cell_rows(notes: list[int], seen: list[int], seat: int, arm: int, out: list[int], at: int) -> int:
    cards, holders, played = int(ARMS[notes[_SHAPE], arm]), notes[_HOLDERS + arm], notes[_PLAYED + seat]
    unseen = min(count_cards(cards & notes[_UNSEEN]), 6)
    since = played & notes[_CHOSEN_AFTER + notes[_FITTED + arm]]
    holds = CERTAIN if holders == 1 << seat else POSSIBLE if holders >> seat & 1 else LACKED
    holds = OURS if notes[_HAND] >> notes[_NEXT + arm] & 1 else holds
    at = _arm_rows(notes, arm, CELL_ARM, out, at)
    out[at] = NEXT_CARD + (holds * 5 + min(count_cards(since), 4)) * 7 + unseen
    out[at + 1] = ROOM + (holds * 10 + min(seen[layout.HAND_SIZES + seat], 9)) * 7 + unseen
    out[at + 2] = SEATING + ((seen[layout.PLAYERS] - NARROW_MIN_PLAYERS) * 8 + seat) * 4 + holds
    at = _related_rows(notes, since if holds >= POSSIBLE else 0, SINCE, out, at + 3)

    here, place = played & cards, 0
    while here:
        card = lowest_card(here)
        here &= here - 1
        out[at] = PLAY_HERE + notes[_MANNER + card] * WORTHS + notes[_WORTH_OF + card]
        at, place = at + 1, max(place, seen[ORDER + card])
    if not place:
        return at
    last = notes[_CARD_AT + place]
    beyond, waited = int(BEYOND[notes[_SHAPE], last]) & cards, min(count_cards(notes[_PREFERRED + last]), 3)
    gap, age = min(count_cards(beyond & notes[_LAID]), 4), count_cards(played & notes[_CHOSEN_AFTER + place])
    manner = (gap * 4 + waited) * 3 + notes[_MANNER + last] % 3
    out[at] = LAST_PLAY + (manner * 5 + min(unseen, 4)) * 2 + (holds == OURS)
    out[at + 1] = LAST_PLAY_AGE + (gap * 6 + min(age, 5)) * 7 + min(count_cards(beyond), 6)
    sat_on = 0
    while played:
        card = lowest_card(played)
        played &= played - 1
        sat_on |= (notes[_PREFERRED + card] >> last & 1) << card
    at = _related_rows(notes, notes[_PREFERRED + last], PREFERRED, out, at + 2)
    return _related_rows(notes, sat_on, SAT_ON, out, at)


@shared
def seat_rows(notes: list[int], seen: list[int], seat: int, out: list[int], at: int) -> int:
    players, size, options = seen[layout.PLAYERS] - NARROW_MIN_PLAYERS, seen[layout.HAND_SIZES + seat], 0
    for arm in range(ROW_ENDS):
        options += notes[_HOLDERS + arm] >> seat & 1
    gap, steps = read_wide(seen, layout.TOTALS + 2 * seat) - read_wide(seen, layout.TOTALS), 0
    for step in STANDING_STEPS:
        steps += (gap >= step) - (gap <= -step) if seen[layout.REWARD] != SCORE else 0
    out[at] = LEAD + (players * 8 + seat) * 9 + min(max(size - seen[layout.HAND_SIZES], -4), 4) + 4
    out[at + 1] = OPTIONS + size * 5 + min(options, 4)
    out[at + 2] = PASSES + players * 8 + min(seen[layout.PASSES + seat], 7)
    out[at + 3] = STANDING + seen[layout.SCORING] * 9 + steps + 4
    at, cards = at + 4, notes[_PLAYED + seat]
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        out[at] = PLAY + notes[_MANNER + card] * WORTHS + notes[_WORTH_OF + card]
        age = count_cards(notes[_PLAYED + seat] & notes[_CHOSEN_AFTER + seen[ORDER + card]])
        out[at + 1] = RECENT_PLAY + age * 9 + notes[_MANNER + card]
        at += 2 if age < 2 else 1
    return at


@shared
def table_rows(notes: list[int], seen: list[int], out: list[int], at: int) -> int:
    for arm in range(ROW_ENDS):
        if notes[_NEXT + arm] != NO_CARD:
            at = _arm_rows(notes, arm, TABLE_ARM, out, at)
    scoring, reward = seen[layout.SCORING], seen[layout.REWARD]
    rounds_left = min(max(seen[layout.ROUNDS] - seen[layout.ROUND] - 1, 0), 2) if reward != SCORE else 0
    ace_pips = 1 + (seen[layout.ACE_POINTS] > 1) + (seen[layout.ACE_POINTS] > 11) if scoring == PIPS else 0
    out[at] = OWN_SIZE + (seen[layout.PLAYERS] - NARROW_MIN_PLAYERS) * 19 + seen[layout.HAND_SIZES]
    out[at + 1] = GOAL + (scoring * 3 + reward) * 3 + rounds_left
    out[at + 2] = HOUSE_RULES + (seen[layout.SEVENS_FIRST] * 2 + seen[layout.BUILD]) * 4 + ace_pips
    return at + 3


@shared
def move_rows(notes: list[int], card: int, out: list[int], at: int) -> int:
    for arm in range(ROW_ENDS):
        if notes[_NEXT + arm] == card:
            at = _arm_rows(notes, arm, MOVE_ARM, out, at)
    return at


@shared
def _arm_rows(notes: list[int], arm: int, starts: tuple[int, int], out: list[int], at: int) -> int:
    out[at], out[at + 1] = starts[0] + notes[_PATTERN + arm], starts[1] + notes[_COUNTS + arm]
    return at + 2


@shared
def _related_rows(notes: list[int], cards: CardSet, start: int, out: list[int], at: int) -> int:
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        out[at] = start + notes[_MANNER + card] // 3 * WORTHS + notes[_WORTH_OF + card]
        at += 1
    return at
