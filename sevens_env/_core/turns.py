"""Taking a turn."""

from sevens_env._core.cards import PASS, SEVENS, count_cards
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
    if table.hands[seat]:
        table.seat = seat_after(seat, table.players)
    else:
        _end_round(table, rewards)


@shared
def _end_round(table: Table, rewards: list[float]) -> None:
    settle_round(table, rewards)
    if not table.over:
        table.round += 1
        table.dealer = seat_after(table.dealer, table.players)
        deal_round(table)
