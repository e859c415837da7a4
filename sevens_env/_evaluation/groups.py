"""The figures of a group of runs, and of one group against another."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sevens_env._evaluation.measures import bounds_of, widest_gap
from sevens_env._evaluation.results import CurvePoint, Group, Pair, Result
from sevens_env._evaluation.seeds import contrast, mean_with_interval
from sevens_env._evaluation.statistics import within
from sevens_env._evaluation.verdicts import ERRORS_TO_SETTLE, gap_to_settle, verdict
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array

_METRICS = ("win_rate", "reward")


class Measured(NamedTuple):
    group: Group
    values: Array  # [run, metric, deal]
    nash_convs: list[float]  # NaN where there is no exact figure


def measured_group(
    name: str, results: list[Result], nash_convs: list[float], curve: list[CurvePoint], **facts: Any
) -> Measured:
    values, runs = (
        np.stack(list(map(by_deal, results))),
        [replace(each, deal_values=None) for each in results],
    )
    figures = _figures(values, nash_convs, results[0].rules)
    return Measured(Group(name=name, **figures, runs=runs, curve=curve, **facts), values, nash_convs)


def by_deal(result: Result) -> Array:
    assert result.deal_values is not None
    return np.array([result.deal_values[metric] for metric in _METRICS])


def _figures(values: Array, nash_convs: list[float], rules: Rules) -> dict[str, Any]:
    """From [run, metric, deal], and [run]."""
    exact = {"nash_conv": float(np.mean(nash_convs)), "nash_conv_range": (min(nash_convs), max(nash_convs))}
    found: dict[str, Any] = {} if np.isnan(nash_convs).any() else exact
    for at, metric in enumerate(_METRICS):
        mean, interval = mean_with_interval(values[:, at])
        found |= {metric: mean, f"{metric}_interval": within(interval, bounds_of(metric, rules), mean)}
    return found


def curve_through(runs: list[dict[int, tuple[Array, float]]], rules: Rules) -> list[CurvePoint]:
    """At every run's checkpoints, as far as all runs reach. A run is interpolated between its own."""

    def at(run: dict[int, Any], steps: int, part: int) -> Any:
        before, after = max(each for each in run if each <= steps), min(each for each in run if each >= steps)
        share = (steps - before) / max(after - before, 1)
        return run[before][part] + (run[after][part] - run[before][part]) * share

    points = []
    for steps in sorted(set().union(*runs)):
        if all(min(run) <= steps <= max(run) for run in runs):
            values, nash_convs = ([at(run, steps, part) for run in runs] for part in range(2))
            points.append(CurvePoint(steps=steps, **_figures(np.stack(values), nash_convs, rules)))
    return points


def pair_of(first: Measured, second: Measured, measure: str) -> Pair:
    names, rules = (first.group.name, second.group.name), first.group.runs[0].rules
    by_run = {metric: [each.values[:, at] for each in (first, second)] for at, metric in enumerate(_METRICS)}
    if not np.isnan([*first.nash_convs, *second.nash_convs]).any():
        # An exact figure is the same on every deal.
        by_run["nash_conv"] = [np.tile(np.reshape(each.nash_convs, (-1, 1)), 2) for each in (first, second)]
    contrasts, figures = {metric: contrast(*each) for metric, each in by_run.items()}, dict[str, Any]()
    for metric, (lead, interval, *_) in contrasts.items():
        gap = widest_gap(metric, rules) if metric in _METRICS else rules.players * widest_gap("reward", rules)
        figures |= {metric: lead, f"{metric}_interval": within(interval, (-gap, gap), lead)}
    lead, (low, high) = figures[measure], figures[f"{measure}_interval"]
    lead, interval = (-lead, (-high, -low)) if measure == "nash_conv" else (lead, (low, high))
    if seeds := [each.mean(axis=1) for each in by_run[measure] if len(each) > 1]:
        spread, gap = sum(each.var(ddof=1) for each in seeds), gap_to_settle(lead, interval)
        # Two more, since the spread of so few is itself uncertain.
        needed = 2 + spread * (ERRORS_TO_SETTLE / gap) ** 2 if gap else math.inf
        sentence = verdict(names, measure, lead, interval, min(map(len, seeds)), "runs a group", needed)
    else:
        sentence = verdict(names, measure, lead, interval, first.values.shape[2] * rules.players)
    figures["probability"], figures["probability_interval"] = contrasts["reward"][2:]
    return Pair(group=names[0], versus=names[1], **figures, verdict=sentence)
