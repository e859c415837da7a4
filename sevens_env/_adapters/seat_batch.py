"""One learner's seat at each of many tables: what both vector environments are made of."""

from typing import Any

import numpy as np

from sevens_env._adapters.referee import NOT_RESET, Referee, fixed_deal
from sevens_env._adapters.seating import Opponents, Seating
from sevens_env._agents.playing import play_on
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._base.values import whole_number
from sevens_env._core.cards import PASS
from sevens_env._core.chance import stream
from sevens_env._core.game import Game
from sevens_env._core.rules import MAX_PLAYERS, RulesLike, resolve_rules
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import blank_tables, put, python_table, take


class SeatBatch:
    def __init__(
        self,
        count: int,
        rules: RulesLike = None,
        opponents: Opponents = None,
        *,
        opponent_pool: Opponents = None,
        seat: int | None = None,
        deterministic: bool = False,
        on_illegal: str = "penalize",
        illegal_penalty: float = 1.0,
        **rule_fields: Any,
    ) -> None:
        self.rules = resolve_rules(rules, rule_fields)
        self.count = whole_number("num_envs", count, 1, batch.MAX_TABLES)
        self._referee = Referee(on_illegal, illegal_penalty)
        self._seating = Seating(self.rules.players, opponents, opponent_pool, seat, deterministic)
        self._rows = np.arange(self.count)
        self._tables = batch.deal_tables(self.rules, stream(None), self._rows)
        self._seats = np.zeros(self.count, np.int64)
        self._lineups = np.zeros((self.count, MAX_PLAYERS), np.int64)
        self._owed = np.zeros((self.count, MAX_PLAYERS))
        # A match in which the learner has no choice is played at once, and its first turn shown for one step.
        self._first_turns = blank_tables(self.count, self.rules)
        self._is_choiceless = np.zeros(self.count, np.bool_)
        self._is_ready = False

    def reset(self, seed: int | list[int | None] | None, options: dict[str, Any] | None) -> None:
        tables = take(self._tables, self._rows)
        if isinstance(seed, list | tuple):
            if len(seed) != self.count:
                raise SevensError(f"a list of seeds needs one for each of the {self.count} environments")
            for row, own_seed in enumerate(seed):
                if own_seed is not None:
                    kernels.seed_tables(tables[row : row + 1], stream(own_seed), self._rows)
        elif seed is not None:
            kernels.seed_tables(tables, stream(seed), self._rows)
        kernels.start_matches(tables, self._rows)
        batch.fix_deals(tables, *fixed_deal(options))
        self._tables = tables
        self._take_seats(self._rows)

    def restart(self, rows: Array) -> None:
        if len(rows):
            kernels.start_matches(self._tables, rows)
            self._take_seats(rows)

    def step(self, actions: Any, rows: Array) -> tuple[Array, Array]:
        """Play the actions at `rows` alone; return every table's reward, and whether it just ended."""
        self._check_ready()
        moves = batch.checked_actions(actions, self.count)[rows]
        penalties = self._replace_illegal(moves, rows)
        playing = ~self._is_choiceless[rows]
        self._is_choiceless[rows] = False
        kernels.take_turns(self._tables, rows[playing], moves[playing], self._owed)
        self._play_on(rows[playing])
        rewards, ended = np.zeros(self.count), np.zeros(self.count, np.bool_)
        rewards[rows] = self._owed[rows, self._seats[rows]] - penalties
        ended[rows] = self._tables["over"][rows]
        self._owed[rows] = 0
        return rewards, ended

    def observe(self, rows: Array | None = None) -> tuple[Bytes, Bytes]:
        """Fresh arrays. A finished table has only the pass, so that no mask is empty."""
        self._check_ready()
        rows = self._rows if rows is None else rows
        observations, masks = batch.observe(self._tables, rows, self._seats[rows])
        masks[:, PASS] |= self._tables["over"][rows]
        if (waiting := self._is_choiceless[rows]).any():
            observations[waiting], masks[waiting] = batch.observe(self._first_turns, rows[waiting])
        return observations, masks

    def masks(self) -> Array:
        return self.observe()[1].view(np.bool_)

    def results(self, rows: Array) -> tuple[Array, Array]:
        """The learner's scores and places."""
        tables, at_seats = take(self._tables, rows), (np.arange(len(rows)), self._seats[rows])
        places, _ = batch.standings(tables, self.rules.players)
        return tables["totals"][at_seats].astype(np.int64), places[at_seats]

    def view(self, row: int) -> tuple[Game, int]:
        """A table as it is shown, and the learner's seat."""
        self._check_ready()
        tables = self._first_turns if self._is_choiceless[row] else self._tables
        return Game._at(self.rules, python_table(tables, row, self.rules)), int(self._seats[row])

    def _check_ready(self) -> None:
        if not self._is_ready:
            raise SevensError(NOT_RESET)

    def _take_seats(self, rows: Array) -> None:
        chances = batch.draw_seat_chances(self._tables, rows, self.rules.players)
        self._seats[rows], self._lineups[rows] = self._seating.draw(chances)
        self._owed[rows] = 0
        self._play_on(rows, waiting_seats=self._seats)
        put(self._first_turns, rows, take(self._tables, rows))
        self._play_on(rows)
        self._is_choiceless[rows] = self._tables["over"][rows]

    def _play_on(self, rows: Array, waiting_seats: Array | None = None) -> None:
        self._is_ready = False  # an opponent that fails leaves the tables between turns
        play_on(
            self._tables, rows, self._owed, self._seating.agents, self._lineups, waiting_seats=waiting_seats
        )
        self._is_ready = True

    def _replace_illegal(self, moves: Array, rows: Array) -> Array:
        legal, waiting = batch.legal_actions(self._tables, rows), self._is_choiceless[rows]
        legal[waiting] = batch.legal_actions(self._first_turns, rows[waiting])
        outside = (moves < 0) | (moves > PASS)
        illegal = outside | (legal >> moves.clip(0, PASS) & 1 == 0)
        if not illegal.any():
            return np.zeros(len(rows))
        first = outside.argmax() if outside.any() else illegal.argmax()
        error = batch.refusal(self.view(rows[first])[0]._table, rows[first], moves[first])
        if outside.any():
            raise error
        penalty = self._referee.penalty_for(error)
        moves[illegal] = np.bitwise_count((legal & -legal) - 1)[illegal]
        return penalty * illegal
