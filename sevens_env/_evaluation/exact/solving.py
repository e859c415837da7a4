"""`solve`: discounted CFR (Brown and Sandholm, 2019), with the seats updated in turn."""

from collections.abc import Callable
from contextlib import suppress
from typing import Unpack

import numpy as np

from sevens_env._agents.agent import LoadedAgent, player_of
from sevens_env._engine.compiling import kernel
from sevens_env._evaluation.exact.policies import normalized, player_with
from sevens_env._evaluation.exact.tree import build_tree
from sevens_env._evaluation.exact.values import nash_conv_of, sequence_values
from sevens_env._game.chance import checked_seed
from sevens_env._game.rules import RuleFields, RulesLike, resolve_rules
from sevens_env._util.arrays import Array
from sevens_env._util.values import whole_number
from sevens_env._util.version import VERSION

USUAL_ITERATIONS, MAX_ITERATIONS = 300, 10**7
_ALPHA, _GAMMA = 1.5, 2  # how soon old regrets and old policies are forgotten; negative regrets are halved
_CHECK_EVERY = 10  # iterations
# A seat that has already lost is indifferent, but still picks the winner. Were rounding to sway it, the
# others would chase its whims, and NashConv would stall.
_ROUNDING = 1e-15


class Solution(LoadedAgent):
    """An `Agent` that plays from a table of probabilities, under the rules that were solved."""

    @property
    def nash_conv(self) -> float:
        """What it reached. With more than two seats, CFR has no guarantee of getting near 0."""
        return float(player_of(self).origin["nash_conv"])

    @property
    def iterations(self) -> int:
        """How many were run: fewer than asked for, after Ctrl-C."""
        return int(player_of(self).origin["iterations"])


def solve(
    rules: RulesLike = None,
    iterations: int = USUAL_ITERATIONS,
    *,
    seed: int | None = None,
    progress: Callable[[int, int, float], None] | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Solution:
    """Run discounted CFR on a short deck, and return the least exploitable policy that it found.

    Ctrl-C ends the search early, and still returns the best so far. The agent has the `nash_conv` that it
    reached and the `iterations` that were run, and `export_agent` saves it.

    Args:
        rules: A `Rules`, a preset's name such as "tiny" or a TOML file's path. One round, with at most 50
            million histories.
        iterations: Passes over the tree for each seat.
        seed: Fixes its random choices when you call it; random if None. The policy does not depend on it.
        progress: Gets the iterations done, the iterations in all, and the lowest NashConv so far.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: The game is too large.
    """
    total, seed = whole_number("iterations", iterations, 1, MAX_ITERATIONS), checked_seed(seed)
    tree, done = build_tree(resolve_rules(rules, rule_fields)), 0
    seats = [np.flatnonzero(tree.seats == seat) for seat in range(tree.rules.players)]
    regrets, average = np.zeros((2, tree.starts[-1]))
    policy = normalized(tree, average)
    best = nash_conv_of(tree, policy), policy.copy()
    with suppress(KeyboardInterrupt):
        for number in range(1, total + 1):
            discounts = number**_ALPHA / (number**_ALPHA + 1), ((number - 1) / number) ** _GAMMA
            for seat, views in enumerate(seats):
                values = sequence_values(tree, policy, seat)
                _improve(views, tree.parents, tree.starts, *values, regrets, policy, average, *discounts)
            done = number
            if number % _CHECK_EVERY == 0 or number == total:
                for candidate in (normalized(tree, average), normalized(tree, policy)):
                    best = min(best, (nash_conv_of(tree, candidate), candidate), key=lambda tried: tried[0])
                if progress:
                    progress(number, total, best[0])
    origin = {"source": "sevens solve", "iterations": done, "nash_conv": best[0], "sevens-env": VERSION}
    return Solution(player_with(tree, best[1], "solution", origin), seed)


@kernel
def _improve(
    views: Array,
    parents: Array,
    starts: Array,
    reach: Array,
    values: Array,
    regrets: Array,
    policy: Array,
    average: Array,
    kept_regret: float,
    kept_average: float,
) -> None:
    for index in range(len(views) - 1, -1, -1):
        first, stop, value, total = starts[views[index]], starts[views[index] + 1], 0.0, 0.0
        for sequence in range(first, stop):
            value += policy[sequence] * values[sequence]
        values[parents[views[index]]] += value
        for sequence in range(first, stop):
            average[sequence] = kept_average * average[sequence] + reach[sequence]
            gain = values[sequence] - value
            regret = regrets[sequence] + (gain if abs(gain) > _ROUNDING else 0.0)
            regrets[sequence] = regret * (kept_regret if regret > 0 else 0.5)
            total += max(regrets[sequence], 0.0)
        for sequence in range(first, stop):
            policy[sequence] = max(regrets[sequence], 0.0) / total if total > 0 else 1 / (stop - first)
