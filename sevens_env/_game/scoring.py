"""Scores, places and rewards."""

from sevens_env._game.cards import ACE, CardSet, count_cards, lowest_card
from sevens_env._game.rules import BY_ORDER, CARDS, CHIPS, PIPS, SCORE, WIN, Rules
from sevens_env._game.shared import shared
from sevens_env._game.table import Table

TYPICAL_SCORES = {"cards": 2, "pips": 15, "chips": 15, "order": 1}  # how far a round can easily move a score


def reward_swing(rules: Rules) -> float:
    """How far one round can easily move a reward."""
    return TYPICAL_SCORES[rules.scoring] if rules.reward == "score" else 1.0


@shared
def card_pips(card: int, ace_points: int, courts: int) -> int:
    rank = card % 13
    return ace_points if rank == ACE else rank + 2 if courts else min(rank + 2, 10)


@shared
def hand_pips(hand: CardSet, ace_points: int, courts: int) -> int:
    pips = 0
    while hand:
        pips += card_pips(lowest_card(hand), ace_points, courts)
        hand &= hand - 1
    return pips


@shared
def pot(table: Table) -> int:
    chips = 0
    if table.scoring == CHIPS:
        for seat in range(table.players):
            chips += 1 + table.pass_counts[seat]
    return chips


@shared
def round_score(table: Table, seat: int) -> int:
    """A seat's score for a round that has just ended."""
    hand = table.hands[seat]
    if table.scoring == CARDS:
        return count_cards(hand)
    if table.scoring == PIPS:
        return hand_pips(hand, table.ace_points, table.courts)
    if table.scoring == BY_ORDER:
        return table.finish[seat]
    paid = 1 + table.pass_counts[seat] + count_cards(hand)
    if hand:
        return -paid
    return pot(table) + count_cards(table.deck ^ table.layout) - paid


@shared
def score_reward(table: Table, score: int, table_score: int) -> float:
    """The `score` reward for a seat's score, given the sum of all seats' scores."""
    return float(score) if table.scoring == CHIPS else table_score / table.players - score


@shared
def standing(table: Table, seat: int) -> tuple[int, int]:
    """A seat's place by the totals, from 1, and how many seats share it."""
    place, sharing = 1, 0
    for other in range(table.players):
        lead = table.totals[other] - table.totals[seat]
        if lead == 0:
            sharing += 1
        elif (lead > 0) == (table.scoring == CHIPS):
            place += 1
    return place, sharing


@shared
def place_reward(table: Table, seat: int) -> float:
    """The `win` or `rank` reward: the mean over the places that the seat shares."""
    place, sharing = standing(table, seat)
    others = table.players - 1
    if table.reward == WIN:
        return (1 - (sharing - 1) / others) / sharing if place == 1 else -1 / others
    return 1 - (2 * (place - 1) + sharing - 1) / others


@shared
def settle_round(table: Table, rewards: list[float]) -> None:
    """Add the round's scores to the totals, and whatever is now due to `rewards`."""
    table_score = 0
    for seat in range(table.players):
        score = round_score(table, seat)
        table.totals[seat] += score
        table_score += score
    table.over = table.round + 1 == table.rounds
    for seat in range(table.players):
        if table.reward == SCORE:
            rewards[seat] += score_reward(table, round_score(table, seat), table_score)
        elif table.over:
            rewards[seat] += place_reward(table, seat)
