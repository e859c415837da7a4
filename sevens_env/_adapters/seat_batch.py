"""One learner's seat at each of many tables: what both vector environments are made of."""

from typing import Any, NamedTuple

import numpy as np

from sevens_env._adapters.referee import NOT_RESET, Referee, fixed_deal, given_matches
from sevens_env._adapters.seating import Opponents, Seating
from sevens_env._agents.playing import play_on
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._base.locks import Lock
from sevens_env._base.values import whole_number
from sevens_env._core.cards import ACTIONS, PASS
from sevens_env._core.chance import stream
from sevens_env._core.encodings import ObservationName, encoding_named
from sevens_env._core.legality import ONLY_PASS
from sevens_env._core.match import Match
from sevens_env._core.rules import MAX_PLAYERS, RulesLike, resolve_rules
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied, from_python_tables, put, python_table, take


class Seats(NamedTuple):
    """All that a step changes. It works on a copy, so an error or Ctrl-C leaves every table as it was."""

    tables: Array
    seats: Array
    lineups: Array
    owed: Array
    ended: Array  # the learner has been shown the end
    # A match in which the learner has no choice is played at once, and its first turn shown for one step.
    is_choiceless: Array
    shown: Array  # the tables, with those first turns in their place

    def copy(self) -> "Seats":
        return Seats._make([copied(self.tables), *(array.copy() for array in self[1:-1]), self.shown])


