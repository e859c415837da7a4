"""`Tables`: many matches, stepped together."""

from typing import Any

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.values import true_or_false, whole_number
from sevens_env._core.chance import stream
from sevens_env._core.observation import STATE_SIZE
from sevens_env._core.rules import Rules, RulesLike, resolve_rules
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import python_table, take
from sevens_env._engine.threads import run_all, slices


class Tables:
    """A batch of tables on the compiled engine. No array that it hands out is ever changed.

    `seats`, `observations` and `masks` have one row a table, for the seat to move. `final_scores` and
    `final_places` are [table, seat], for the matches that the last step finished, and zero elsewhere.
    """

    seats: Array
    observations: Bytes
    masks: Bytes
    final_scores: Array
    final_places: Array

    def __init__(
        self,
        count: int,
        rules: RulesLike = None,
        seed: int | None = None,
        *,
        skip_forced: bool = False,
        threads: int = 1,
        **rule_fields: Any,
    ) -> None:
        self._rules = resolve_rules(rules, rule_fields)
        self._count = whole_number("the number of tables", count, 1, batch.MAX_TABLES)
        self._skip_forced = true_or_false("skip_forced", skip_forced)
        self._slices = slices(self._count, whole_number("threads", threads, 1, batch.MAX_THREADS))
        self._begin(batch.deal_tables(self._rules, stream(seed), np.arange(self._count)))

    def __len__(self) -> int:
        return self._count

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def states(self) -> Bytes:
        """Each table's full state, hidden cards included, as the AEC environment's `state()` gives it."""
        states = np.zeros((self._count, STATE_SIZE), np.int8)
        kernels.observe_states(self._tables, states)
        return states

    def reset(self, seed: int | None = None, decks: Any = None, dealers: Any = None) -> None:
        """Start a new match at every table; `decks` and `dealers` fix the first rounds."""
        rows = np.arange(self._count)
        if seed is None:
            tables = take(self._tables, rows)
            kernels.start_matches(tables, rows)
        else:
            tables = batch.deal_tables(self._rules, stream(seed), rows)
        batch.fix_deals(tables, decks, dealers)
        self._begin(tables)

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Take one turn at each table; return rewards[table, seat] and done[table].

        A finished table is dealt anew. After an illegal action no table has moved.
        """
        moves = batch.checked_actions(actions, self._count)
        if (row := kernels.first_refused(self._legal, moves)) >= 0:
            raise batch.refusal(python_table(self._tables, row, self._rules), row, moves[row])
        by_seat = (self._count, self._rules.players)
        rewards, results = np.empty(by_seat), np.empty((2, *by_seat), np.int32)
        done, seats = np.empty(self._count, np.bool_), np.empty(self._count, np.int64)
        views = batch.blank_views(self._count)
        arrays = (self._tables, self._legal, moves, rewards, done, *results, seats, *views)
        jobs = [[array[rows] for array in arrays] for rows in self._slices]
        run_all(lambda job: kernels.step_tables(*job, self._skip_forced), jobs)
        self.seats = seats
        self.final_scores, self.final_places = results
        self.observations, self.masks = views
        return rewards, done

    def _begin(self, tables: Array) -> None:
        by_seat, rows = (self._count, self._rules.players), np.arange(self._count)
        if self._skip_forced:
            kernels.skip_openings(tables, np.zeros(by_seat))
        self._tables, self._legal = tables, batch.legal_actions(tables, rows)
        self.seats = tables["seat"].astype(np.int64)
        self.observations, self.masks = batch.observe(tables, rows)
        self.final_scores, self.final_places = np.zeros((2, *by_seat), np.int32)
