"""The features of the `reading` network: what the order of play says about the other hands.

Each feature is a few small counts, and each combination of them has a row in an embedding. `note_round`
works the counts out once for a position. Python and numba both run this code, and reading_graph.py says the
same in ONNX. docs/networks.md explains the words. Stored agents depend on every number.
"""

from math import prod

from sevens_env._agents.networks import house, outlook
from sevens_env._agents.networks.embedding import Embedding
from sevens_env._agents.networks.outlook import (
    DECK,
    HAND,
    HOLDERS,
    IN_PLAY,
    IS_HOUSE,
    LAID,
    NEXT,
    PATTERN,
    SEAT_OF,
    SHAPE,
    UNSEEN,
)
from sevens_env._game.arms import ARMS, BEYOND, INNER, INWARD, NO_CARD, ROW_ENDS
from sevens_env._game.cards import PASS, SEVENS, CardSet, count_cards, lowest_card
from sevens_env._game.observations import layout
from sevens_env._game.observations.layout import LAPS, ORDER, first_mover_seen, seen_from
from sevens_env._game.rules import BY_ORDER, MAX_PLAYERS, NARROW_MIN_PLAYERS, PIPS
from sevens_env._game.shared import shared

_WORTH = {"shown": 4, "tail": 7, "unseen": 3}  # what a card was worth to the seat that played it
WORTHS = prod(_WORTH.values())
OURS, LACKED, POSSIBLE, CERTAIN = range(4)  # whether a seat holds an arm's next card
FREE_SEVEN, FORCED_SEVEN = 5, 6  # in place of a tail


def _add_arm(embedding: Embedding, name: str) -> tuple[int, int]:
    pattern = embedding.add(f"{name} pattern", pips_side=3, pattern=128)
    return pattern, embedding.add(f"{name} counts", unopened=2, needed=6, released=7, ours=3)


# A cell is one rival on one arm.
CELLS = Embedding()
CELL_ARM = _add_arm(CELLS, "arm")
# `ignored` counts the seat's plays since the next card fitted.
NEXT_CARD = CELLS.add("next card", holds=4, ignored=5, unseen=7)
ROOM = CELLS.add("room", holds=4, hand_size=10, unseen=7)
SEATING = CELLS.add("seating", players=6, seat=8, holds=4)
# The seat's last card on this arm: `gap` cards lie beyond it, and the seat has played `age` since.
LAST_PLAY = CELLS.add("last play", gap=5, waited=4, choice=3, unseen=5, next_is_ours=2)
LAST_PLAY_AGE = CELLS.add("last play's age", gap=5, age=6, beyond=7)
PLAY_HERE = CELLS.add("play here", waited=3, choice=3, **_WORTH)
PREFERRED = CELLS.add("preferred to the last play", waited=3, **_WORTH)  # laid while that one waited
SAT_ON = CELLS.add("sat on for the last play", waited=3, **_WORTH)  # waited while that one was laid
SINCE = CELLS.add("played since the next card fitted", waited=3, **_WORTH)
# Under house rules alone. A play's freedom is 1 if the seat could pass, plus 2 if it had passed it over.
DECLINED = CELLS.add("declined", holds=4, declined=3, passes_left=3, unseen=7)  # passes since it fitted
PROMISE = CELLS.add("promise", crowd=3, promise=3, pattern=128)  # whether its last play here was free
LAST_FREEDOM = CELLS.add("last play's freedom", freedom=4, declined=2, unseen=7, hand_size=6)
FREEDOM_HERE = CELLS.add("freedom here", freedom=4, waited=3, **_WORTH)

# The other embedding serves the rivals, the table and the moves.
OTHERS = Embedding()
LEAD = OTHERS.add("lead", players=6, seat=8, lead=9)
OPTIONS = OTHERS.add("options", hand_size=19, options=5)  # the next cards that it may hold
PASSES = OTHERS.add("passes", players=6, passes=8)
STANDING = OTHERS.add("standing", scoring=3, gap=9)
PLAY = OTHERS.add("play", waited=3, choice=3, **_WORTH)
RECENT_PLAY = OTHERS.add("recent play", age=2, waited=3, choice=3)
TABLE_ARM = _add_arm(OTHERS, "table's arm")
OWN_SIZE = OTHERS.add("own size", players=6, hand_size=19)
GOAL = OTHERS.add("goal", scoring=3, reward=3, rounds_left=3)
HOUSE_RULES = OTHERS.add("house rules", sevens_first=2, build=2, ace_pips=4)
MOVE_ARM = _add_arm(OTHERS, "move's arm")
# Under house rules alone.
FREEDOM = OTHERS.add("freedom", freedom=4, **_WORTH)
HOUSE = OTHERS.add("house", row=house.FEATURES.rows)


