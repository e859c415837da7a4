"""Compiling a large kernel on another core. That takes a process, since numba holds a lock."""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from sevens_env._engine.pipeline import WATCHER
from sevens_env._engine.threads import usable_cores

_LONGEST_WAIT = 120  # seconds


class Ahead:
    """The other process calls `warm_up`, which leaves the kernel in the cache. If it fails, we compile."""

    def __init__(self, warm_up: Callable[[], None]) -> None:
        self._script = f"from {warm_up.__module__} import {warm_up.__name__} as run; run()"
        self._once = threading.Lock()
        self._helper: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        can_help = WATCHER.fills_the_cache and usable_cores() > 1 and not getattr(sys, "frozen", False)
        if can_help and self._once.acquire(blocking=False):
            with suppress(OSError):
                # -P keeps the working folder's modules out of it.
                command, silent = [sys.executable, "-P", "-c", self._script], subprocess.DEVNULL
                self._helper = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent)

    def wait(self) -> None:
        self._once.acquire(blocking=False)  # after this, it would be too late to start
        if helper := self._helper:
            with suppress(subprocess.TimeoutExpired):
                helper.wait(_LONGEST_WAIT)
            helper.kill()
            self._helper = None
