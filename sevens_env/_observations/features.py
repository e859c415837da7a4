"""The `features` observation: float32 in [0, 1], computed from `history`. The layout is frozen."""

from math import sqrt

from sevens_env._base.arrays import Array
from sevens_env._core.arms import ARMS, BEYOND, INNER, LINES, NO_CARD, outlook, shape_of
from sevens_env._core.cards import ACTIONS, DECK_SIZE, CardSet, count_cards, lowest_card
from sevens_env._core.rules import CHIPS, MAX_PLAYERS, MIN_PLAYERS
from sevens_env._core.shared import shared
from sevens_env._observations import layout
from sevens_env._observations.layout import ROW_ENDS, Layout, observers_actions, read_cards, read_wide

FEATURE_LAYOUT = Layout()
HAND = FEATURE_LAYOUT.add("hand", DECK_SIZE)
LAYOUT = FEATURE_LAYOUT.add("layout", DECK_SIZE)
LEGAL = FEATURE_LAYOUT.add("legal", ACTIONS)
FREED = FEATURE_LAYOUT.add("freed", DECK_SIZE)
NEEDED = FEATURE_LAYOUT.add("needed", DECK_SIZE)
RELEASED = FEATURE_LAYOUT.add("released", DECK_SIZE)
HAND_SIZES = FEATURE_LAYOUT.add("hand_sizes", MAX_PLAYERS)
STANDINGS = FEATURE_LAYOUT.add("standings", MAX_PLAYERS)
WAITED = FEATURE_LAYOUT.add("waited", ROW_ENDS)
INTEREST = FEATURE_LAYOUT.add("interest", (MAX_PLAYERS - 1) * ROW_ENDS)
PLAYERS = FEATURE_LAYOUT.add("players", MAX_PLAYERS - MIN_PLAYERS + 1)
SCORING = FEATURE_LAYOUT.add("scoring", 3)
REWARD = FEATURE_LAYOUT.add("reward", 3)
HOUSE_RULES = FEATURE_LAYOUT.add("house_rules", 4)
ROUNDS_LEFT = FEATURE_LAYOUT.add("rounds_left", 1)
# A stock MLP learns sooner when the parts that matter most are the loudest.
_FAINT = 0.25


@shared
def write_features(out: Array, seen: list[int]) -> None:
    """Write over zeros. docs/observations.md states each part."""
    hand, laid, legal = (
        read_cards(seen, layout.HAND),
        read_cards(seen, layout.LAYOUT),
        observers_actions(seen),
    )
    _write_cards(out, HAND, hand, _FAINT)
    _write_cards(out, LAYOUT, laid, _FAINT)
    _write_cards(out, LEGAL, legal, 1.0)
    _write_outlooks(out, shape_of(seen), hand, legal & hand)
    _write_arms(out, seen, laid)

    own_total = read_wide(seen, layout.TOTALS)
    for seat in range(seen[layout.PLAYERS]):
        out[HAND_SIZES + seat] = seen[layout.HAND_SIZES + seat] / 18
        lead = read_wide(seen, layout.TOTALS + 2 * seat) - own_total
        lead = lead if seen[layout.SCORING] == CHIPS else -lead
        out[STANDINGS + seat] = 0.5 + 0.5 * lead / (abs(lead) + 16)
    out[PLAYERS + seen[layout.PLAYERS] - MIN_PLAYERS] = 1
    out[SCORING + seen[layout.SCORING]] = 1
    out[REWARD + seen[layout.REWARD]] = 1
    out[HOUSE_RULES] = seen[layout.SEVENS_FIRST]
    out[HOUSE_RULES + 1] = seen[layout.ACE_RULE]
    out[HOUSE_RULES + 2] = seen[layout.BUILD]
    out[HOUSE_RULES + 3] = (seen[layout.ACE_POINTS] - 1) / 14
    out[ROUNDS_LEFT] = 1 - 1 / (seen[layout.ROUNDS] - seen[layout.ROUND])


@shared
def _write_cards(out: Array, start: int, cards: CardSet, value: float) -> None:
    while cards:
        out[start + lowest_card(cards)] = value
        cards &= cards - 1


@shared
def _write_outlooks(out: Array, shape: int, hand: CardSet, playable: CardSet) -> None:
    """What lies beyond each card that can be played."""
    while playable:
        card = lowest_card(playable)
        playable &= playable - 1
        needed, released = outlook(shape, hand, card)
        out[FREED + card] = sqrt(min(count_cards(int(BEYOND[shape, card]) & hand) / 4, 1))
        out[NEEDED + card] = sqrt(min(needed / 4, 1))
        out[RELEASED + card] = sqrt(min(released / 6, 1))


@shared
def _write_arms(out: Array, seen: list[int], laid: CardSet) -> None:
    """The order of play, for each arm that is open and not yet full."""
    shape, plays = shape_of(seen), count_cards(laid)
    for arm in range(ROW_ENDS):
        depth = count_cards(int(ARMS[shape, arm]) & laid)
        if depth and LINES[shape, arm, depth] != NO_CARD:
            waited = plays - seen[layout.ORDER + LINES[shape, arm, depth - 1]]
            out[WAITED + arm] = _FAINT * waited / (waited + 8)
            for inside in range(depth):
                card = LINES[shape, arm, inside]
                seat, beside = seen[layout.PLAYED_BY + card] - 1, INNER[shape, card]
                if seat and beside != NO_CARD:
                    delay = seen[layout.ORDER + card] - seen[layout.ORDER + beside]
                    haste = min(seen[layout.PLAYERS] / delay, 1) ** 2
                    out[INTEREST + ROW_ENDS * (seat - 1) + arm] = _FAINT * haste