def embedding_sizes(house_rules: bool) -> tuple[int, int]:
    return (CELLS.rows, OTHERS.rows) if house_rules else (DECLINED, FREEDOM)


MOST_ROWS = 200  # that one call below can write, even if one seat played every card

# Where each note starts, after the outlook's. By a seat, an arm, a card, or a place in the order of play:
_PLAYED, _REACHED, _HAD_OPTIONS, _FITTED = range(outlook.NOTES, outlook.NOTES + 32, 8)
_PLAYED_AFTER, _CARD_AT, _PREFERRED, _WORTH_OF, _MANNER, _FREEDOM = range(
    _FITTED + 8, _FITTED + 8 + 6 * 56, 56
)
_CHOSEN = _FREEDOM + 56
NOTES = _CHOSEN + 1


@shared
def note_round(notes: list[int], seen: list[int], wide_parts: int) -> None:
    outlook.note_outlook(notes, seen, wide_parts)
    for seat in range(MAX_PLAYERS):
        notes[_PLAYED + seat] = notes[_REACHED + seat] = notes[_HAD_OPTIONS + seat] = 0
    cards, played = notes[LAID], 0
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        if seen[ORDER + card]:  # others went down face up
            seat = seen[layout.PLAYED_BY + card] - 1
            notes[_CARD_AT + seen[ORDER + card]] = card
            notes[_PLAYED + seat] |= 1 << card
            notes[_REACHED + seat] |= int(INWARD[notes[SHAPE], card])
            played |= 1 << card
    # A seven that had to be played says nothing about the cards that waited behind it.
    notes[_CHOSEN], later = played & ~SEVENS if seen[layout.SEVENS_FIRST] else played, 0
    for place in range(count_cards(played), -1, -1):
        notes[_PLAYED_AFTER + place] = later
        if place:
            later |= 1 << notes[_CARD_AT + place]
    for arm in range(ROW_ENDS):
        if notes[NEXT + arm] != NO_CARD:
            notes[_FITTED + arm] = fitted = _fitted_since(notes, seen, notes[NEXT + arm])
            for rival in range(1, notes[IN_PLAY]):
                if notes[HOLDERS + arm] >> rival & 1:
                    notes[_HAD_OPTIONS + notes[SEAT_OF + rival]] |= _chosen_after(notes, fitted)
    for rival in range(1, notes[IN_PLAY]):
        _note_plays(notes, seen, notes[SEAT_OF + rival])


@shared
def _chosen_after(notes: list[int], place: int) -> CardSet:
    return notes[_PLAYED_AFTER + place] & notes[_CHOSEN]


@shared
def _fitted_since(notes: list[int], seen: list[int], card: int) -> int:
    """The place, in the order of play, after which a card fitted."""
    beside = int(INNER[notes[SHAPE], card])
    if beside == NO_CARD:
        return 1 if notes[_PLAYED_AFTER] else 0
    while beside != NO_CARD and not seen[ORDER + beside]:
        beside = int(INNER[notes[SHAPE], beside])
    return 0 if beside == NO_CARD else seen[ORDER + beside]


@shared
def _choices_by(notes: list[int], seen: list[int], seat: int, place: int) -> int:
    """How many passes, of those that could be choices, a seat had made by a place in the order of play."""
    if not place or not notes[outlook.PASSES]:
        return 0
    card, first, players = notes[_CARD_AT + place], first_mover_seen(seen), seen[layout.PLAYERS]
    is_later = seen_from(first, seat, players) > seen_from(first, seen[layout.PLAYED_BY + card] - 1, players)
    plays = count_cards(notes[_PLAYED + seat] & ~notes[_PLAYED_AFTER + place])
    return min(max(seen[LAPS + card] - is_later - plays, 0), notes[outlook.PASSES])


