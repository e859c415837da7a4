"""Taking a turn: what it changes, who moves next, and when the round ends."""

from sevens_env._game.cards import DECK_SIZE, PASS, SEVENS, CardSet, cards_in, count_cards, nth_card
from sevens_env._game.dealing import deal_round, first_mover, lay_face_up, seat_after
from sevens_env._game.legality import cards_fitting, may_choose_to_pass
from sevens_env._game.rules import BY_ORDER
from sevens_env._game.scoring import settle_round
from sevens_env._game.shared import shared
from sevens_env._game.table import Table


@shared
def take_turn(table: Table, action: int, rewards: list[float]) -> None:
    """Play a legal action, add what it pays to `rewards`, and deal the next round if one is due."""
    seat = table.seat
    table.turns[seat] += 1
    if action == PASS:
        if not (table.passes and may_choose_to_pass(table.layout, table.pass_counts[seat], table.passes)):
            table.lacks[seat] |= table.fitting
            if table.knockout and empties_hand(table, PASS):
                lay_face_up(table, table.hands[seat])  # it is stuck, so none of them joins a row yet
        table.pass_counts[seat] += 1
    else:
        card = 1 << action
        if table.sevens_first and not card & SEVENS:
            table.lacks[seat] |= SEVENS
        table.hands[seat] ^= card
        table.layout |= card
        table.plays += 1
        table.played_by[action] = seat + 1
        table.order[action] = table.plays
        table.laps[action] = table.turns[seat]
        table.fitting = cards_fitting(
            table.layout, table.deck, table.opening, table.ace, table.build, table.knockout
        )
    if not table.hands[seat]:
        _take_position(table, seat, action == PASS)
        if ends_round(seats_out(table), table.players, table.scoring):
            _end_round(table, rewards)
            return
    table.seat = next_seat(table.hands, seat, table.players)


@shared
def is_knocked_out(passes_made: int, passes: int, knockout: int) -> bool:
    """Whether one more pass puts a seat out."""
    return knockout != 0 and passes_made >= passes


@shared
def empties_hand(table: Table, action: int) -> bool:
    """Only such a move can end a round, or pay anything."""
    if action == PASS:
        return is_knocked_out(table.pass_counts[table.seat], table.passes, table.knockout)
    return table.hands[table.seat] == 1 << action


@shared
def ends_round(seats_out: int, players: int, scoring: int) -> bool:
    return seats_out >= (players - 1 if scoring == BY_ORDER else 1)


@shared
def would_end_round(table: Table, action: int) -> bool:
    return empties_hand(table, action) and ends_round(seats_out(table) + 1, table.players, table.scoring)


@shared
def next_seat(hands: list[CardSet], seat: int, players: int) -> int:
    """Clockwise, past any seat without cards."""
    while True:
        seat = seat + 1 if seat + 1 < players else 0
        if hands[seat]:
            return seat


@shared
def seats_out(table: Table) -> int:
    out = 0
    for seat in range(table.players):
        out += table.hands[seat] == 0
    return out


@shared
def _take_position(table: Table, seat: int, is_worst: bool) -> None:
    if table.scoring == BY_ORDER:
        free = (2 << table.players) - 2
        for other in range(table.players):
            free &= ~(1 << table.finish[other])
        table.finish[seat] = nth_card(free, count_cards(free) - 1 if is_worst else 0)


@shared
def _end_round(table: Table, rewards: list[float]) -> None:
    _take_position(table, next_seat(table.hands, table.seat, table.players), False)
    settle_round(table, rewards)
    if not table.over:
        table.round += 1
        table.dealer = seat_after(table.dealer, table.players)
        deal_round(table)


@shared
def move_at(table: Table, seat: int, lap: int) -> int:
    """What a seat did at one of its turns so far, counted from 1."""
    for card in range(DECK_SIZE):
        if table.laps[card] == lap and table.played_by[card] == seat + 1:
            return card
    return PASS


def moves_at(table: Table) -> list[tuple[int, int]]:
    """The round's (seat, action) pairs. Each seat has one turn in each lap, until it is out."""
    first = first_mover(table)
    cards = {(table.played_by[card] - 1, table.laps[card]): card for card in cards_in(table.layout)}
    seats = [(first + offset) % table.players for offset in range(table.players)]
    return [
        (seat, cards.get((seat, lap), PASS))
        for lap in range(1, max(table.turns) + 1)
        for seat in seats
        if lap <= table.turns[seat]
    ]
