"""Who is better, in one sentence; or how much more play it would take to tell."""

import math

from sevens_env._evaluation.results import Interval

# A gap of 2.8 standard errors is found four times in five; a 95% interval reaches out 1.96.
ERRORS_TO_SETTLE, _ERRORS_IN_A_MARGIN = 2.8, 1.96


def side_of(interval: Interval) -> int:
    """1 or -1 if the interval lies wholly above or below zero."""
    return (interval[0] > 0) - (interval[1] < 0)


def gap_to_settle(lead: float, interval: Interval) -> float:
    """The lead, unless it is so near zero that no amount of play would do."""
    return max(abs(lead), (interval[1] - interval[0]) / 8)


def amount(metric: str, value: float) -> str:
    scale, unit = {
        "win_rate": (100, "points of win rate"),
        "reward": (1, "in reward"),
        "nash_conv": (1, "in NashConv"),
    }.get(metric, (1, "rating points"))
    return f"{_rounded(scale * value, 3):,g} {unit}"


def lead_in_words(metric: str, lead: float, interval: Interval) -> str:
    scale = 100 if metric == "win_rate" else 1
    low, high = (f"{_rounded(scale * end, 3):,g}" for end in interval)
    return f"{amount(metric, lead)} [{low}, {high}]"


def verdict(
    names: tuple[str, str],
    metric: str,
    lead: float,
    interval: Interval,
    played: int,
    unit: str = "games",
    needed: float | None = None,
) -> str:
    """`lead` is the first name's. What is `needed` follows from the interval, unless it is given."""
    if side_of(interval) < 0:
        figures = lead_in_words(metric, -lead, (-interval[1], -interval[0]))
        return f"{names[0]} is worse than {names[1]}, by {figures}."
    if lead < 0:
        names, lead, interval = (names[1], names[0]), -lead, (-interval[1], -interval[0])
    (ahead, behind), figures = names, lead_in_words(metric, lead, interval)
    if side_of(interval):
        return f"{ahead} is better than {behind}, by {figures}."
    gap, error = gap_to_settle(lead, interval), (interval[1] - interval[0]) / 2 / _ERRORS_IN_A_MARGIN
    if needed is None:
        needed = played * (ERRORS_TO_SETTLE * error / gap) ** 2 if gap else math.inf
    outlook = ""
    if math.isfinite(needed):
        about = math.ceil(_rounded(max(needed, 1.5 * played), 2))
        outlook = f" About {about:,} {unit} would settle a gap of {amount(metric, gap)}."
    standing = f"{ahead} leads by {figures}" if lead else f"they are level, at {figures}"
    return f"Too few {unit.split()[0]} to tell {ahead} from {behind}: {standing}.{outlook}"


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:z.{digits}g}")
