"""Which charts a report has, and what each shows."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from sevens_env._evaluation.drawing import WIDTH, Label, Panel
from sevens_env._evaluation.measures import chosen_measure
from sevens_env._evaluation.results import Comparison, Report, Result, Tournament
from sevens_env._game.rules import describe_rules

_WIN_RATE = "win rate (higher is better)"
_AXES = {"win_rate": _WIN_RATE, "reward": "reward (higher is better)"}
_NAME_WIDTH, _TITLE_WIDTH = 18, 44  # letters on a line


class Point(NamedTuple):
    at: float | str  # the decisions learned from, or a name
    value: float
    interval: Sequence[float]
    par: float
    line: str = ""  # which of a panel's curves it lies on


def charts(report: Report) -> list[dict[str, list[Panel]]]:
    """By heading, as a page has them."""
    if isinstance(report, Comparison):
        return [{"Strength": _groups(report), "Differences, on the same deals": _pairs(report)}]
    if isinstance(report, Tournament):
        ratings = [Point(each.agent, each.rating, each.rating_interval, 0) for each in report.ratings]
        return [
            {"Cross-table": [_heat_map(report.results)]},
            {"Ratings": [_panel(ratings, "", "rating (higher is better)")]},
            {"Strength": _strengths(report.results)},
        ]
    return [{"Strength": _strengths(report), "Differences, on the same deals": _differences(report)}]


def picture_panels(report: Report) -> list[Panel]:
    """Without a tournament's panel for each opponent. A track's picture is that of its measure alone."""
    if isinstance(report, Comparison) and report.track:
        return _groups(report)[:1]
    return [panel for group in charts(report)[:2] for panels in group.values() for panel in panels]


def strength_panels(
    curves: dict[str, list[Point]], nash_conv: Sequence[Point] = (), metric: str = "win_rate"
) -> list[Panel]:
    """One for each opponent, since a shared axis would hide gains of a fraction of a point."""
    exact = [_panel(nash_conv, "exploitability", "exact NashConv (lower is better)")] if nash_conv else []
    return exact + [_panel(points, "against {}", _AXES[metric], name) for name, points in curves.items()]


def _by_table(results: Sequence[Result]) -> dict[str, list[Result]]:
    rules_differ, tables = len({result.rules for result in results}) > 1, dict[str, list[Result]]()
    for result in results:
        rules = f" ({describe_rules(result.rules)})" if rules_differ else ""
        tables.setdefault(result.opponent + rules, []).append(result)
    return tables


def _strengths(results: Sequence[Result]) -> list[Panel]:
    """A line for each run's checkpoints; any other agents stand side by side."""
    runs = {result.agent: str(Path(result.agent).parent.parent) for result in results}
    is_history = all(result.steps is not None for result in results)

    def point(result: Result) -> Point:
        line = runs[result.agent] if is_history and len(set(runs.values())) > 1 else ""
        at = result.steps or 0 if is_history else result.agent
        metric = chosen_measure(None, result.rules)
        return _point(at, result, metric, result, line)

    in_order = sorted(results, key=lambda result: (result.steps or 0) * is_history)
    panels = []
    for name, table in _by_table(in_order).items():
        panels += strength_panels({name: list(map(point, table))}, (), chosen_measure(None, table[0].rules))
    return panels


def _point(at: float | str, found: object, metric: str, table: Result, line: str) -> Point:
    figures = getattr(found, metric), getattr(found, f"{metric}_interval")
    return Point(at, *figures, getattr(table, f"{metric}_par"), line)


def _lead(name: str, found: object, metric: str) -> Point:
    scale = 100 if metric == "win_rate" else 1
    interval = [scale * end for end in getattr(found, f"{metric}_interval")]
    return Point(name, scale * getattr(found, metric), interval, 0)


def _lead_axis(metric: str) -> str:
    named = {"win_rate": "lead in points of win rate", "nash_conv": "gap in exploitability (lower is better)"}
    return named.get(metric, "lead in reward")


def _differences(results: Sequence[Result]) -> list[Panel]:
    panels = []
    for name, table in _by_table(results).items():
        metric, paired = chosen_measure(None, table[0].rules), [each for each in table if each.difference]
        if paired and paired[0].difference:
            leads = [_lead(each.agent, each.difference, metric) for each in paired]
            names = paired[0].difference.versus, name
            panels.append(_panel(leads, "lead over {}, against {}", _lead_axis(metric), *names))
    return panels


def _groups(report: Comparison) -> list[Panel]:
    """Bands across seeds. A group without checkpoints is level; if none has any, all stand side by side."""
    first, steps = report.groups[0].runs[0], [at.steps for group in report.groups for at in group.curve]
    metric = chosen_measure(None, first.rules) if report.measure == "nash_conv" else report.measure
    points, exact = [], []
    for group in report.groups:
        level: list[tuple[Any, Any]] = (
            [(min(steps), group), (max(steps), group)] if steps else [(group.name, group)]
        )
        for at, found in [(each.steps, each) for each in group.curve] or level:
            line = f"{group.name} ({len(group.runs)} run{'s' * (len(group.runs) > 1)})" if steps else ""
            line = group.name if group.config else line  # a track's baseline
            points.append(_point(at, found, metric, first, line))
            if found.nash_conv is not None and found.nash_conv_range is not None:
                exact.append(Point(at, found.nash_conv, found.nash_conv_range, 0, line))
    return strength_panels({first.opponent: points}, exact, metric)


