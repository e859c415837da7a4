"""Intervals that count both the runs' seeds and the deals.

A value is a run's true strength, plus the deal's luck, which all runs share, plus noise. Each figure is drawn
many times from its generalised pivotal distribution, which takes runs' strengths to be normal. Resampling
three seeds instead would give intervals that are far too narrow.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sevens_env._evaluation.results import Interval
from sevens_env._util.arrays import Array

_DRAWS = 20_000


class _Uncertainty(NamedTuple):
    errors: Array  # draws of the error in its mean that the seeds and the noise make
    spreads: Array  # draws of the variance of true strength among its runs
    noise: float  # the variance that noise gives to one deal's mean over the runs


def _uncertainty(values: Array, random: np.random.Generator) -> _Uncertainty:
    runs, deals = values.shape
    if runs == 1:
        return _Uncertainty(np.zeros(_DRAWS), np.zeros(_DRAWS), 0.0)
    means = values.mean(axis=1)
    residuals = values - means[:, np.newaxis] - values.mean(axis=0) + means.mean()
    noise = float((residuals**2).sum() / ((runs - 1) * max(deals - 1, 1)))
    variances = (runs - 1) * means.var(ddof=1) / random.chisquare(runs - 1, _DRAWS)
    errors = random.standard_normal(_DRAWS) * np.sqrt(variances / runs)
    return _Uncertainty(errors, (variances - noise / deals).clip(0), noise / runs)


def _luck(by_deal: Array, noise: float, random: np.random.Generator) -> Array:
    """Draws of the error that the choice of deals makes, beyond the noise counted with the seeds."""
    error = np.sqrt(max(by_deal.var(ddof=1) - noise, 0) / len(by_deal))
    return random.standard_t(len(by_deal) - 1, _DRAWS) * error


def _interval(draws: Array) -> Interval:
    low, high = np.quantile(draws, (0.025, 0.975))
    return float(low), float(high)


def mean_with_interval(values: Array) -> tuple[float, Interval]:
    """From [run, deal]."""
    random = np.random.default_rng(0)
    group = _uncertainty(values, random)
    draws = values.mean() + group.errors + _luck(values.mean(axis=0), group.noise, random)
    return float(values.mean()), _interval(draws)


def contrast(first: Array, second: Array) -> tuple[float, Interval, float, Interval]:
    """The first group's lead, and the chance that a new run of it beats a new run of the second."""
    random = np.random.default_rng(0)
    one = _uncertainty(first, random)
    two = _uncertainty(second, random)
    by_deal = first.mean(axis=0) - second.mean(axis=0)
    leads = by_deal.mean() + one.errors + two.errors + _luck(by_deal, one.noise + two.noise, random)
    chances = ndtr(leads / np.sqrt(one.spreads + two.spreads + 1e-24))
    return float(by_deal.mean()), _interval(leads), float(chances.mean()), _interval(chances)
