"""Which cards fit the layout, and which of them a seat may play."""

from sevens_env._game.cards import (
    ACE,
    ACES,
    KINGS,
    PASS,
    SEVEN,
    SEVEN_TO_KING,
    SEVENS,
    THREE_TO_SEVEN,
    TWO,
    TWOS,
    CardSet,
)
from sevens_env._game.rules import ACE_LOW, BUILD_UP, OPENING_CARDS
from sevens_env._game.shared import shared
from sevens_env._game.table import Table

MAX_CHOICES = 9  # two ends to each of four rows, and the pass
ONLY_PASS = 1 << PASS


@shared
def legal_cards(hand: CardSet, fitting: CardSet, sevens_first: int) -> CardSet:
    """The cards that a seat must choose from; empty means that it is stuck."""
    playable = hand & fitting
    if sevens_first and playable & SEVENS:
        return playable & SEVENS
    return playable


@shared
def may_choose_to_pass(layout: CardSet, passes_made: int, passes: int) -> bool:
    return passes_made < passes and layout != 0


@shared
def actions_from(hand: CardSet, fitting: CardSet, sevens_first: int, may_pass: bool) -> CardSet:
    """A hand's legal actions. Everything that needs to know asks this."""
    cards = legal_cards(hand, fitting, sevens_first)
    return cards | ONLY_PASS if may_pass or not cards else cards


@shared
def legal_actions(table: Table) -> CardSet:
    may_pass = table.passes > 0 and may_choose_to_pass(
        table.layout, table.pass_counts[table.seat], table.passes
    )
    return actions_from(table.hands[table.seat], table.fitting, table.sevens_first, may_pass)


@shared
def is_forced(actions: CardSet) -> bool:
    return actions & (actions - 1) == 0


@shared
def next_outward(cards: CardSet, ace: int, build: int) -> CardSet:
    """The cards that lie directly beyond `cards` in their rows."""
    if build == BUILD_UP:
        return ((cards & ~ACES) << 1 | (cards & ACES) >> 12) & ~SEVENS
    downward = (cards & THREE_TO_SEVEN) >> 1
    if ace == ACE_LOW:
        return (cards & SEVEN_TO_KING & ~KINGS) << 1 | downward | (cards & TWOS) << 12
    return (cards & SEVEN_TO_KING) << 1 | downward


@shared
def joined_cards(layout: CardSet, ace: int, build: int) -> CardSet:
    """The layout without a knocked-out seat's cards that their rows have not yet reached."""
    joined = frontier = layout & SEVENS
    while frontier:
        frontier = next_outward(frontier, ace, build) & layout
        joined |= frontier
    return joined


@shared
def cards_fitting(
    layout: CardSet, deck: CardSet, opening: int, ace: int, build: int, knockout: int
) -> CardSet:
    if not layout:
        return OPENING_CARDS[opening] & deck
    joined = joined_cards(layout, ace, build) if knockout else layout
    return (SEVENS | next_outward(joined, ace, build)) & deck & ~layout


@shared
def fitting_cards(table: Table) -> CardSet:
    return cards_fitting(table.layout, table.deck, table.opening, table.ace, table.build, table.knockout)


@shared
def row_end(card: int, ace: int, build: int) -> int:
    """Where a card is laid: 2 * suit below the seven, and 2 * suit + 1 for the seven and above."""
    suit, rank = card // 13, card % 13
    is_below = build != BUILD_UP and (rank < SEVEN or (rank == ACE and ace == ACE_LOW))
    return 2 * suit + (0 if is_below else 1)


def row_ranks(ace: int, build: int) -> list[int]:
    """A full row's ranks, from left to right."""
    first = SEVEN if build == BUILD_UP else ACE if ace == ACE_LOW else TWO
    return [(first + step) % 13 for step in range(13)]
