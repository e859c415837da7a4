"""Calls of a user's `ask`: several at once, plain or async, and none that outlives its caller unseen."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any

_STARTING = threading.Lock()


class Calls:
    """One batch of them. After an error or Ctrl-C, no more start, and those under way are waited for.

    A pool's own wait is not enough: Ctrl-C can come between a thread's start and the pool's note of it.
    """

    def __init__(self) -> None:
        self.is_stopping = False
        self._is_abandoned, self._under_way, self._changed = False, 0, threading.Condition()

    def map(self, work: Callable[[int], int], count: int, concurrency: int) -> list[int]:
        if concurrency == 1 or count == 1:
            return list(map(work, range(count)))
        pool = ThreadPoolExecutor(concurrency)
        try:
            results = [pool.submit(self._run, work, row) for row in range(count)]
            wait(results, return_when=FIRST_EXCEPTION)
        finally:
            self._stop(pool)
        return [each.result() for each in results]

    @contextmanager
    def still_wanted(self) -> Iterator[bool]:
        """False after a second Ctrl-C, when the turn may already have been asked again."""
        with self._changed:
            yield not self._is_abandoned

    def _run(self, work: Callable[[int], int], row: int) -> int:
        with self._changed:
            if self.is_stopping:
                return 0
            self._under_way += 1
        try:
            return work(row)
        except BaseException:
            self.is_stopping = True
            raise
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def _stop(self, pool: ThreadPoolExecutor) -> None:
        try:
            with self._changed:
                self.is_stopping = True
                self._changed.wait_for(lambda: not self._under_way)  # replies already paid for are kept
        finally:
            with self._changed:
                self.is_stopping = self._is_abandoned = True
            pool.shutdown(wait=False)


def resolved(answer: Any) -> Any:
    """Itself, or what awaiting it gives."""
    if not inspect.isawaitable(answer):
        return answer
    with _STARTING:
        loop = _started_loop(os.getpid())  # a forked process has none of its parent's threads
    future = asyncio.run_coroutine_threadsafe(_awaited(answer), loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


async def _awaited(answer: Awaitable[Any]) -> Any:
    return await answer


@cache
def _started_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for good, since an async client is tied to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="sevens-ask", daemon=True).start()
    return loop
