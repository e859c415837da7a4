"""The features of a position under house rules. `moves` and `reading` each have rows for them.

With passes and knockouts, the game is a contest of waiting. So a seat's reserve counts: its passes left, and
the cards that it can play without letting another's out. Each function writes rows, counted from `first`,
from `out[at]` on, and returns where they end. Stored agents depend on every number.
"""

from sevens_env._agents.networks import outlook
from sevens_env._agents.networks.embedding import Embedding
from sevens_env._agents.networks.outlook import IN_PLAY, SEAT_OF, crowd, passes_left
from sevens_env._game.arms import ARMS, INNER, NO_CARD, ROW_ENDS
from sevens_env._game.cards import PASS, SEVENS, count_cards
from sevens_env._game.observations import layout
from sevens_env._game.rules import MIN_PLAYERS, OPEN_LAID, PIPS
from sevens_env._game.scoring import card_pips, hand_pips
from sevens_env._game.shared import shared

FEATURES = Embedding()
_add = FEATURES.add


def _add_arm(name: str) -> tuple[int, int, int]:
    return (
        _add(f"{name} pattern", crowd=3, waiting=2, pattern=128),
        _add(f"{name} counts", seven=3, needed=6, released=7, ours=3),
        _add(f"{name} pips", our_pips=11, their_pips=6),
    )


_TABLE_ARM, _MOVE_ARM = _add_arm("table's arm"), _add_arm("move's arm")
_RIVAL = _add("rival", rivals=4, rival=4, passes_left=4, hand_size=9)
_PRESSURE = _add("pressure", passes_left=4, options=5, lead=9)
_STANDING = _add("standing", scoring=4, gap=9)
_OWN_SIZE = _add("own size", crowd=3, passes_left=5, hand_size=14)
_RESERVE = _add("reserve", crowd=3, reserve=10, their_run=12)  # a run is the cards that need no help
_RACE = _add("race", crowd=3, our_run=8, blocked=8)
_DUEL = _add("duel", knockout=2, longer_reserve=13, shorter_hand=7)  # with one rival
_GOAL = _add("goal", scoring=4, reward=3, rounds_left=3)
_RULES = _add("rules", sevens_first=2, build=2, knockout=2, passes=4)
_SEATING = _add("seating", players=7, deck=7)
_BESIDE = _add("beside", crowd=3, rival=5, passes_left=3)  # who laid the card that ours goes beside
_PASS = _add("pass", crowd=3, passes_left=5, our_safe=5)  # safe cards let no rival's out
_SHED = _add("shed", pips=16)  # the card's own, which an arm's coarse count may not tell

POSITION_ROWS, MOVE_ROWS = 3 * ROW_ENDS + 3 * 7 + 7, 8  # at most


@shared
def position_rows(notes: list[int], seen: list[int], first: int, out: list[int], at: int) -> int:
    for rival in range(1, notes[IN_PLAY]):
        at = rival_rows(notes, seen, rival, first, out, at)
    return table_rows(notes, seen, first, out, at)


@shared
def rival_rows(notes: list[int], seen: list[int], rival: int, first: int, out: list[int], at: int) -> int:
    seat, left = notes[SEAT_OF + rival], min(passes_left(notes, seen, rival), 3)
    size, place = seen[layout.HAND_SIZES + seat], min(notes[IN_PLAY] - 2, 3) * 4 + min(rival - 1, 3)
    lead = min(max(size - seen[layout.HAND_SIZES], -4), 4) + 4
    out[at] = first + _RIVAL + (place * 4 + left) * 9 + min(size - 1, 8)
    out[at + 1] = first + _PRESSURE + (left * 5 + outlook.options(notes, rival)) * 9 + lead
    if not seen[layout.ROUND]:
        return at + 2
    out[at + 2] = first + _STANDING + seen[layout.SCORING] * 9 + outlook.standing(seen, seat)
    return at + 3


