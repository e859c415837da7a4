"""Running GIL-free work on several threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import pairwise
from queue import SimpleQueue
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(threads)


@cache
def _helper(_number: int, _process: int) -> "SimpleQueue[Callable[[], object]]":
    def serve() -> None:
        while True:
            with suppress(Exception):  # whoever asked makes the same call, and meets the same error
                requests.get()()

    requests: SimpleQueue[Callable[[], object]] = SimpleQueue()
    threading.Thread(target=serve, daemon=True).start()
    return requests


def ask_for_help(helpers: int, work: Callable[..., object], *arguments: object) -> None:
    """Have other threads make a call, if they are free. Nothing comes back, so it costs less than a pool."""
    for number in range(helpers):
        if (requests := _helper(number, os.getpid())).empty():
            requests.put(partial(work, *arguments))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def slices(count: int, parts: int) -> list[slice]:
    edges = [count * part // parts for part in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]


class _Abandoned(BaseException):
    """Ends a job whose outcome nobody waits for."""


_worker = threading.local()


def stop_if_abandoned() -> None:
    """Long work calls this now and then, since Ctrl-C reaches only the main thread."""
    if getattr(_worker, "abandoned", None):
        raise _Abandoned


@contextmanager
def in_order(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], threads: int
) -> Iterator[Iterator[Outcome]]:
    """`map`, with only a few jobs started ahead, so that memory stays flat. Leaving the block stops them."""
    abandoned: list[bool] = []

    def run(job: Job) -> Outcome:
        _worker.abandoned = abandoned
        stop_if_abandoned()
        return work(job)

    def outcomes() -> Iterator[Outcome]:
        started: deque[Future[Outcome]] = deque()
        for job in jobs:
            started.append(_pool(threads, os.getpid()).submit(run, job))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    try:
        yield map(work, jobs) if threads == 1 else outcomes()
    finally:
        abandoned.append(True)
