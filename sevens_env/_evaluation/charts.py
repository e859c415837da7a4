"""Pictures of results. Figures are built without pyplot, so that no display is needed."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from sevens_env._evaluation.results import Result

_DPI = 120


class Point(NamedTuple):
    at: float | str
    win_rate: float
    interval: Sequence[float]


def plain(name: str) -> str:
    """A name as text: matplotlib reads dollars as mathematics."""
    short = name if len(name) <= 36 else f"...{name[-33:]}"
    return "".join(char if char.isprintable() else "?" for char in short).replace("$", r"\$")


def png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure.savefig(picture, format="png", dpi=_DPI)
    return picture.getvalue()


def strength_curves(curves: dict[str, list[Point]], par: float) -> bytes:
    """A panel for each opponent, since a shared axis would hide gains of a fraction of a point."""
    columns = min(len(curves), 3)
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(4.2 * columns, 3.2 * rows), layout="constrained")
    for index, (opponent, points) in enumerate(curves.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        _draw_curve(axes, points)
        axes.set_title(f"against {plain(opponent)}", fontsize=11)
        low, high = axes.get_ylim()
        if low - (high - low) < par < high + (high - low):
            axes.axhline(par, color="gray", linestyle="--", linewidth=1, label="par")
            axes.legend(loc="lower right")
    return png(figure)


def _draw_curve(axes: Any, points: list[Point]) -> None:
    rates = [point.win_rate for point in points]
    lows, highs = ([point.interval[side] for point in points] for side in (0, 1))
    if isinstance(points[0].at, str):
        errors = [[rate - low for rate, low in zip(rates, lows, strict=True)]]
        errors.append([high - rate for rate, high in zip(rates, highs, strict=True)])
        axes.errorbar(range(len(points)), rates, errors, fmt="o", capsize=4)
        axes.set_xticks(range(len(points)), [plain(str(point.at)) for point in points], rotation=20, ha="right")
        axes.set_xlim(-0.5, len(points) - 0.5)
    else:
        steps = [point.at for point in points]
        axes.plot(steps, rates, marker="o", markersize=3)
        axes.fill_between(steps, lows, highs, alpha=0.25)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlabel("decisions learned from")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("win rate, with 95% interval")
    axes.grid(alpha=0.25)


def result_curves(results: Sequence[Result]) -> bytes:
    """Strength over training for one run's checkpoints, and side by side for any other agents."""
    steps = {result.agent: result.steps for result in results}
    is_history = None not in steps.values() and len(set(steps.values())) == len(steps)
    curves: dict[str, list[Point]] = {}
    for result in sorted(results, key=lambda result: (result.steps or 0) * is_history):
        at = result.steps or 0 if is_history else result.agent
        curves.setdefault(result.opponent, []).append(Point(at, result.win_rate, result.win_rate_interval))
    return strength_curves(curves, results[0].win_rate_par)
