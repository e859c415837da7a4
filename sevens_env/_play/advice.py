"""`advise`: each legal move's expected result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import MASTER, AgentSpec
from sevens_env._agents.player import Player
from sevens_env._evaluation.measures import bounds_of
from sevens_env._game.arms import BEYOND, INWARD
from sevens_env._game.cards import PASS, CardSet, card_name, cards_in
from sevens_env._game.chance import stream
from sevens_env._game.game import Game, match_of
from sevens_env._game.legality import cards_fitting
from sevens_env._game.match import Match
from sevens_env._game.table import Table
from sevens_env._play.move_values import MoveEvaluator, MoveValues
from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number

CHAINS, USUAL_DEALS, MAX_DEALS = 64, 6144, 1_000_000


@dataclass(frozen=True, kw_only=True)
class Advice:
    """One legal move.

    Attributes:
        action: A card's id, or `PASS`.
        card: Its name.
        value: The mover's expected reward after it; under the `score` reward, for this round.
        loss: How far `value` lies below the best move's.
        loss_interval: A 95% interval for that. One that starts at 0 means that this move may be the best.
        opens: For each hidden card that the move lets out, the probability that each seat holds it, with
            seats counted from the mover.
        value_interval: A 95% interval for `value`.
        deals: How many deals the figures come from.
    """

    action: int
    card: str
    value: float
    loss: float
    loss_interval: tuple[float, float]
    opens: dict[str, list[float]]
    value_interval: tuple[float, float] = (0.0, 0.0)
    deals: int = 0


class Belief(NamedTuple):
    card: int
    relation: str  # to another card
    other: int
    chances: list[float]  # by seat, from the mover
    possible: list[bool]  # whether the seat's passes and hand size allow it

    def why(self, spell: Callable[[int], str]) -> str:
        return f"{self.relation} {spell(self.other)}"


def advise(
    game: Game, seed: int | None = 0, *, model: AgentSpec = MASTER, deals: int = USUAL_DEALS
) -> list[Advice]:
    """Estimate the value of each legal move, using only what the mover knows. It takes about a second.

    Hidden cards are dealt in proportion to how well they explain the moves so far, and every move is played
    out on the same deals.

    Args:
        game: An unfinished game that knows its round's moves.
        seed: Fixes the deals; random if None.
        model: The agent that all seats are taken to play like.
        deals: How many to try. It is rounded up to a multiple of 64.

    Returns:
        An `Advice` for each legal move, best first.

    Raises:
        SevensError: The game is over, or was made from a `compact` observation.
    """
    match = match_of(game)
    return advice_from(
        match, move_values_at(match, load_player(model), seed, whole_number("deals", deals, 1, MAX_DEALS))
    )


def move_values_at(match: Match, model: Player, seed: int | None, deals: int = USUAL_DEALS) -> MoveValues:
    if match.table.over:
        raise SevensError("the match is over, so there is no move to advise on")
    return MoveEvaluator(model, match.rules, deals).evaluate(
        [match], np.array([stream(seed)]), CHAINS, -(-deals // CHAINS)
    )[0]


def advice_from(match: Match, estimates: MoveValues) -> list[Advice]:
    table, (best, *others) = match.table, np.argsort(-estimates.values, kind="stable").tolist()
    hidden, advice = table.deck & ~table.layout & ~table.hands[table.seat], []
    lowest, most = bounds_of("reward", match.rules)
    for move in (best, *others):
        action, (loss, margin) = int(estimates.actions[move]), estimates.lead(best, move)
        # The best move's own loss is whatever another might really lead it by.
        highest = loss + margin
        if move == best:
            highest = max((sum(estimates.lead(other, best)) for other in others), default=0.0)
        opened = [] if action == PASS else cards_in(_let_out(table, action) & hidden)
        value, width = estimates.value(move)
        advice.append(
            Advice(
                action=action,
                card=card_name(action),
                value=value,
                value_interval=(max(value - width, lowest), min(value + width, most)),
                deals=estimates.deals,
                loss=max(loss, 0.0),
                loss_interval=(max(loss - margin, 0.0), max(highest, 0.0)),
                opens={card_name(card): estimates.holding[card].tolist() for card in opened},
            )
        )
    return advice


def _let_out(table: Table, card: int) -> CardSet:
    """The cards that begin to fit in its own row, which may run on past a knocked-out seat's."""
    after = cards_fitting(
        table.layout | 1 << card, table.deck, table.opening, table.ace, table.build, table.knockout
    )
    return after & int(BEYOND[table.ace + 2 * table.build, card])


def cards_that_matter(match: Match, estimates: MoveValues) -> list[Belief]:
    """The first hidden card beyond each legal move, and in the way of each of the mover's own cards."""
    table = match.table
    reasons: dict[int, tuple[str, int]] = {}
    shape, hand = table.ace + 2 * table.build, table.hands[table.seat]
    hidden = table.deck & ~table.layout & ~hand

    def nearest(cards: int) -> list[int]:
        return [
            card
            for card in cards_in(cards & hidden)
            if int(INWARD[shape, card]) & cards & hidden == 1 << card
        ]

    for action in estimates.actions[estimates.actions != PASS].tolist():
        reasons |= dict.fromkeys(nearest(int(BEYOND[shape, action])), ("lies beyond", action))
    for own in cards_in(hand):
        if not int(BEYOND[shape, own]) & hand:
            reasons |= dict.fromkeys(nearest(int(INWARD[shape, own])), ("holds up", own))
    seats = [(table.seat + offset) % table.players for offset in range(table.players)]
    return [
        Belief(
            card,
            *reasons[card],
            estimates.holding[card].tolist(),
            [bool(table.hands[seat]) and not table.lacks[seat] >> card & 1 for seat in seats],
        )
        for card in sorted(reasons)
    ]
