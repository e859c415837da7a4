"""The engine's rate and memory, from one table to 100,000."""

from benchmarks.stepping import tables_step
from benchmarks.timing import peak_megabytes, print_table, rates

_COUNTS = (1, 64, 1024, 4096, 40_960, 100_000)
_USUAL = _COUNTS.index(4096)
_PLAY = (
    "import sevens_env\nt = sevens_env.Tables({}, seed=0)\nfor _ in range(9): t.step(t.masks.argmax(axis=1))"
)


def run() -> None:
    speeds = rates([tables_step(count) for count in _COUNTS], rounds=7, seconds=0.25)
    rows = [
        [
            f"{count:,}",
            f"{speed:,.0f}",
            f"{speeds[_USUAL] / speed:.3g}",
            f"{peak_megabytes(_PLAY.format(count)):.0f}",
        ]
        for count, speed in zip(_COUNTS, speeds, strict=True)
    ]
    print_table("Batch size", ["tables", "steps/s", "cost a table, against 4,096", "process peak, MiB"], rows)