@shared
def _note_plays(notes: list[int], seen: list[int], seat: int) -> None:
    """A seat's later plays show what else it could have played, and what it held beyond each card."""
    played, reached, had_others = notes[_PLAYED + seat], notes[_REACHED + seat], 0
    cards = played
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        fitted = _fitted_since(notes, seen, card)
        meanwhile = _chosen_after(notes, fitted) & ~notes[_PLAYED_AFTER + seen[ORDER + card] - 1]
        notes[_PREFERRED + card] = played & meanwhile
        had_others |= notes[_PREFERRED + card]
        used = _choices_by(notes, seen, seat, seen[ORDER + card])
        was_passed_over = used > _choices_by(notes, seen, seat, fitted)
        notes[_FREEDOM + card] = 2 * was_passed_over + (used < notes[outlook.PASSES])
    cards = played
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        beyond = int(BEYOND[notes[SHAPE], card]) & notes[DECK]
        shown = 1 + min(count_cards(beyond & reached & ~played), 2) if beyond & played else 0
        tail = min(count_cards(beyond & ~reached), 4)
        if SEVENS >> card & 1:
            tail = FORCED_SEVEN if seen[layout.SEVENS_FIRST] else FREE_SEVEN
        notes[_WORTH_OF + card] = (shown * 7 + tail) * 3 + min(count_cards(beyond & notes[UNSEEN]), 2)
        choice = 2 if had_others >> card & 1 else notes[_HAD_OPTIONS + seat] >> card & 1
        notes[_MANNER + card] = min(count_cards(notes[_PREFERRED + card]), 2) * 3 + choice


@shared
def is_live(notes: list[int], arm: int) -> bool:
    """Only an arm with unseen cards has cells."""
    return int(ARMS[notes[SHAPE], arm]) & notes[UNSEEN] != 0


@shared
def opens(notes: list[int], action: int, arm: int) -> bool:
    """Whether a move is laid on an arm that has cells."""
    return notes[NEXT + arm] == action and is_live(notes, arm)


@shared
def _players(notes: list[int]) -> int:
    return max(notes[IN_PLAY] - NARROW_MIN_PLAYERS, 0)


@shared
def _scoring(seen: list[int]) -> int:
    return seen[layout.SCORING] % BY_ORDER


# Each of the following writes rows from `out[at]` on, and returns where they end.


