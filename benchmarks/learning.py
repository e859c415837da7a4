"""Time to a competent agent beside a one-file PPO, and where training's time and memory go."""

import cProfile
import pstats
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import torch

import sevens_env
from benchmarks.timing import peak_megabytes, print_table
from examples import tables_ppo
from sevens_env.training import train

_SEEDS, _STRONG, _METHODS = range(3), 0.5, ("critic", "playouts")


def _win_rate(agent: Any, games: int = 8000, **options: Any) -> float:
    return sevens_env.evaluate(agent, "random", games=games, threads=1, **options)[0].win_rate


def _is_strong(agent: Any) -> bool:
    """By its likeliest moves. A short look first spares most of the long ones."""
    looks = ((2000, _STRONG - 0.03), (40_000, _STRONG))
    return all(_win_rate(agent, games, deterministic=True) >= least for games, least in looks)


def _ours(config: str, seed: int, folder: Path, is_reached: Callable[[Path], bool], **settings: Any) -> float:
    """On one thread, set-up and a save after each update included, but not the checks."""
    started, checking, reached = time.perf_counter(), 0.0, False

    def goes_on(_: object) -> bool:
        nonlocal checking, reached
        paused = time.perf_counter()
        reached = is_reached(folder)
        checking += time.perf_counter() - paused
        return not reached

    train(config, out=folder, seed=seed, threads=1, save_every_seconds=0, callback=goes_on, **settings)
    return time.perf_counter() - started - checking if reached else float("inf")


def _one_file(seed: int) -> float:
    spent, started = 0.0, time.perf_counter()
    for agent in tables_ppo.updates(4_000_000, seed):
        spent += time.perf_counter() - started
        if _is_strong(agent):
            return spent
        started = time.perf_counter()
    return float("inf")


def _suits_race(folder: Path) -> None:
    times = [
        (
            *(
                _ours("suits", seed, folder / f"{method}{seed}", _is_strong, method=method)
                for method in _METHODS
            ),
            _one_file(seed),
        )
        for seed in _SEEDS
    ]
    *ours, peer = map(median, zip(*times, strict=True))
    rows = [
        [f"`{method}`", f"{each:.1f}", f"{peer:.1f}", f"{peer / each:.2g}"]
        for method, each in zip(_METHODS, ours, strict=True)
    ]
    headings = ["method", "`sevens train suits`", "`tables_ppo.py`", "ratio"]
    print_table(f"Seconds to {_STRONG:.0%} wins against random", headings, rows)


def _breakdown(folder: Path, steps: int = 2_000_000) -> None:
    with cProfile.Profile() as profile:
        train(out=folder, steps=steps, threads=1, evaluations=1, evaluation_games=4)
    calls = pstats.Stats(profile).stats.items()  # type: ignore[attr-defined]

    def seconds(file: str, *names: str) -> float:
        return sum(times[3] for (path, _, name), times in calls if path.endswith(file) and name in names)

    total, learning = seconds("_learner.py", "update"), seconds("_learner.py", "learn")
    inference = seconds("compiled_moves.py", "scores") + seconds("compiled_reading.py", "scores")
    inference += seconds("slots.py", "pick")
    engine = seconds("kernels.py", "observe", "take_turns", "draw_chances", "start_matches")
    engine += seconds("rollout.py", "_queue_movers")
    shares = [
        f"{part / total:.0%}" for part in (engine, inference, learning, total - engine - inference - learning)
    ]
    script = "from sevens_env.training import train; train(out='{0}/{1}', steps={1})"
    peaks = [f"{peak_megabytes(script.format(folder, count)):.0f}" for count in (steps // 4, 5 * steps // 2)]
    headings = [
        "decisions/s",
        "engine",
        "inference",
        "learning",
        "other",
        "peak MiB, 0.5M steps",
        "peak MiB, 5M steps",
    ]
    print_table("Training, on one thread", headings, [[f"{steps / total:,.0f}", *shares, *peaks]])


def run() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train(out=folder / "warm-up", steps=64, evaluation_games=4)
        train("suits", out=folder / "warm-up-suits", steps=64, evaluation_games=4)
        _suits_race(folder)
        _breakdown(folder / "profiled")