@shared
def table_rows(notes: list[int], seen: list[int], first: int, out: list[int], at: int) -> int:
    for arm in range(ROW_ENDS):
        if notes[outlook.NEXT + arm] != NO_CARD:
            at = _arm_rows(notes, seen, arm, first, _TABLE_ARM, out, at)
    rivals, size, left = crowd(notes), seen[layout.HAND_SIZES], passes_left(notes, seen, 0)
    run, reserve = notes[outlook.OUR_RUN], notes[outlook.OUR_SAFE] + left
    knockout = seen[notes[outlook.HOUSE] + layout.KNOCKOUT]
    rules = (seen[layout.SEVENS_FIRST] * 2 + seen[layout.BUILD]) * 2 + knockout
    deck = min(count_cards(notes[outlook.DECK]) // 8, 6)
    out[at] = first + _OWN_SIZE + (rivals * 5 + min(left, 4)) * 14 + min(size, 13)
    out[at + 1] = first + _RESERVE + (rivals * 10 + min(reserve, 9)) * 12 + min(notes[outlook.THEIR_RUN], 11)
    out[at + 2] = first + _RACE + (rivals * 8 + min(run, 7)) * 8 + min(max(size - run, 0), 7)
    out[at + 3] = first + _GOAL + (seen[layout.SCORING] * 3 + seen[layout.REWARD]) * 3
    out[at + 3] += outlook.rounds_left(seen)
    out[at + 4] = first + _RULES + rules * 4 + min(notes[outlook.PASSES], 3)
    out[at + 5] = first + _SEATING + (seen[layout.PLAYERS] - MIN_PLAYERS) * 7 + deck
    if notes[IN_PLAY] != 2:
        return at + 6
    longer = min(max(reserve - notes[outlook.THEIR_SAFE] - passes_left(notes, seen, 1), -6), 6) + 6
    shorter = min(max(seen[layout.HAND_SIZES + notes[SEAT_OF + 1]] - size, -3), 3) + 3
    out[at + 6] = first + _DUEL + (knockout * 13 + longer) * 7 + shorter
    return at + 7


@shared
def move_rows(notes: list[int], seen: list[int], action: int, first: int, out: list[int], at: int) -> int:
    if action == PASS:
        left = min(passes_left(notes, seen, 0), 4)
        out[at] = first + _PASS + (crowd(notes) * 5 + left) * 5 + min(notes[outlook.OUR_SAFE], 4)
        return at + 1
    for arm in range(action // 13 * 2, action // 13 * 2 + 2):
        if notes[outlook.NEXT + arm] == action:
            at = _arm_rows(notes, seen, arm, first, _MOVE_ARM, out, at)
    if seen[layout.SCORING] == PIPS:
        courts = seen[notes[outlook.HOUSE] + layout.COURTS]
        out[at] = first + _SHED + card_pips(action, seen[layout.ACE_POINTS], courts)
        at += 1
    beside = int(INNER[notes[outlook.SHAPE], action])
    if beside == NO_CARD or (SEVENS >> beside & 1 and seen[layout.OPENING] == OPEN_LAID):
        return at
    for rival in range(1, notes[IN_PLAY]):
        if notes[SEAT_OF + rival] == seen[layout.PLAYED_BY + beside] - 1:
            left = min(passes_left(notes, seen, rival), 2)
            out[at] = first + _BESIDE + (crowd(notes) * 5 + min(rival - 1, 4)) * 3 + left
            return at + 1
    return at


@shared
def _arm_rows(
    notes: list[int],
    seen: list[int],
    arm: int,
    first: int,
    starts: tuple[int, int, int],
    out: list[int],
    at: int,
) -> int:
    house, cards = notes[outlook.HOUSE], int(ARMS[notes[outlook.SHAPE], arm])
    waiting = notes[outlook.PASSES] + seen[house + layout.KNOCKOUT] > 0
    has_seven = cards & notes[outlook.HAND] & SEVENS != 0
    out[at] = first + starts[0] + (crowd(notes) * 2 + waiting) * 128 + notes[outlook.PATTERN + arm]
    out[at + 1] = first + starts[1] + has_seven * 6 * 7 * 3 + notes[outlook.COUNTS + arm]
    if seen[layout.SCORING] != PIPS:
        return at + 2
    ours = hand_pips(cards & notes[outlook.HAND], seen[layout.ACE_POINTS], seen[house + layout.COURTS])
    theirs = hand_pips(cards & notes[outlook.UNSEEN], seen[layout.ACE_POINTS], seen[house + layout.COURTS])
    out[at + 2] = first + starts[2] + min((ours + 3) // 4, 10) * 6 + min((theirs + 7) // 8, 5)
    return at + 3
