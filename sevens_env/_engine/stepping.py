"""One step of a batch of tables, made so that Ctrl-C at any moment leaves it whole or able to be finished."""

from typing import NamedTuple

import numpy as np

from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied
from sevens_env._engine.threads import ask_for_help
from sevens_env._game.observations.encodings import Encoding
from sevens_env._util.arrays import Array, Bytes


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
        self.rewards, self.done = np.zeros(by_seat), np.empty(count, np.bool_)
        scores, places = np.zeros(by_seat, np.int32), np.zeros(by_seat, np.int32)
        views = batch.blank_views(count, encoding)
        self._next = Position(now.tables, now.legal, scores, places, np.empty(count, np.int64), *views)
        self._encoding, self._helpers = encoding, min(threads - 1, count // kernels.PORTION)
        self._arguments = (
            actions,
            self.rewards,
            self.done,
            *self._next,
            encoding.plan,
            skip_forced,
            np.zeros(16, np.int64),
        )

    def finished(self) -> Position:
        if self._helpers:
            ask_for_help(self._helpers, kernels.step_tables, *self._arguments, False)
        kernels.step_tables(*self._arguments, True)
        if self._encoding.derive is None:
            return self._next
        return self._next._replace(observations=batch.derived(self._next.observations, self._encoding))
