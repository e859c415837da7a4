"""Running GIL-free work on several threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(threads)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def slices(count: int, parts: int) -> list[slice]:
    edges = [count * part // parts for part in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]


def run_all(work: Callable[[Job], Outcome], jobs: list[Job]) -> list[Outcome]:
    """One thread for each job, the caller's included."""
    others = [_pool(len(jobs) - 1, os.getpid()).submit(work, job) for job in jobs[1:]]
    return [work(jobs[0]), *(future.result() for future in others)]


def in_order(work: Callable[[Job], Outcome], jobs: Iterable[Job], threads: int) -> Iterator[Outcome]:
    """`map`, with only a few jobs started ahead, so that memory stays flat and stopping is quick."""
    if threads == 1:
        yield from map(work, jobs)
        return
    started: deque[Future[Outcome]] = deque()
    try:
        for job in jobs:
            started.append(_pool(threads, os.getpid()).submit(work, job))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        for future in started:
            future.cancel()
