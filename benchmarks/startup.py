"""Seconds from a new process to a first result."""

import os
import tempfile
import time
from statistics import median

from benchmarks.timing import in_new_process, print_table

_FIRST_STEP = "import sevens_env; sevens_env.Tables(1).step([31])"
_SCRIPTS = {
    "`import pettingzoo`": "import pettingzoo",
    "`import sevens_env`": "import sevens_env",
    "`sevens --help`": "from sevens_env._cli.main import main; main(['--help'])",
    "first `Tables.step`, from the cache": _FIRST_STEP,
}


def _seconds(script: str, env: dict[str, str] | None = None) -> float:
    started = time.perf_counter()
    in_new_process(script, env)
    return time.perf_counter() - started


def run() -> None:
    rounds = [[_seconds(script) for script in _SCRIPTS.values()] for _ in range(9)]
    times = dict(zip(_SCRIPTS, map(median, zip(*rounds, strict=True)), strict=True))
    with tempfile.TemporaryDirectory() as empty:
        times["first `Tables.step`, compiling"] = _seconds(
            _FIRST_STEP, os.environ | {"NUMBA_CACHE_DIR": empty}
        )
    peer = times["`import pettingzoo`"]
    rows = [[name, f"{seconds:.2f}", f"{seconds / peer:.2f}"] for name, seconds in times.items()]
    print_table("Start-up", ["new process", "seconds", "against PettingZoo's import"], rows)
