"""What every environment does about an illegal move, and about resets."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Self

from sevens_env._base.errors import IllegalMoveError, SevensError
from sevens_env._base.values import one_of, real_number
from sevens_env._core.cards import lowest_card
from sevens_env._core.chance import checked_seed, stream
from sevens_env._core.game import new_match
from sevens_env._core.match import Match
from sevens_env._core.refusals import checked_action
from sevens_env._core.rules import Rules

NOT_RESET = "call reset() before using the environment"


class Referee:
    def __init__(self, on_illegal: str, illegal_penalty: float) -> None:
        self._penalizes = one_of("on_illegal", on_illegal, ("raise", "penalize")) == "penalize"
        self._penalty = real_number("illegal_penalty", illegal_penalty, 0)
        self._has_warned = False

    def play(self, match: Match, action: Any) -> list[float]:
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


class Dealer:
    """A seed fixes the game that it starts, and every later one until the next seed."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._next_seed: int | None = None

    def new_match(self, seed: int | None, options: Mapping[str, Any] | None) -> Match:
        number = checked_seed(self._next_seed if seed is None else seed)
        match = new_match(self._rules, number, *fixed_deal(options))
        self._next_seed = stream(number)
        return match


def fixed_deal(options: Mapping[str, Any] | None) -> tuple[Any, Any]:
    """The deck and dealer among reset options. Checkers pass other keys, which are ignored."""
    if options is not None and not isinstance(options, Mapping):
        raise SevensError("options must be a dict, with the keys 'deck' and 'dealer' if you like")
    return (options.get("deck"), options.get("dealer")) if options else (None, None)


class Independent:
    """`copy.copy` of an environment would share the match that it hides, so it copies deeply."""

    def __copy__(self) -> Self:
        return deepcopy(self)
