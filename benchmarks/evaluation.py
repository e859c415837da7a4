"""The evaluator's time and memory, on all cores."""

from collections.abc import Callable

import sevens_env
from benchmarks.timing import peak_megabytes, print_table, rates, timed

_PAIRS = (("heuristic", "random"), ("champion", "heuristic"))
_GAMES = 100_000
_SCRIPT = "import sevens_env; sevens_env.evaluate({!r}, {!r}, games={})"


def _games_of(agent: str, opponent: str) -> Callable[[], int]:
    return lambda: sevens_env.evaluate(agent, opponent, games=_GAMES)[0].games


def run() -> None:
    rows = []
    for pair, speed in zip(
        _PAIRS, rates([timed(_games_of(*pair)) for pair in _PAIRS], rounds=3), strict=True
    ):
        peaks = [f"{peak_megabytes(_SCRIPT.format(*pair, games)):.0f}" for games in (_GAMES, 20 * _GAMES)]
        rows.append([" against ".join(pair), f"{_GAMES / speed:.2f}", *peaks])
    print_table(
        "Evaluation", ["match", "seconds for 100,000 games", "peak MiB", "peak MiB at 2,000,000 games"], rows
    )
