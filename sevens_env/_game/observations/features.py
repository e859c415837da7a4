"""The `features` observation: float32 in [0, 1], computed from `history`. The layouts are frozen."""

from copy import deepcopy
from math import sqrt

from sevens_env._game.arms import ARMS, BEYOND, LINES, NO_CARD, ROW_ENDS, outlook
from sevens_env._game.cards import ACTIONS, DECK_SIZE, CardSet, count_cards, lowest_card
from sevens_env._game.observations import layout
from sevens_env._game.observations.layout import (
    Layout,
    deck_seen,
    first_mover_seen,
    observers_actions,
    read_cards,
    read_wide,
    seen_from,
    shape_of,
)
from sevens_env._game.rules import (
    BY_ORDER,
    CHIPS,
    MAX_PASSES,
    MAX_PLAYERS,
    NARROW_MIN_PLAYERS,
    OPEN_LAID,
    PIPS,
)
from sevens_env._game.scoring import card_pips
from sevens_env._game.shared import shared
from sevens_env._util.arrays import Array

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
PLAYERS = FEATURE_LAYOUT.add("players", MAX_PLAYERS - NARROW_MIN_PLAYERS + 1)
SCORING = FEATURE_LAYOUT.add("scoring", 3)
REWARD = FEATURE_LAYOUT.add("reward", 3)
HOUSE_RULES = FEATURE_LAYOUT.add("house_rules", 4)
ROUNDS_LEFT = FEATURE_LAYOUT.add("rounds_left", 1)
_AHEAD, _BY_RIVAL = 7, (MAX_PLAYERS - 1) * ROW_ENDS
WIDE_FEATURE_LAYOUT = deepcopy(FEATURE_LAYOUT)
_wide = WIDE_FEATURE_LAYOUT.add
OURS_AHEAD = _wide("ours_ahead", _AHEAD * ROW_ENDS)
OTHERS_AHEAD = _wide("others_ahead", _AHEAD * ROW_ENDS)
ARM_OUTLOOK = _wide("arm_outlook", 6 * ROW_ENDS)
LACKS = _wide("lacks", _BY_RIVAL)
DECLINED = _wide("declined", _BY_RIVAL)
IGNORED = _wide("ignored", _BY_RIVAL)
PASSES_LEFT = _wide("passes_left", MAX_PLAYERS)
IN_PLAY = _wide("in_play", MAX_PLAYERS)
SEATS_OUT = _wide("seats_out", 2)
COURTS = _wide("courts", 1)
NEW_RULES = _wide("new_rules", 6)  # all zero where the narrow features show the position truly

# A stock MLP learns sooner when the parts that matter most are the loudest.
_FAINT = 0.25


@shared
def write_features(out: Array, seen: list[int], house: int) -> None:
    """Write over zeros; wide features from wide bytes. docs/observations.md states each part."""
    hand = read_cards(seen, layout.HAND)
    laid = read_cards(seen, layout.LAYOUT)
    legal = observers_actions(seen, house)
    unseen = deck_seen(seen, house) & ~hand & ~laid
    _write_cards(out, HAND, hand, _FAINT)
    _write_cards(out, LAYOUT, laid, _FAINT)
    _write_cards(out, LEGAL, legal, 1.0)
    _write_outlooks(out, shape_of(seen), hand, unseen, legal & hand)
    plays = count_cards(laid)
    if house:
        plays = 0
        for card in range(DECK_SIZE):
            plays += seen[layout.ORDER + card] > 0
        _write_house(out, seen, house)
    for arm in range(ROW_ENDS):
        latest = _write_pace(out, seen, arm, laid, hand | unseen, plays)
        if house:
            _write_ahead(out, seen, house, arm, hand, unseen, legal)
            _write_waiting(out, seen, house, arm, latest, unseen)
    own_total = read_wide(seen, layout.TOTALS)
    for seat in range(seen[layout.PLAYERS]):
        out[HAND_SIZES + seat] = min(seen[layout.HAND_SIZES + seat], 18) / 18
        lead = read_wide(seen, layout.TOTALS + 2 * seat) - own_total
        lead = lead if seen[layout.SCORING] == CHIPS else -lead
        out[STANDINGS + seat] = 0.5 + 0.5 * lead / (abs(lead) + 16)
    if seen[layout.PLAYERS] >= NARROW_MIN_PLAYERS:
        out[PLAYERS + seen[layout.PLAYERS] - NARROW_MIN_PLAYERS] = 1
    if seen[layout.SCORING] != BY_ORDER:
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
def _write_outlooks(out: Array, shape: int, hand: CardSet, unseen: CardSet, playable: CardSet) -> None:
    """What lies beyond each card that can be played."""
    while playable:
        card = lowest_card(playable)
        playable &= playable - 1
        needed, released = outlook(shape, hand, unseen, card)
        out[FREED + card] = sqrt(min(count_cards(int(BEYOND[shape, card]) & hand) / 4, 1))
        out[NEEDED + card] = sqrt(min(needed / 4, 1))
        out[RELEASED + card] = sqrt(min(released / 6, 1))


