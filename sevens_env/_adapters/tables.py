"""`Tables`: many matches, stepped together."""

from typing import Any, Unpack

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.locks import Lock
from sevens_env._base.values import true_or_false, whole_number
from sevens_env._core.chance import stream
from sevens_env._core.encodings import ObservationName, encoding_named
from sevens_env._core.rules import RuleFields, Rules, RulesLike, resolve_rules
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied, python_table
from sevens_env._engine.stepping import Position, Step


class Tables:
    """A batch of tables on the compiled engine. No array that it hands out is ever changed.

    Args:
        count: The number of tables.
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        seed: Fixes every deal; fresh if None. A table's games depend on the seed and its own index alone.
        skip_forced: A step also plays on to the next real choice.
        threads: Threads that share each step.
        observation: "compact", "history" or "features".
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
    """

    def __init__(
        self,
        count: int,
        rules: RulesLike = None,
        seed: int | None = None,
        *,
        skip_forced: bool = False,
        threads: int = 1,
        observation: ObservationName = "compact",
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        self._set_up(resolve_rules(rules, rule_fields), skip_forced, threads, observation)
        numbers = np.arange(whole_number("the number of tables", count, 1, batch.MAX_TABLES))
        self._begin(batch.deal_tables(self._rules, stream(seed), numbers))

    def _set_up(self, rules: Rules, skip_forced: bool, threads: int, observation: str) -> None:
        self._rules, self._encoding = rules, encoding_named(observation, rules)
        self._skip_forced = true_or_false("skip_forced", skip_forced)
        self._threads = whole_number("threads", threads, 1, batch.MAX_THREADS)
        self._lock = Lock()

    def _begin(self, tables: Array) -> None:
        if self._skip_forced:
            kernels.skip_openings(tables, np.zeros((len(tables), self._rules.players)))
        self._latest: Position | Step = Position.at(tables, self._rules.players, self._encoding)

    @property
    def _now(self) -> Position:
        """A step that Ctrl-C cut short is finished here, so that nothing stale is ever seen."""
        if isinstance(latest := self._latest, Position):
            return latest
        with self._lock:
            if isinstance(self._latest, Step):
                self._latest = self._latest.finished()
            return self._latest

    def __len__(self) -> int:
        return len(self._now.seats)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"_latest": self._now.copy(), "_lock": Lock()}

    @property
    def rules(self) -> Rules:
        """The variant that every table plays."""
        return self._rules

    @property
    def seats(self) -> Array:
        """The seat to move at each table, int64 [table]."""
        return self._now.seats

    @property
    def observations(self) -> Array:
        """Each mover's observation, [table, width]."""
        return self._now.observations

    @property
    def masks(self) -> Bytes:
        """Each mover's legal actions, int8 [table, 53]."""
        return self._now.masks

    @property
    def final_scores(self) -> Array:
        """[table, seat]: the totals of the matches that the last step finished, and zero elsewhere."""
        return self._now.final_scores

    @property
    def final_places(self) -> Array:
        """[table, seat]: the places in the matches that the last step finished, and zero elsewhere."""
        return self._now.final_places

    @property
    def states(self) -> Bytes:
        """[table, 318]: each full state, hidden cards included, as `env.state()` gives it."""
        with self._lock:
            return batch.states(self._now.tables, np.zeros(len(self), np.int64))

    def reset(self, seed: int | None = None, decks: Any = None, dealers: Any = None) -> None:
        """Start a new match at every table.

        Args:
            seed: Fixes the deals; if None, each table goes on with its own stream.
            decks: The first rounds' decks: one for each table, or one for all.
            dealers: The first dealers, in the same way.
        """
        with self._lock:
            rows = np.arange(len(self))
            if seed is None:
                tables = copied(self._now.tables)
                kernels.start_matches(tables, rows)
            else:
                tables = batch.deal_tables(self._rules, stream(seed), rows)
            batch.fix_deals(tables, decks, dealers)
            self._begin(tables)

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Take one turn at each table, and deal finished tables anew.

        Args:
            actions: An integer for each table.

        Returns:
            `rewards[table, seat]` and `done[table]`.

        Raises:
            IllegalMoveError: It names the first table with an illegal action. No table has moved.
        """
        with self._lock:
            now = self._now
            self._latest = step = Step(
                now, self._checked_actions(now, actions), self._encoding, self._skip_forced, self._threads
            )
            self._latest = step.finished()
            return step.rewards, step.done

    def _checked_actions(self, now: Position, actions: Any) -> Array:
        moves = batch.checked_actions(actions, len(now.legal))
        if (row := kernels.first_refused(now.legal, moves)) >= 0:
            raise batch.refusal(python_table(now.tables, row, self._rules), row, moves[row])
        return moves
