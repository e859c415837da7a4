"""Every real decision of some games, evaluated from what its seat knew.

A search this noisy always finds some move that looks better. So a first look only picks the suspects; each is
evaluated again on many fresh deals, and is a mistake only if its loss is both certain and large.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._evaluation.matches import Progress
from sevens_env._game.chance import branch, stream
from sevens_env._game.legality import is_forced
from sevens_env._game.match import Match
from sevens_env._game.scoring import reward_swing
from sevens_env._play.advice import CHAINS, USUAL_DEALS
from sevens_env._play.move_values import MoveEvaluator, MoveValues

_FIRST_CHAINS, _FIRST_DRAWS = 16, 32
_AT_ONCE = 32  # decisions
_CERTAIN = 0.99
_LARGE = 0.025  # of a typical reward: about two points of win chance


class Turn(NamedTuple):
    game: int
    number: int  # of the move, from 1 over the match
    before: Match
    action: int


@dataclass
class ReviewedMove:
    turn: Turn
    estimates: MoveValues
    fair_loss: float = 0.0  # noisy, but with no lean toward finding fault; for averages
    is_mistake: bool = False
    is_unchecked: bool = False  # a suspect that got no second look

    @property
    def played(self) -> int:
        return self.estimates.actions.tolist().index(self.turn.action)

    @property
    def best(self) -> int:
        return int(self.estimates.values.argmax())

    def loss(self, confidence: float = 0.95) -> tuple[float, float]:
        return self.estimates.lead(self.best, self.played, confidence)


def _turns(match: Match, seat: int | None, game: int = 0) -> Iterable[Turn]:
    for number, (before, action) in enumerate(match.positions(), 1):
        if seat in (None, before.table.seat):
            yield Turn(game, number, before, action)


def real_turns(match: Match, seat: int | None, game: int = 0) -> list[Turn]:
    return [turn for turn in _turns(match, seat, game) if not is_forced(turn.before.legal)]


def review_turns(
    turns: list[Turn],
    model: Player,
    seed: int | None,
    progress: Progress,
    most_suspects: int | None = None,
    with_wins: bool = False,
) -> list[ReviewedMove]:
    if not turns:
        return []
    start, decisions, rules = stream(seed), [], turns[0].before.rules
    evaluator, large = MoveEvaluator(model, rules, USUAL_DEALS, with_wins), _LARGE * reward_swing(rules)
    for turn, estimates in zip(
        turns, _evaluated(turns, evaluator, branch(start, 0), _FIRST_CHAINS, _FIRST_DRAWS), strict=True
    ):
        decision = ReviewedMove(turn, estimates)
        # Each half of the chains picks the best move, and the other half values it.
        halves = [half.mean(axis=0) for half in np.split(estimates.returns, 2)]
        decision.fair_loss = float(
            np.mean([own[other.argmax()] - own[decision.played] for own, other in (halves, halves[::-1])])
        )
        decisions.append(decision)
        progress(len(decisions), len(turns) * 2)

    suspects = [each for each in decisions if each.loss()[0] > large / 2 and sum(each.loss()) > 2 * large]
    suspects = sorted(suspects, key=lambda each: each.loss()[1] - each.loss()[0])
    for decision in suspects[most_suspects or len(suspects) :]:
        decision.is_unchecked = True
    suspects = suspects[:most_suspects]
    closer = _evaluated(
        [each.turn for each in suspects],
        evaluator,
        branch(start, 1),
        CHAINS,
        USUAL_DEALS // CHAINS,
        at_once=1,
    )
    for done, (decision, estimates) in enumerate(zip(suspects, closer, strict=True), 1):
        decision.estimates = estimates
        loss, margin = decision.loss(_CERTAIN)
        decision.is_mistake = loss - margin > large
        progress(len(suspects) + done, 2 * len(suspects))
    return decisions


def forced_wins(match: Match, seat: int | None, model: Player, seed: int | None) -> dict[int, float]:
    """The mover's chance to win at forced turns, by move number. A long match gets fewer in each round."""
    turns = [
        turn
        for turn in _turns(match, seat)
        if is_forced(turn.before.legal)
        and turn.before.table.turns[turn.before.table.seat] % match.rules.rounds == 0
    ]
    evaluator = MoveEvaluator(model, match.rules, _FIRST_CHAINS * _FIRST_DRAWS, with_wins=True)
    evaluated = _evaluated(turns, evaluator, branch(stream(seed), 2), _FIRST_CHAINS // 2, _FIRST_DRAWS)
    return {turn.number: float(estimates.wins[0]) for turn, estimates in zip(turns, evaluated, strict=True)}


def _evaluated(
    turns: list[Turn], evaluator: MoveEvaluator, start: int, chains: int, draws: int, at_once: int = _AT_ONCE
) -> Iterable[MoveValues]:
    for first in range(0, len(turns), at_once):
        some = turns[first : first + at_once]
        streams = np.array([branch(branch(start, turn.game), turn.number) for turn in some])
        yield from evaluator.evaluate([turn.before for turn in some], streams, chains, draws)
