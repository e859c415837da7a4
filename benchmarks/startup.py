"""Seconds from a new process to a first result."""

import os
import tempfile
import time
from statistics import median

from benchmarks.timing import in_new_process, print_table

_COMMAND = "from sevens_env._cli.main import main; assert main({!r}.split()) == 0"
_SCRIPTS = {
    "`import pettingzoo`": "import pettingzoo",
    "`import sevens_env`": "import sevens_env",
    "`sevens --help`": _COMMAND.format("--help"),
    "first `Tables.step`, from the cache": "import sevens_env; sevens_env.Tables(1).step([31])",
}
_FIRST_RUNS = {
    "`sevens evaluate`": "evaluate master --against heuristic --games 400",
    "`sevens advise`": "advise --hand 9H,QH,2C,3C,6C,9C,QD,KD,AD,2S,3S,4S --moves 7H,7C,7D,6H,7S,8H,5H",
}


def _seconds(script: str, env: dict[str, str] | None = None) -> float:
    started = time.perf_counter()
    in_new_process(script, env)
    return time.perf_counter() - started


def _first_and_second(command: str) -> list[float]:
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"NUMBA_CACHE_DIR": empty}
        return [_seconds(_COMMAND.format(command), env) for _ in range(2)]


def run() -> None:
    rounds = [[_seconds(script) for script in _SCRIPTS.values()] for _ in range(9)]
    times = dict(zip(_SCRIPTS, map(median, zip(*rounds, strict=True)), strict=True))
    peer = times["`import pettingzoo`"]
    rows = [[name, f"{seconds:.2f}", f"{seconds / peer:.2f}"] for name, seconds in times.items()]
    print_table("Start-up", ["new process", "seconds", "against PettingZoo's import"], rows)

    rows = []
    for name, command in _FIRST_RUNS.items():
        first, second = map(median, zip(*(_first_and_second(command) for _ in range(3)), strict=True))
        rows.append([name, f"{first:.1f}", f"{second:.1f}", f"{first / second:.1f}"])
    print_table("First runs", ["nothing compiled", "seconds", "second run", "ratio"], rows)
