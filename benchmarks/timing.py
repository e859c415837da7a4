"""Interleaved timing, so that a noisy machine slows every contestant alike."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import TypeVar

# Does a little work, and returns the steps taken and the seconds that count.
Work = Callable[[], tuple[int, float]]
Done = TypeVar("Done")


def timed(steps: Callable[[], Done]) -> Callable[[], tuple[Done, float]]:
    def work() -> tuple[Done, float]:
        started = time.perf_counter()
        return steps(), time.perf_counter() - started

    return work


def rates(contestants: Sequence[Work], rounds: int = 9, seconds: float = 0.4) -> list[float]:
    """Each one's median steps a second. A first, untimed call leaves compilation out."""
    for work in contestants:
        work()
    samples: list[list[float]] = [[] for _ in contestants]
    for _ in range(rounds):
        for work, sample in zip(contestants, samples, strict=True):
            steps, spent = 0, 0.0
            while spent < seconds:
                more, took = work()
                steps, spent = steps + more, spent + took
            sample.append(steps / spent)
    return [median(sample) for sample in samples]


def in_new_process(script: str, env: dict[str, str] | None = None) -> str:
    return subprocess.run(
        [sys.executable, "-c", script], env=env, check=True, capture_output=True, text=True
    ).stdout


def peak_megabytes(script: str) -> float:
    """A new process's peak resident memory, on Linux."""
    report = "\nprint(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    return int(in_new_process(script + report).split()[-1]) / 1024


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n{table(headings, rows)}", flush=True)


def print_races(title: str, unit: str, races: Iterable[tuple[str, Work, str, Work]]) -> None:
    rows = []
    for name, ours, peer_name, peer in races:
        our_rate, peer_rate = rates([ours, peer], rounds=15, seconds=0.15)
        rows.append([name, f"{our_rate:,.0f}", peer_name, f"{peer_rate:,.0f}", f"{our_rate / peer_rate:.3g}"])
    print_table(title, ["ours", unit, "beside", unit, "ratio"], rows)