@shared
def _write_pace(out: Array, seen: list[int], arm: int, laid: CardSet, held: CardSet, plays: int) -> int:
    """The order of play on an arm that is open and not yet full.

    Returns the last card played to it, if any.
    """
    shape, latest, since = shape_of(seen), NO_CARD, 0
    if not (int(ARMS[shape, arm]) & held and laid >> int(LINES[shape, arm, 0]) & 1):
        return latest
    for depth in range(13):
        card = int(LINES[shape, arm, depth])
        if not laid >> card & 1:
            break
        if seen[layout.ORDER + card] > since:  # or it went down face up, with no move
            seat = seen[layout.PLAYED_BY + card] - 1
            if seat and depth:
                haste = min(seen[layout.PLAYERS] / (seen[layout.ORDER + card] - since), 1) ** 2
                out[INTEREST + ROW_ENDS * (seat - 1) + arm] = _FAINT * haste
            latest, since = card, seen[layout.ORDER + card]
    out[WAITED + arm] = _FAINT * (plays - since) / (plays - since + 8)
    return latest


@shared
def _write_ahead(
    out: Array, seen: list[int], house: int, arm: int, hand: CardSet, unseen: CardSet, legal: CardSet
) -> None:
    """The cards still to be laid on an arm, nearest first."""
    step = ours = needed = released = our_pips = released_pips = 0
    for depth in range(13):
        card = int(LINES[shape_of(seen), arm, depth])
        if (hand | unseen) >> card & 1:
            pips = card_pips(card, seen[layout.ACE_POINTS], seen[house + layout.COURTS])
            if step < _AHEAD:
                out[(OURS_AHEAD if hand >> card & 1 else OTHERS_AHEAD) + ROW_ENDS * step + arm] = 1
            if not step:
                out[ARM_OUTLOOK + arm] = legal >> card & 1
            if hand >> card & 1:
                ours = ours + 1
                our_pips = our_pips + pips
                needed = needed + released
                released = 0
                released_pips = 0
            else:
                released, released_pips = released + 1, released_pips + pips
            step += 1
    out[ARM_OUTLOOK + ROW_ENDS + arm] = ours / 13
    out[ARM_OUTLOOK + 2 * ROW_ENDS + arm] = needed / 13
    out[ARM_OUTLOOK + 3 * ROW_ENDS + arm] = released / 13
    if seen[layout.SCORING] == PIPS:
        out[ARM_OUTLOOK + 4 * ROW_ENDS + arm] = our_pips / 105
        out[ARM_OUTLOOK + 5 * ROW_ENDS + arm] = released_pips / 105


@shared
def _write_waiting(out: Array, seen: list[int], house: int, arm: int, latest: int, unseen: CardSet) -> None:
    """What each other seat has done since an arm's next card, a hidden one, began to fit."""
    if not out[OTHERS_AHEAD + arm]:
        return
    players, shape, first = seen[layout.PLAYERS], shape_of(seen), first_mover_seen(seen)
    is_unopened = unseen >> int(LINES[shape, arm, 0]) & 1
    since = lap = mover = 0
    if latest != NO_CARD:
        since, lap = seen[layout.ORDER + latest], seen[layout.LAPS + latest]
        mover = seen_from(first, seen[layout.PLAYED_BY + latest] - 1, players)
    for card in range(DECK_SIZE):  # counted in place, and scaled below
        seat = seen[layout.PLAYED_BY + card] - 1
        if seat > 0 and seen[layout.ORDER + card]:
            part = IGNORED if seen[layout.ORDER + card] > since else DECLINED
            out[part + ROW_ENDS * (seat - 1) + arm] += 1
    for seat in range(1, players):
        at = ROW_ENDS * (seat - 1) + arm
        turns_before = max(lap - (seen_from(first, seat, players) > mover), 0)
        passed = seen[layout.PASSES + seat] - (turns_before - out[DECLINED + at])
        is_lacking = (
            seen[layout.LACKS + ROW_ENDS * seat + (arm | is_unopened)] or not seen[layout.HAND_SIZES + seat]
        )
        out[LACKS + at] = 1 if is_lacking else 0
        out[DECLINED + at] = 0 if is_lacking else min(max(passed, 0), 4) / 4
        out[IGNORED + at] = 0 if is_lacking else min(out[IGNORED + at], 8) / 8


@shared
def _write_house(out: Array, seen: list[int], house: int) -> None:
    passes, knockout = seen[house + layout.PASSES_ALLOWED], seen[house + layout.KNOCKOUT]
    for seat in range(seen[layout.PLAYERS]):
        if seen[layout.HAND_SIZES + seat]:
            out[IN_PLAY + seat] = 1
            out[PASSES_LEFT + seat] = max(passes - seen[layout.PASSES + seat], 0) / MAX_PASSES
        else:
            out[SEATS_OUT + (knockout != 0 and seen[layout.PASSES + seat] > passes)] += 1 / MAX_PLAYERS
    out[COURTS] = seen[house + layout.COURTS]
    out[NEW_RULES] = seen[layout.PLAYERS] < NARROW_MIN_PLAYERS
    out[NEW_RULES + 1] = seen[layout.SCORING] == BY_ORDER
    out[NEW_RULES + 2] = passes / MAX_PASSES
    out[NEW_RULES + 3] = knockout
    out[NEW_RULES + 4] = seen[layout.OPENING] == OPEN_LAID
    out[NEW_RULES + 5] = 1 - count_cards(deck_seen(seen, house)) / DECK_SIZE
