"""Taking a turn."""

from sevens_env._core.cards import PASS, SEVENS, CardSet, count_cards
from sevens_env._core.dealing import deal_round, seat_after
from sevens_env._core.legality import cards_fitting
from sevens_env._core.scoring import settle_round
from sevens_env._core.shared import shared
from sevens_env._core.table import Table


@shared
def take_turn(table: Table, action: int, rewards: list[float]) -> None:
    """Play a legal action, add what it pays to `rewards`, and deal the next round if one is due."""
    seat = table.seat
    if action == PASS:
        table.passes[seat] += 1
        table.lacks[seat] |= table.fitting
    else:
        card = 1 << action
        if table.sevens_first and not card & SEVENS:
            table.lacks[seat] |= SEVENS
        table.hands[seat] ^= card
        table.layout |= card
        table.played_by[action] = seat + 1
        table.order[action] = count_cards(table.layout)
        table.fitting = cards_fitting(table.layout, table.opening, table.ace, table.build)
    if table.hands[seat] or not ends_round(_seats_out(table)):
        table.seat = next_seat(table.hands, seat, table.players)
    else:
        _end_round(table, rewards)


@shared
def empties_hand(table: Table, action: int) -> bool:
    """Only such a move can end a round, or pay anything."""
    return table.hands[table.seat] == 1 << action


@shared
def ends_round(seats_out: int) -> bool:
    return seats_out >= 1


@shared
def next_seat(hands: list[CardSet], seat: int, players: int) -> int:
    return seat_after(seat, players)


@shared
def _seats_out(table: Table) -> int:
    out = 0
    for seat in range(table.players):
        out += table.hands[seat] == 0
    return out


@shared
def _end_round(table: Table, rewards: list[float]) -> None:
    settle_round(table, rewards)
    if not table.over:
        table.round += 1
        table.dealer = seat_after(table.dealer, table.players)
        deal_round(table)
