"""Dealing a round, and redealing the cards that one seat cannot see."""

from sevens_env._game.cards import (
    ALL_CARDS,
    DECK_SIZE,
    SEVENS,
    CardSet,
    count_cards,
    deck_of,
    lowest_card,
    nth_card,
)
from sevens_env._game.chance import advanced, below, branch, scrambled
from sevens_env._game.legality import fitting_cards
from sevens_env._game.rules import MAX_PLAYERS, OPEN_ANY, OPEN_LAID, OPENING_CARDS, Rules, deck_in
from sevens_env._game.shared import shared
from sevens_env._game.table import Table

# The tightest real position (8 cards for 8 places) succeeds once in about 400 tries.
_REDEAL_TRIES = 50_000
NO_DEAL = "no deal agrees with this observation's hand sizes and deductions"
_CARDS_A_DRAW, _FRACTION = 4, 2**56 - 1


@shared
def seat_after(seat: int, players: int) -> int:
    return seat + 1 if seat + 1 < players else 0


def dealt_sizes(dealer: int, rules: Rules) -> list[int]:
    players, size = rules.players, count_cards(deck_in(rules))
    return [len(range((seat - dealer - 1) % players, size, players)) for seat in range(players)]


@shared
def seed_table(table: Table, state: int) -> None:
    table.deal_chance = branch(state, 0)
    table.move_chance = branch(state, 1)


@shared
def start_match(table: Table) -> None:
    for seat in range(MAX_PLAYERS):
        table.totals[seat] = 0
    table.deck = deck_of(table.suits, table.ranks) if table.suits or table.ranks else ALL_CARDS
    table.round = 0
    table.over = False
    table.deal_chance = advanced(table.deal_chance)
    table.dealer = below(table.deal_chance, table.players)
    deal_round(table)


@shared
def deal_round(table: Table) -> None:
    # Shuffling who gets each card is the same as shuffling the deck, and needs no deck.
    seat, players, dealt_to, size = int(table.dealer), table.players, table.dealt_to, count_cards(table.deck)
    for first in range(0, size, _CARDS_A_DRAW):
        table.deal_chance = advanced(table.deal_chance)
        draw = scrambled(table.deal_chance) >> 6  # a fraction of 56 bits, spent a digit at a time
        for card in range(first, first + _CARDS_A_DRAW):
            if card < size:
                seat = seat + 1 if seat + 1 < players else 0
                draw = (draw & _FRACTION) * (card + 1)
                other = draw >> 56
                dealt_to[card] = dealt_to[other]
                dealt_to[other] = seat
    if size < DECK_SIZE:  # spread the holders out over a short deck's ids
        for card in range(DECK_SIZE - 1, -1, -1):
            size -= table.deck >> card & 1
            dealt_to[card] = dealt_to[size] if table.deck >> card & 1 else 0
    start_round(table)


@shared
def fix_dealer(table: Table, dealer: int) -> None:
    """Move the deal just made around the table, so that `dealer` made it."""
    for card in range(DECK_SIZE):
        table.dealt_to[card] = (table.dealt_to[card] + dealer - table.dealer) % table.players
    table.dealer = dealer
    start_round(table)


@shared
def fix_deck(table: Table, deck: list[int]) -> None:
    for position in range(len(deck)):
        table.dealt_to[deck[position]] = (table.dealer + 1 + position) % table.players
    start_round(table)


@shared
def start_round(table: Table) -> None:
    for seat in range(MAX_PLAYERS):
        table.lacks[seat] = 0
        table.pass_counts[seat] = table.turns[seat] = table.finish[seat] = 0
    played_by, order, laps = table.played_by, table.order, table.laps
    for card in range(DECK_SIZE):
        played_by[card] = order[card] = laps[card] = 0
    table.has_order = True
    table.layout = table.plays = 0
    _pick_up_hands(table)
    if table.opening == OPEN_LAID:
        lay_face_up(table, SEVENS & table.deck)
    table.fitting = fitting_cards(table)
    table.seat = first_mover(table)


@shared
def first_mover(table: Table) -> int:
    if table.opening == OPEN_ANY:
        return seat_after(table.dealer, table.players)
    return table.dealt_to[lowest_card(OPENING_CARDS[table.opening])]


@shared
def lay_face_up(table: Table, cards: CardSet) -> None:
    """From their hands into their places. That is no move, and all see who held each."""
    table.layout |= cards
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        table.hands[table.dealt_to[card]] ^= 1 << card
        table.played_by[card] = table.dealt_to[card] + 1


@shared
def _pick_up_hands(table: Table) -> None:
    hands, dealt_to, unplayed = table.hands, table.dealt_to, table.deck ^ table.layout
    for seat in range(MAX_PLAYERS):
        hands[seat] = 0
    for card in range(DECK_SIZE):
        hands[dealt_to[card] & 7] |= (1 << card) & unplayed  # a known range spares numba's index check


@shared
def redeal(table: Table, observer: int) -> bool:
    """Draw evenly among the deals that agree with all that `observer` knows; False if none does.

    Of the other hands, only the sizes are read.
    """
    hidden = table.deck & ~table.layout & ~table.hands[observer]
    # Until the hands are picked up again, each other hand holds a run of numbered places.
    places = 0
    for seat in range(table.players):
        if seat != observer:
            table.hands[seat] = ((1 << count_cards(table.hands[seat])) - 1) << count_cards(places)
            places |= table.hands[seat]
    for _ in range(_REDEAL_TRIES):
        free = _place_fitting_cards(table, observer, hidden & table.fitting, places)
        if free >= 0:
            rest = hidden & ~table.fitting
            while rest:
                free ^= _place_card(table, observer, lowest_card(rest), free)
                rest &= rest - 1
            _pick_up_hands(table)
            return True
    return False


@shared
def _place_fitting_cards(table: Table, observer: int, cards: CardSet, free: int) -> int:
    """Place the only cards that anything is known about; return the free places, or -1 on a clash.

    Starting over on a clash, instead of choosing among free places, is what keeps the draw even.
    """
    first_mover_holds_it = table.layout == 0 and table.opening != OPEN_ANY
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        allowed = 0
        for seat in range(table.players):
            ruled_out = table.lacks[seat] >> card & 1 == 1 or (first_mover_holds_it and seat != table.seat)
            if seat != observer and not ruled_out:
                allowed |= table.hands[seat]
        if allowed == 0:
            return -1
        place = _place_card(table, observer, card, allowed)
        if not place & free:
            return -1
        free ^= place
    return free


@shared
def _place_card(table: Table, observer: int, card: int, places: int) -> int:
    table.deal_chance = advanced(table.deal_chance)
    place = 1 << nth_card(places, below(table.deal_chance, count_cards(places)))
    for seat in range(table.players):
        if seat != observer and table.hands[seat] & place:
            table.dealt_to[card] = seat
    return place