def _pairs(report: Comparison) -> list[Panel]:
    metric = report.measure
    leads = [_lead(f"{pair.group} over {pair.versus}", pair, metric) for pair in report.pairs]
    return [_panel(leads, "differences", _lead_axis(metric))] if leads else []


def _panel(points: Sequence[Point], title: str, measure: str, *names: str) -> Panel:
    """`names` fill the title's braces."""
    are_named = isinstance(points[0].at, str)

    def draw(axes: Any, label: Label) -> None:
        (_draw_named if are_named else _draw_curves)(axes, label, points)
        axis = axes.xaxis if are_named else axes.yaxis
        axis.set_label_text(f"{measure},\nwith 95% interval" if "NashConv" not in measure else measure)
        axes.set_title(
            fill(title.format(*map(label, names)), _TITLE_WIDTH - 14 * are_named), fontsize="medium"
        )
        axes.grid(alpha=0.25)
        if measure == _WIN_RATE:
            axis.set_major_formatter(PercentFormatter(1))
        (low, high), par = axis.get_view_interval(), points[0].par
        if "NashConv" in measure:
            # A level line far below, as CFR's is, would squeeze all the curves together.
            lowest = min(points, key=lambda point: point.value)
            is_level = all(point.value == lowest.value for point in points if point.line == lowest.line)
            if not are_named and lowest.value > 0 and not is_level:
                axes.set_yscale("log")
        elif measure != _WIN_RATE or low - (high - low) < par < high + (high - low):
            line = axes.axvline if are_named else axes.axhline
            line(par, color="gray", linestyle="--", linewidth=1, gid="par" if par else None)
        if lines := [line for line in axes.get_lines() if line.get_gid()]:
            below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.22), "ncols": 2, "frameon": False}
            axes.legend(lines, [fill(line.get_gid(), 22) for line in lines], fontsize=7.5, **below)

    if not are_named:
        return Panel(draw, 3.2 + 0.15 * len({point.line for point in points} - {""}))
    lines = max(min(len(str(point.at)), 60) // _NAME_WIDTH for point in points) + 1
    return Panel(draw, 1.6 + len(points) * (0.15 + 0.16 * lines))


def _draw_named(axes: Any, label: Label, points: Sequence[Point]) -> None:
    values, rows = np.array([point.value for point in points]), range(len(points))
    errors = np.abs(np.transpose([point.interval for point in points]) - values)
    axes.errorbar(values, rows, xerr=errors, fmt="o", capsize=4, markersize=4)
    axes.set_yticks(rows, [fill(label(str(point.at)), _NAME_WIDTH) for point in points])
    axes.set_ylim(len(points) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4))


def _draw_curves(axes: Any, label: Label, points: Sequence[Point]) -> None:
    for line, marker in zip(dict.fromkeys(point.line for point in points), cycle("os^vDPX<>*")):
        steps, values, intervals, *_ = zip(*(point for point in points if point.line == line), strict=True)
        drawn = axes.plot(steps, values, marker=marker, markersize=3, gid=label(line))
        axes.fill_between(steps, *np.transpose(intervals), alpha=0.2, linewidth=0)
        if len(steps) == 1:  # a band would have no width
            axes.vlines(steps, *intervals[0], color=drawn[0].get_color())
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("decisions learned from")


def _heat_map(results: Sequence[Result]) -> Panel:
    names = list(dict.fromkeys(result.agent for result in results))
    is_win = chosen_measure(None, results[0].rules) == "win_rate"
    rates = np.reshape([100 * each.win_rate if is_win else each.reward for each in results], (len(names), -1))
    par, what = (100 * results[0].win_rate_par, "win rate in %") if is_win else (0.0, "reward")
    draw = partial(_draw_heat_map, names=names, rates=rates, par=par, what=what)
    return Panel(draw, 1.2 + 0.55 * len(names), max(WIDTH, 1.8 + 0.4 * len(names)))


def _draw_heat_map(axes: Any, label: Label, names: list[str], rates: Any, par: float, what: str) -> None:
    """Columns are numbered like the rows, since names would not fit above them."""
    reach, rows = max(np.abs(rates - par).max(), 0.01), range(len(names))
    axes.imshow(rates, cmap="RdBu", vmin=par - reach, vmax=par + reach, aspect="auto")
    axes.set_xticks(rows, [str(row + 1) for row in rows])
    axes.set_yticks(rows, [fill(f"{row + 1}. {label(names[row])}", _NAME_WIDTH) for row in rows], fontsize=9)
    axes.set_xlabel("against a table of")
    axes.set_title(f"{what}; par is {par:.3g}", fontsize="medium")
    for (row, column), rate in np.ndenumerate(rates if len(names) <= 24 else np.empty((0, 0))):
        ink = "white" if abs(rate - par) > 0.6 * reach else "black"
        axes.text(
            column, row, f"{rate:z.{1 if par else 2}f}", ha="center", va="center", color=ink, fontsize=9
        )
