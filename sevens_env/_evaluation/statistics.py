"""Means and 95% intervals over deals."""

import math

from scipy.special import stdtrit

from sevens_env._util.arrays import Array


def margin(standard_error: float, samples: int) -> float:
    """Half the width of Student's 95% interval."""
    return float(stdtrit(max(samples - 1, 1), 0.975)) * standard_error


class Tally:
    """Running sums of one value for each deal, in whole units, so that batching cannot change a digit."""

    def __init__(self, units: int, swing: float) -> None:
        """`units` make 1.0; `swing` is how far one deal can easily differ from the rest."""
        self._units, self._swing = units, swing
        self.bounds = (-math.inf, math.inf)
        self.deals = self._sum = self._squares = 0

    def add(self, values: Array) -> None:
        self.deals += len(values)
        self._sum += int(values.sum())
        self._squares += int((values * values).sum())

    @property
    def mean(self) -> float:
        return self._sum / (self.deals * self._units)

    @property
    def margin(self) -> float:
        spread = (self._squares * self.deals - self._sum**2) / (self.deals * self._units**2)
        # Deals that happen to agree prove little: allow for one that differs.
        spread = max(spread, self._swing**2 / 2)
        return margin(math.sqrt(spread / (self.deals * max(self.deals - 1, 1))), self.deals)

    @property
    def interval(self) -> tuple[float, float]:
        return within((self.mean - self.margin, self.mean + self.margin), self.bounds, self.mean)


def within(interval: tuple[float, float], bounds: tuple[float, float], mean: float) -> tuple[float, float]:
    """An interval cut to what is possible. An estimate may stray outside, and its interval still holds it."""
    return max(interval[0], min(bounds[0], mean)), min(interval[1], max(bounds[1], mean))