class Shown(NamedTuple):
    """What a step gives. The last three are for the tables that it `ended`."""

    observations: Array
    masks: Bytes
    rewards: Array
    ended: Array
    last_observations: Array | None
    scores: Array
    places: Array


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
        observation: ObservationName = "compact",
        **rule_fields: Any,
    ) -> None:
        self.rules = resolve_rules(rules, rule_fields)
        self.encoding = encoding_named(observation, self.rules)
        self.count = whole_number("num_envs", count, 1, batch.MAX_TABLES)
        self._referee = Referee(on_illegal, illegal_penalty)
        self._seating = Seating(self.rules.players, opponents, opponent_pool, seat, deterministic)
        self._rows, self._lock = np.arange(self.count), Lock()
        self._seats: Seats | None = None

    @property
    def _now(self) -> Seats:
        if self._seats is None:
            raise SevensError(NOT_RESET)
        return self._seats

    def reset(
        self, seed: int | list[int | None] | None, options: dict[str, Any] | None
    ) -> tuple[Array, Bytes]:
        with self._lock:
            rows, by_seat = self._rows, (self.count, MAX_PLAYERS)
            tables = (
                copied(self._seats.tables)
                if self._seats
                else batch.deal_tables(self.rules, stream(None), rows)
            )
            self._seed(tables, seed)
            kernels.start_matches(tables, rows)
            batch.fix_deals(tables, *fixed_deal(options))
            if given := given_matches(
                options, self.rules, [self.encoding, *self._seating.encodings], self.count
            ):
                fresh, tables = (
                    tables,
                    take(from_python_tables([match.table for match in given]), rows % len(given)),
                )
                for chance in (
                    "deal_chance",
                    "move_chance",
                ):  # or tables that share a game would share all later ones
                    tables[chance] = fresh[chance]
            ended, choiceless = np.zeros((2, self.count), np.bool_)
            new = Seats(
                tables, 0 * rows, np.zeros(by_seat, np.int64), np.zeros(by_seat), ended, choiceless, tables
            )
            self._seats = self._seated(new, rows, tables["seat"].astype(np.int64) if given else None)
            return self._observe(self._seats, rows)

    def _seed(self, tables: Array, seed: int | list[int | None] | None) -> None:
        if isinstance(seed, list | tuple):
            if len(seed) != self.count:
                raise SevensError(f"a list of seeds needs one for each of the {self.count} environments")
            for row, own_seed in enumerate(seed):
                if own_seed is not None:
                    kernels.seed_tables(tables[row : row + 1], stream(own_seed), self._rows)
        elif seed is not None:
            kernels.seed_tables(tables, stream(seed), self._rows)

    def step(self, actions: Any, restarts_at_once: bool) -> Shown:
        """A finished table is dealt anew in this step, or else in the next, which ignores its action."""
        with self._lock:
            before = self._now
            rows = np.flatnonzero(~before.ended)
            moves = batch.checked_actions(actions, self.count)[rows]
            penalties = self._replace_illegal(before, moves, rows)
            new, playing = before.copy(), ~before.is_choiceless[rows]
            new.is_choiceless[rows] = False
            kernels.take_turns(new.tables, rows[playing], moves[playing], new.owed)
            self._play_on(new, rows[playing])
            rewards, ended = np.zeros(self.count), new.tables["over"] & ~before.ended
            rewards[rows] = new.owed[rows, new.seats[rows]] - penalties
            new.owed[rows], new.ended[:] = 0, ended
            new, finished = new._replace(shown=new.tables), np.flatnonzero(ended)
            results = self._results(new, finished)
            last = self._observe(new, finished)[0] if restarts_at_once else None
            restarting = np.flatnonzero(before.ended | ended if restarts_at_once else before.ended)
            kernels.start_matches(new.tables, restarting)
            new = self._seated(new, restarting)
            shown = Shown(*self._observe(new, self._rows), rewards, ended, last, *results)
            self._seats = new
            return shown

    def masks(self) -> Array:
        shown = self._now.shown
        legal = np.where(shown["over"], ONLY_PASS, batch.legal_actions(shown, self._rows)).astype("<i8")
        return np.unpackbits(legal.view(np.uint8).reshape(-1, 8), 1, ACTIONS, "little").view(np.bool_)

    def states(self) -> Bytes:
        now = self._now
        return batch.states(now.shown, now.seats)

    def view(self, row: int) -> tuple[Match, int]:
        """A table as it is shown, and the learner's seat."""
        now = self._now
        return Match(self.rules, python_table(now.shown, row, self.rules)), int(now.seats[row])

    def _observe(self, seats: Seats, rows: Array) -> tuple[Array, Bytes]:
        """Fresh arrays. A finished table has only the pass, so that no mask is empty."""
        observations, masks = batch.observe(seats.shown, rows, self.encoding, seats.seats[rows])
        masks[:, PASS] |= seats.shown["over"][rows]
        return observations, masks

    def _results(self, seats: Seats, rows: Array) -> tuple[Array, Array]:
        """The learner's scores and places."""
        tables, at_seats = take(seats.tables, rows), (np.arange(len(rows)), seats.seats[rows])
        places, _ = batch.standings(tables, self.rules.players)
        return tables["totals"][at_seats].astype(np.int64), places[at_seats]

    def _seated(self, new: Seats, rows: Array, movers: Array | None = None) -> Seats:
        """Draw the seats at freshly dealt tables, and play on to the learner's first choice."""
        if not len(rows):
            return new
        chances = batch.draw_seat_chances(new.tables, rows, self.rules.players)
        new.seats[rows], new.lineups[rows] = self._seating.draw(chances, movers)
        new.owed[rows], new.ended[rows] = 0, False
        self._play_on(new, rows, waiting_seats=new.seats)
        first_turns = take(new.tables, rows)
        self._play_on(new, rows)
        new.is_choiceless[rows] = choiceless = new.tables["over"][rows]
        if not choiceless.any():
            return new
        shown = copied(new.tables)
        put(shown, rows[choiceless], take(first_turns, np.flatnonzero(choiceless)))
        return new._replace(shown=shown)

    def _play_on(self, seats: Seats, rows: Array, waiting_seats: Array | None = None) -> None:
        play_on(
            seats.tables, rows, seats.owed, self._seating.players, seats.lineups, waiting_seats=waiting_seats
        )

    def _replace_illegal(self, seats: Seats, moves: Array, rows: Array) -> Array:
        legal = batch.legal_actions(seats.shown, rows)
        if kernels.first_refused(legal, moves) < 0:
            return np.zeros(len(rows))
        outside = (moves < 0) | (moves > PASS)
        illegal = outside | (legal >> moves.clip(0, PASS) & 1 == 0)
        first = outside.argmax() if outside.any() else illegal.argmax()
        error = batch.refusal(python_table(seats.shown, rows[first], self.rules), rows[first], moves[first])
        if outside.any():
            raise error
        penalty = self._referee.penalty_for(error)
        moves[illegal] = np.bitwise_count((legal & -legal) - 1)[illegal]
        return penalty * illegal
