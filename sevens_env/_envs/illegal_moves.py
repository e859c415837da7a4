"""What every environment does about an illegal move."""

import warnings
from typing import TYPE_CHECKING, Any

from sevens_env._game.cards import lowest_card
from sevens_env._game.match import Match
from sevens_env._game.refusals import checked_action
from sevens_env._util.errors import IllegalMoveError
from sevens_env._util.values import one_of, real_number

if TYPE_CHECKING:
    from sevens_env._engine.one_match import CompiledMatch


class IllegalMoveHandler:
    def __init__(self, on_illegal: str, illegal_penalty: float) -> None:
        self._penalizes = one_of("on_illegal", on_illegal, ("raise", "penalize")) == "penalize"
        self._penalty = real_number("illegal_penalty", illegal_penalty, 0)
        self._has_warned = False

    def play(self, match: "Match | CompiledMatch", action: Any) -> list[float]:
        """`match.play`, with the lowest legal action and a penalty in place of an illegal one, if so set."""
        try:
            return match.play(action)
        except IllegalMoveError as error:
            checked_action(action)  # outside the space: always an error
            if match.table.over:
                raise
            penalty, seat = self.penalty_for(error), match.table.seat
        rewards = match.play(lowest_card(match.legal))
        rewards[seat] -= penalty
        return rewards

    def penalty_for(self, error: IllegalMoveError) -> float:
        if not self._penalizes:
            raise error
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{error}. Illegal moves cost {self._penalty:g} and are replaced by the lowest legal action; "
                "use the action mask to avoid them. This is said once.",
                stacklevel=5,
            )
        return self._penalty
