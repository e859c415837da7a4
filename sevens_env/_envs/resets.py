"""What a reset's seed and options mean, in every environment."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from sevens_env._game.chance import MAX_SEED, checked_seed, stream
from sevens_env._game.game import match_of, new_match
from sevens_env._game.match import NO_ORDER, Match
from sevens_env._game.observations.encodings import Encoding
from sevens_env._game.rules import Rules, describe_rules
from sevens_env._util.errors import SevensError

if TYPE_CHECKING:
    from sevens_env._engine.one_match import CompiledMatch

NOT_RESET = "call reset() before using the environment"


def reset_seed(seed: object) -> int:
    """Gymnasium's own seeds have 128 bits."""
    if isinstance(seed, int) and MAX_SEED < seed < 2**128:
        return (seed >> 64 ^ seed) & MAX_SEED
    return checked_seed(seed)


class MatchFactory:
    """A seed fixes the game that it starts, and every later one until the next seed."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._next_seed: int | None = None

    def new_match(
        self, seed: int | None, options: Mapping[str, Any] | None, encodings: list[Encoding]
    ) -> Match:
        number = reset_seed(self._next_seed if seed is None else seed)
        given = given_matches(options, self._rules, encodings, 1)
        match = given[0].copy() if given else new_match(self._rules, number, *fixed_deal(options))
        self._next_seed = stream(number)
        return match

    def new_compiled_match(self, seed: int | None) -> "CompiledMatch":
        from sevens_env._engine.one_match import CompiledMatch

        number = reset_seed(self._next_seed if seed is None else seed)
        match = CompiledMatch(self._rules, number, following := stream(number))
        self._next_seed = following
        return match


@cache
def can_compile() -> bool:
    try:
        import numba
    except ImportError:
        return False
    return not numba.config.DISABLE_JIT


def fixed_deal(options: Mapping[str, Any] | None) -> tuple[Any, Any]:
    """The deck and dealer among reset options. Checkers pass other keys, which are ignored."""
    if options is not None and not isinstance(options, Mapping):
        raise SevensError("options must be a dict, with the keys 'deck' and 'dealer', or 'game', if you like")
    return (options.get("deck"), options.get("dealer")) if options else (None, None)


def given_matches(
    options: Mapping[str, Any] | None, rules: Rules, encodings: list[Encoding], count: int
) -> list[Match]:
    """The positions that the reset option "game" gives: none, one for all tables, or one for each."""
    fixed = fixed_deal(options)
    if not options or (games := options.get("game")) is None:
        return []
    if any(part is not None for part in fixed):
        raise SevensError("the option 'game' has its own deal, so it takes no 'deck' or 'dealer'")
    listed = games if isinstance(games, list | tuple) else [games]
    matches = [match_of(game, "the option 'game'") for game in listed]
    if len(matches) not in (1, count):
        raise SevensError(
            f"the option 'game' must be one game, or one for each of the {count} tables, not {len(matches)}"
        )
    for match in matches:
        if match.rules != rules:
            raise SevensError(
                f"the game's rules ({describe_rules(match.rules)}) are not the environment's "
                f"({describe_rules(rules)})"
            )
        if match.table.over:
            raise SevensError("the game is over, so an episode cannot start from it")
        if not match.table.has_order and any(encoding.needs_order for encoding in encodings):
            raise SevensError(NO_ORDER)
    return matches


class FollowsNpRandom:
    """For the Gymnasium forms: without a seed, a new `np_random` decides the deals."""

    np_random: Any
    np_random_seed: Any
    _followed: object = None

    def _seed_for(self, seed: Any) -> Any:
        if seed is not None or self.np_random is self._followed:
            return seed
        return self.np_random_seed if self.np_random_seed >= 0 else int(self.np_random.integers(2**63))

    def _follow(self, seed: Any) -> None:
        if seed is not None and not isinstance(seed, list | tuple):
            whole = seed if type(seed) is int else checked_seed(seed)
            super().reset(seed=whole)  # type: ignore[misc]
        self._followed = self.np_random
