"""Each metric as a whole number, so that sums are exact in any order."""

import numpy as np

from sevens_env._evaluation.results import METRICS
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array

SHARES = 840  # divisible by any number of seats


def units_of(rules: Rules) -> dict[str, int]:
    """How many of each metric's whole units make 1."""
    reward = rules.players if rules.reward == "score" else SHARES * (rules.players - 1)
    return dict(zip(METRICS, (SHARES, 1, 1, reward), strict=True))


def in_units(rules: Rules, scores: Array, places: Array, sharing: Array, rewards: Array) -> dict[str, Array]:
    wins, paid = (places == 1) * (SHARES // sharing), np.rint(rewards * units_of(rules)["reward"])
    return dict(zip(METRICS, (wins, places, scores, paid.astype(np.int64)), strict=True))