@shared
def cell_rows(notes: list[int], seen: list[int], rival: int, arm: int, out: list[int], at: int) -> int:
    seat = notes[SEAT_OF + rival]
    cards, holders, played = int(ARMS[notes[SHAPE], arm]), notes[HOLDERS + arm], notes[_PLAYED + seat]
    unseen, size = min(count_cards(cards & notes[UNSEEN]), 6), seen[layout.HAND_SIZES + seat]
    since = played & _chosen_after(notes, notes[_FITTED + arm])
    holds = CERTAIN if holders == 1 << rival else POSSIBLE if holders >> rival & 1 else LACKED
    holds = OURS if notes[HAND] >> notes[NEXT + arm] & 1 else holds
    at = _arm_rows(notes, seen, arm, CELL_ARM, out, at)
    out[at] = NEXT_CARD + (holds * 5 + min(count_cards(since), 4)) * 7 + unseen
    out[at + 1] = ROOM + (holds * 10 + min(size, 9)) * 7 + unseen
    out[at + 2] = SEATING + (_players(notes) * 8 + rival) * 4 + holds
    at = _related_rows(notes, since if holds >= POSSIBLE else 0, SINCE, out, at + 3)
    here, place = played & cards, 0
    while here:
        card = lowest_card(here)
        here &= here - 1
        out[at] = PLAY_HERE + notes[_MANNER + card] * WORTHS + notes[_WORTH_OF + card]
        out[at + 1] = FREEDOM_HERE + (notes[_FREEDOM + card] * 3 + notes[_MANNER + card] // 3) * WORTHS
        out[at + 1] += notes[_WORTH_OF + card]
        at, place = at + 1 + notes[IS_HOUSE], max(place, seen[ORDER + card])
    if notes[IS_HOUSE]:
        used = min(seen[layout.PASSES + seat], notes[outlook.PASSES])
        declined = min(max(used - _choices_by(notes, seen, seat, notes[_FITTED + arm]), 0), 2)
        freedom = notes[_FREEDOM + notes[_CARD_AT + place]] if place else 0
        promise = 1 + freedom % 2 if place else 0
        out[at] = DECLINED + ((holds * 3 + declined) * 3 + min(notes[outlook.PASSES] - used, 2)) * 7 + unseen
        out[at + 1] = PROMISE + (outlook.crowd(notes) * 3 + promise) * 128 + notes[PATTERN + arm]
        out[at + 2] = LAST_FREEDOM + ((freedom * 2 + min(declined, 1)) * 7 + unseen) * 6 + min(size - 1, 5)
        at += 3 if place else 2
    if not place:
        return at
    last = notes[_CARD_AT + place]
    beyond = int(BEYOND[notes[SHAPE], last]) & cards & notes[DECK]
    gap, age = min(count_cards(beyond & notes[LAID]), 4), count_cards(played & _chosen_after(notes, place))
    manner = (gap * 4 + min(count_cards(notes[_PREFERRED + last]), 3)) * 3 + notes[_MANNER + last] % 3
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
def rival_rows(notes: list[int], seen: list[int], rival: int, out: list[int], at: int) -> int:
    seat, players = notes[SEAT_OF + rival], _players(notes)
    size = seen[layout.HAND_SIZES + seat]
    out[at] = LEAD + (players * 8 + rival) * 9 + min(max(size - seen[layout.HAND_SIZES], -4), 4) + 4
    out[at + 1] = OPTIONS + min(size, 18) * 5 + outlook.options(notes, rival)
    out[at + 2] = PASSES + players * 8 + min(seen[layout.PASSES + seat], 7)
    out[at + 3] = STANDING + _scoring(seen) * 9 + outlook.standing(seen, seat)
    at, cards = at + 4, notes[_PLAYED + seat]
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        out[at] = PLAY + notes[_MANNER + card] * WORTHS + notes[_WORTH_OF + card]
        out[at + 1] = FREEDOM + notes[_FREEDOM + card] * WORTHS + notes[_WORTH_OF + card]
        at += 1 + notes[IS_HOUSE]
        age = count_cards(notes[_PLAYED + seat] & _chosen_after(notes, seen[ORDER + card]))
        out[at] = RECENT_PLAY + age * 9 + notes[_MANNER + card]
        at += age < 2
    return house.rival_rows(notes, seen, rival, HOUSE, out, at) if notes[IS_HOUSE] else at


@shared
def table_rows(notes: list[int], seen: list[int], out: list[int], at: int) -> int:
    for arm in range(ROW_ENDS):
        if notes[NEXT + arm] != NO_CARD:
            at = _arm_rows(notes, seen, arm, TABLE_ARM, out, at)
    scoring, ace = _scoring(seen), seen[layout.ACE_POINTS]
    ace_pips = 1 + (ace > 1) + (ace > 11) if scoring == PIPS else 0
    out[at] = OWN_SIZE + _players(notes) * 19 + min(seen[layout.HAND_SIZES], 18)
    out[at + 1] = GOAL + (scoring * 3 + seen[layout.REWARD]) * 3 + outlook.rounds_left(seen)
    out[at + 2] = HOUSE_RULES + (seen[layout.SEVENS_FIRST] * 2 + seen[layout.BUILD]) * 4 + ace_pips
    return house.table_rows(notes, seen, HOUSE, out, at + 3) if notes[IS_HOUSE] else at + 3


@shared
def move_rows(notes: list[int], seen: list[int], action: int, out: list[int], at: int) -> int:
    for arm in range(ROW_ENDS):
        if notes[NEXT + arm] == action != PASS:
            at = _arm_rows(notes, seen, arm, MOVE_ARM, out, at)
    return house.move_rows(notes, seen, action, HOUSE, out, at) if notes[IS_HOUSE] else at


@shared
def _arm_rows(
    notes: list[int], seen: list[int], arm: int, starts: tuple[int, int], out: list[int], at: int
) -> int:
    pips_side = (1 + arm % 2) * (seen[layout.SCORING] == PIPS)
    out[at] = starts[0] + 128 * pips_side + notes[PATTERN + arm]
    out[at + 1] = starts[1] + notes[outlook.COUNTS + arm]
    return at + 2


@shared
def _related_rows(notes: list[int], cards: CardSet, start: int, out: list[int], at: int) -> int:
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        out[at] = start + notes[_MANNER + card] // 3 * WORTHS + notes[_WORTH_OF + card]
        at += 1
    return at
