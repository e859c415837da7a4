"""What lies ahead on each arm, and who is still in play: the notes that features are made from.

Cards that lie face up, or are not in the deck, are left out of an arm, since play runs on past them. A rival
is another seat that still holds cards, counted clockwise from 1. Python and numba both run this code, and
outlook_graph.py says the same in ONNX.
"""

from sevens_env._game.arms import ARMS, LINES, NO_CARD, ROW_ENDS
from sevens_env._game.cards import ALL_CARDS, SEVENS, count_cards
from sevens_env._game.observations import layout
from sevens_env._game.observations.layout import deck_seen, house_value, read_cards, shape_of
from sevens_env._game.rules import BY_ORDER, NARROW_MIN_PLAYERS, SCORE
from sevens_env._game.shared import shared

PATTERN_CARDS = 6  # the nearest on an arm
STANDING_STEPS = (1, 3, 8, 20)

# Where each note lies. HOUSE is where the observation's wide parts start, or 0.
SHAPE, HAND, LAID, UNSEEN, DECK, HOUSE, IS_HOUSE, IN_PLAY, PASSES = range(9)
# The cards that we can play with no help, and those of them that let no rival's out; then the rivals' own.
OUR_RUN, OUR_SAFE, THEIR_RUN, THEIR_SAFE = range(9, 13)
NEXT, PATTERN, COUNTS, HOLDERS = range(16, 48, 8)  # by arm; HOLDERS has a bit for each rival that may hold it
SEAT_OF = 48  # by rival
NOTES = 56


@shared
def is_house(seen: list[int], house: int) -> bool:
    """Whether the rules go beyond must-play for three or more, with the whole deck and one winner."""
    return house != 0 and (
        seen[house + layout.PASSES_ALLOWED] > 0
        or seen[layout.SCORING] == BY_ORDER
        or seen[layout.PLAYERS] < NARROW_MIN_PLAYERS
        or deck_seen(seen, house) != ALL_CARDS
    )


@shared
def note_outlook(notes: list[int], seen: list[int], house: int) -> None:
    hand, laid, deck = read_cards(seen, layout.HAND), read_cards(seen, layout.LAYOUT), deck_seen(seen, house)
    notes[SHAPE], notes[HAND], notes[LAID], notes[DECK] = shape_of(seen), hand, laid, deck
    notes[UNSEEN], notes[HOUSE], notes[IS_HOUSE] = deck & ~hand & ~laid, house, is_house(seen, house)
    notes[PASSES], notes[IN_PLAY], notes[SEAT_OF] = house_value(seen, house, layout.PASSES_ALLOWED), 1, 0
    for seat in range(1, seen[layout.PLAYERS]):
        notes[SEAT_OF + notes[IN_PLAY]] = seat
        notes[IN_PLAY] += seen[layout.HAND_SIZES + seat] > 0
    notes[OUR_RUN], notes[THEIR_RUN] = count_cards(hand & SEVENS), count_cards(notes[UNSEEN] & SEVENS)
    notes[OUR_SAFE] = notes[THEIR_SAFE] = 0
    for arm in range(ROW_ENDS):
        _note_arm(notes, seen, arm)


@shared
def _note_arm(notes: list[int], seen: list[int], arm: int) -> None:
    shape, hand = notes[SHAPE], notes[HAND]
    ahead = int(ARMS[shape, arm]) & (hand | notes[UNSEEN])
    notes[NEXT + arm], notes[HOLDERS + arm] = NO_CARD, 0
    if not ahead:
        return
    depth = 0
    while not ahead >> int(LINES[shape, arm, depth]) & 1:
        depth += 1
    notes[NEXT + arm] = card = int(LINES[shape, arm, depth])
    is_unopened, is_ours = depth == 0, hand >> card & 1
    if not is_ours:
        lacks = layout.LACKS + (arm | is_unopened)
        for rival in range(1, notes[IN_PLAY]):
            notes[HOLDERS + arm] |= (seen[lacks + ROW_ENDS * notes[SEAT_OF + rival]] == 0) << rival
    left, step, pattern, ours, reach, run = count_cards(ahead & ~SEVENS), 0, 1, 0, 0, 0
    depth += is_unopened
    while step < left:
        card = int(LINES[shape, arm, depth])
        depth += 1
        if ahead >> card & 1:
            held = hand >> card & 1
            pattern = 2 * pattern + held if step < PATTERN_CARDS else pattern
            run += (run == step) & (held == is_ours)
            step += 1
            ours, reach = ours + held, step if held else reach
    notes[PATTERN + arm] = pattern
    needed, released = min(reach - ours, 5), min(left - reach, 6)
    notes[COUNTS + arm] = ((is_unopened * 6 + needed) * 7 + released) * 3 + min(ours, 2)
    if not is_unopened:
        runs = OUR_RUN if is_ours else THEIR_RUN
        notes[runs] += run
        notes[runs + 1] += run - (run < left)


@shared
def passes_left(notes: list[int], seen: list[int], rival: int) -> int:
    """Rival 0 is the observer."""
    return max(notes[PASSES] - seen[layout.PASSES + notes[SEAT_OF + rival]], 0)


@shared
def crowd(notes: list[int]) -> int:
    """One rival, two, or more. With one, no card is hidden."""
    return min(max(notes[IN_PLAY] - 2, 0), 2)


@shared
def options(notes: list[int], rival: int) -> int:
    """On how many arms it may hold the next card, up to 4."""
    count = 0
    for arm in range(ROW_ENDS):
        count += notes[HOLDERS + arm] >> rival & 1
    return min(count, 4)


@shared
def standing(seen: list[int], seat: int) -> int:
    """From 0 to 8: 4, and one either way for each step that a seat's total lies from ours."""
    gap, steps = layout.read_wide(seen, layout.TOTALS + 2 * seat) - layout.read_wide(seen, layout.TOTALS), 4
    for step in STANDING_STEPS:
        steps += (gap >= step) - (gap <= -step) if seen[layout.REWARD] != SCORE else 0
    return steps


@shared
def rounds_left(seen: list[int]) -> int:
    """Up to 2. Under the `score` reward, each round stands alone."""
    later = min(max(seen[layout.ROUNDS] - seen[layout.ROUND] - 1, 0), 2)
    return later if seen[layout.REWARD] != SCORE else 0
