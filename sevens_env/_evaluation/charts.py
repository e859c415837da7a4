"""Pictures of results. Figures are built without pyplot, so that no display is needed."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from sevens_env._base.text import printable
from sevens_env._core.rules import describe_rules
from sevens_env._evaluation.results import Comparison, Rating, Result

_DPI = 120


class Point(NamedTuple):
    at: float | str
    value: float
    interval: Sequence[float]
    par: float
    line: str = ""  # which of a panel's curves it lies on


def plain(name: str) -> str:
    """A name as text: matplotlib reads dollars as mathematics."""
    short = name if len(name) <= 36 else f"...{name[-33:]}"
    return printable(short).replace("$", r"\$")


def png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(picture, format="png", dpi=_DPI)
    return picture.getvalue()


def strength_curves(curves: dict[str, list[Point]], nash_conv: Sequence[Point] = ()) -> bytes:
    """A panel for each opponent, since a shared axis would hide gains of a fraction of a point."""
    panels = len(curves) + bool(nash_conv)
    columns = min(panels, 3)
    rows = -(-panels // columns)
    figure = Figure(figsize=(4.2 * columns, 3.2 * rows) if panels > 1 else (6, 4), layout="constrained")
    if nash_conv:
        axes = figure.add_subplot(
            rows, columns, 1, title="exploitability (lower is better)", ylabel="exact NashConv"
        )
        _draw_curves(axes, nash_conv)
        axes.title.set_fontsize(11)
        axes.set_yscale("log" if min(point.value for point in nash_conv) > 0 else "linear")
    for index, (opponent, points) in enumerate(curves.items(), 1 + bool(nash_conv)):
        axes = figure.add_subplot(rows, columns, index, ylabel="win rate, with 95% interval")
        _draw_curves(axes, points)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_title(f"against {plain(opponent)}", fontsize=11)
        (low, high), par = axes.get_ylim(), points[0].par
        if low - (high - low) < par < high + (high - low):
            axes.axhline(par, color="gray", linestyle="--", linewidth=1, label="par")
        if handles := [line for line in axes.get_lines() if line.get_gid() or line.get_label() == "par"]:
            axes.legend(handles, [line.get_gid() or "par" for line in handles], fontsize=8)
    return png(figure)


def _draw_curves(axes: Any, points: Sequence[Point]) -> None:
    for line in dict.fromkeys(point.line for point in points):
        _draw_curve(axes, [point for point in points if point.line == line])


def _draw_curve(axes: Any, points: list[Point]) -> None:
    rates = [point.value for point in points]
    lows, highs = ([point.interval[side] for point in points] for side in (0, 1))
    if isinstance(points[0].at, str):
        errors = [[rate - low for rate, low in zip(rates, lows, strict=True)]]
        errors.append([high - rate for rate, high in zip(rates, highs, strict=True)])
        axes.errorbar(range(len(points)), rates, errors, fmt="o", capsize=4)
        axes.set_xticks(
            range(len(points)), [plain(str(point.at)) for point in points], rotation=20, ha="right"
        )
        axes.set_xlim(-0.5, len(points) - 0.5)
    else:
        steps = [point.at for point in points]
        axes.plot(steps, rates, marker="o", markersize=3, gid=plain(points[0].line))
        axes.fill_between(steps, lows, highs, alpha=0.25)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlabel("decisions learned from")
    axes.grid(alpha=0.25)


def result_curves(results: Sequence[Result]) -> bytes:
    """A line for each run's checkpoints; any other agents stand side by side."""
    runs = {result.agent: str(Path(result.agent).parent.parent) for result in results}
    is_history = all(result.steps is not None for result in results)
    rules_differ, runs_differ = len({result.rules for result in results}) > 1, len(set(runs.values())) > 1
    curves: dict[str, list[Point]] = {}
    for result in sorted(results, key=lambda result: (result.steps or 0) * is_history):
        at = result.steps or 0 if is_history else result.agent
        table = result.opponent + (f" ({describe_rules(result.rules)})" if rules_differ else "")
        line = runs[result.agent] if is_history and runs_differ else ""
        curves.setdefault(table, []).append(
            Point(at, result.win_rate, result.win_rate_interval, result.win_rate_par, line)
        )
    return strength_curves(curves)


def group_curves(report: Comparison) -> bytes:
    """Bands across seeds. A group without checkpoints is level; if none has any, all stand side by side."""
    first, steps = report.groups[0].runs[0], [at.steps for group in report.groups for at in group.curve]
    points, exact = [], []
    for group in report.groups:
        level: list[tuple[Any, Any]] = (
            [(min(steps), group), (max(steps), group)] if steps else [(group.name, group)]
        )
        for at, found in [(each.steps, each) for each in group.curve] or level:
            line = f"{group.name} ({len(group.runs)} run{'s' * (len(group.runs) > 1)})" if steps else ""
            points.append(Point(at, found.win_rate, found.win_rate_interval, first.win_rate_par, line))
            if found.nash_conv is not None and found.nash_conv_range is not None:
                exact.append(Point(at, found.nash_conv, found.nash_conv_range, 0, line))
    return strength_curves({first.opponent: points}, exact)


def heat_map(results: Sequence[Result]) -> bytes:
    """A tournament's win rates, coloured by their distance from par."""
    names = [plain(name) for name in dict.fromkeys(result.agent for result in results)]
    rates = 100 * np.reshape([result.win_rate for result in results], (len(names), len(names)))
    par = 100 * results[0].win_rate_par
    side = min(3 + 0.6 * len(names), 20)
    figure = Figure(figsize=(side + 1.5, side), layout="constrained")
    axes = figure.add_subplot(xlabel="a table of", ylabel="one seat of")
    reach = max(np.abs(rates - par).max(), 0.01)
    shading = axes.imshow(rates, cmap="RdBu", vmin=par - reach, vmax=par + reach)
    axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), names)
    for (row, column), rate in np.ndenumerate(rates if len(names) <= 24 else np.empty((0, 0))):
        ink = "white" if abs(rate - par) > 0.6 * reach else "black"
        axes.text(column, row, f"{rate:.1f}", ha="center", va="center", color=ink)
    figure.colorbar(shading, label=f"win rate in % (par {par:.1f})", shrink=0.8)
    return png(figure)


def rating_chart(ratings: Sequence[Rating]) -> bytes:
    figure = Figure(figsize=(6, 1.2 + 0.4 * len(ratings)), layout="constrained")
    axes = figure.add_subplot(xlabel="rating, with 95% interval", ylim=(len(ratings) - 0.5, -0.5))
    margins = [each.rating_interval[1] - each.rating for each in ratings]
    axes.errorbar(
        [each.rating for each in ratings], range(len(ratings)), xerr=margins, fmt="o", capsize=4, ms=4
    )
    axes.set_yticks(range(len(ratings)), [plain(each.agent) for each in ratings])
    axes.grid(alpha=0.25)
    return png(figure)
