"""One step of a batch of tables, made so that Ctrl-C at any moment leaves it whole or able to be finished."""

from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.encodings import Encoding
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied
from sevens_env._engine.threads import run_all, slices


class Position(NamedTuple):
    """A step changes `tables` and `legal` in place. The others are handed out, and never change."""

    tables: Array
    legal: Array
    final_scores: Array
    final_places: Array
    seats: Array
    observations: Array
    masks: Bytes

    @classmethod
    def at(cls, tables: Array, players: int, encoding: Encoding) -> "Position":
        rows = np.arange(len(tables))
        scores, places = np.zeros((2, len(tables), players), np.int32)
        legal, seats = batch.legal_actions(tables, rows), tables["seat"].astype(np.int64)
        return cls(tables, legal, scores, places, seats, *batch.observe(tables, rows, encoding))

    def copy(self) -> "Position":
        return self._replace(tables=copied(self.tables), legal=self.legal.copy())


class Step:
    """Nothing moves until `finished`, which may be called again and again."""

    def __init__(
        self, now: Position, actions: Array, encoding: Encoding, skip_forced: bool, threads: int
    ) -> None:
        count, by_seat = len(actions), now.final_scores.shape
        self.rewards, self.done = np.empty(by_seat), np.empty(count, np.bool_)
        scores, places = np.empty(by_seat, np.int32), np.empty(by_seat, np.int32)
        views = batch.blank_views(count, encoding)
        self._next = Position(now.tables, now.legal, scores, places, np.empty(count, np.int64), *views)
        self._encoding, self._skip_forced = encoding, skip_forced
        arrays = (actions, self.rewards, self.done, *self._next)
        parts = (
            [arrays]
            if threads == 1
            else [[array[rows] for array in arrays] for rows in slices(count, threads)]
        )
        self._jobs = [(Lock(), np.zeros(1, np.bool_), part) for part in parts]

    def finished(self) -> Position:
        if len(self._jobs) == 1:
            self._run(self._jobs[0])
        else:
            run_all(self._run, self._jobs)
        if self._encoding.derive is None:
            return self._next
        return self._next._replace(observations=batch.derived(self._next.observations, self._encoding))

    def _run(self, job: tuple[Lock, Array, Sequence[Array]]) -> None:
        running, is_done, arrays = job
        with running:
            kernels.step_tables(*arrays, self._skip_forced, is_done)
