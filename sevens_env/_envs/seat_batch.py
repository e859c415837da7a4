"""One learner's seat at each of many tables: what both vector environments are made of."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from sevens_env._agents.formats.pools import Pool
from sevens_env._agents.player import Player
from sevens_env._agents.recurrent.memories import Memories
from sevens_env._agents.rollout import CALLER, play_on
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied, from_python_tables, join, put, python_table, take
from sevens_env._envs.illegal_moves import IllegalMoveHandler
from sevens_env._envs.options import environment_rules, step_limit
from sevens_env._envs.resets import NOT_RESET, fixed_deal, given_matches, reset_seed
from sevens_env._envs.seating import HasOpponents, OpponentSpecs, Seating
from sevens_env._game.cards import ACTIONS, PASS
from sevens_env._game.chance import stream
from sevens_env._game.legality import ONLY_PASS
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import encoding_named, state_encoding
from sevens_env._game.rules import MAX_PLAYERS, RulesLike
from sevens_env._render.viewer import Viewer
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError
from sevens_env._util.locks import Lock
from sevens_env._util.values import whole_number


class BatchState(NamedTuple):
    """All that a step changes. It works on a copy, so an error or Ctrl-C leaves every table as it was."""

    tables: Array
    seats: Array
    lineups: Array  # indices of `players`
    owed: Array
    steps: Array
    ended: Array  # the learner has been shown the end
    memories: Memories
    # A match in which the learner has no choice is played at once, and its first turn shown for one step.
    choiceless: Array  # the rows
    played_out: Array  # their tables at the end
    players: list[Player]  # the seating's, then earlier opponents who have an episode to finish

    def copy(self) -> "BatchState":
        return BatchState._make([copied(self.tables), *(array.copy() for array in self[1:-3]), *self[-3:]])

    def with_played_out(self, rows: Array) -> "BatchState":
        """With those of `rows` put in place."""
        due, waiting = map(np.flatnonzero, (is_due := np.isin(self.choiceless, rows), ~is_due))
        put(self.tables, self.choiceless[due], take(self.played_out, due))
        return self._replace(choiceless=self.choiceless[waiting], played_out=take(self.played_out, waiting))


class Endings(NamedTuple):
    """The episodes that a step ended. All but `rows` have an entry for each of those."""

    rows: Array
    is_over: Array  # or else cut short by `max_episode_steps`
    scores: Array
    places: Array  # [ending, seat], counted from the learner
    views: tuple[Array, Bytes] | None  # the last observations and masks, unless they are still on show


class StepResult(NamedTuple):
    observations: Array
    masks: Bytes
    rewards: Array
    ended: Array
    endings: Endings


class SeatBatch(HasOpponents):
    """The base of both vector environments, whose own `reset` and `step` put these results in their form."""

    def _set_up(
        self,
        count: int,
        rules: RulesLike = None,
        opponents: OpponentSpecs = None,
        *,
        opponent_pool: Pool | None = None,
        seat: int | None = None,
        deterministic: bool = False,
        on_illegal: str = "penalize",
        illegal_penalty: float = 1.0,
        observation: str = "compact",
        max_episode_steps: int | None = None,
        **rule_fields: Any,
    ) -> None:
        self.rules = environment_rules(rules, rule_fields)
        self._encoding = encoding_named(observation, self.rules)
        self._count = whole_number("num_envs", count, 1, batch.MAX_TABLES)
        self._most_steps = step_limit("max_episode_steps", max_episode_steps)
        self._illegal_moves = IllegalMoveHandler(on_illegal, illegal_penalty)
        self._seating = Seating(self.rules, opponents, opponent_pool, seat, deterministic)
        self._rows, self._lock = np.arange(self._count), Lock()
        self._seats: BatchState | None = None
        self._endings: Endings | None = None

    @property
    def _now(self) -> BatchState:
        if self._seats is None:
            raise SevensError(NOT_RESET)
        return self._seats

    def _reset(
        self, seed: Any, options: dict[str, Any] | None, rows: Array | None = None
    ) -> tuple[Array, Bytes]:
        """New episodes at `rows`, or at all tables."""
        with self._lock:
            new = self._unseated() if self._seats is None and rows is None else self._now.copy()
            rows = self._rows if rows is None else rows
            new = new.with_played_out(rows)
            tables = take(new.tables, rows)
            self._seed(tables, rows, seed)
            kernels.start_matches(tables, np.arange(len(rows)))
            dealt = copied(new.tables)  # a list of decks has one for every table
            put(dealt, rows, tables)
            batch.fix_deals(dealt, *fixed_deal(options))
            tables, encodings = take(dealt, rows), [self._encoding, *self._seating.encodings]
            if given := given_matches(options, self.rules, encodings, self._count):
                streams = tables[["deal_chance", "move_chance"]]
                tables = take(from_python_tables([match.table for match in given]), rows % len(given))
                # Tables that share a game must not share all later ones.
                tables[["deal_chance", "move_chance"]] = streams
            put(new.tables, rows, tables)
            self._seats = self._seated(new, rows, tables["seat"].astype(np.int64) if given else None)
            self._endings = None
            return self._observe(self._seats, self._rows)

    def _unseated(self) -> BatchState:
        tables, by_seat = batch.deal_tables(self.rules, stream(None), self._rows), (self._count, MAX_PLAYERS)
        (seats, steps), ended = np.zeros((2, self._count), np.int64), np.zeros(self._count, np.bool_)
        lineups, owed = np.full(by_seat, CALLER), np.zeros(by_seat)
        return BatchState(tables, seats, lineups, owed, steps, ended, Memories(), seats[:0], tables[:0], [])

    def _seed(self, tables: Array, rows: Array, seed: Any) -> None:
        if isinstance(seed, list | tuple):
            if len(seed) != self._count:
                raise SevensError(f"a list of seeds needs one for each of the {self._count} environments")
            for index, row in enumerate(rows):
                if seed[row] is not None:
                    kernels.seed_tables(tables[index : index + 1], stream(reset_seed(seed[row])), self._rows)
        elif seed is not None:
            kernels.seed_tables(tables, stream(reset_seed(seed)), rows)

    def _step(self, actions: Any, mode: AutoresetMode) -> StepResult:
        with self._lock:
            before = self._now
            rows, resting = (~before.ended).nonzero()[0], before.ended.nonzero()[0]
            if len(resting) and mode is AutoresetMode.DISABLED:
                raise SevensError(
                    f"table {resting[0]} has ended, and autoreset_mode is DISABLED: "
                    'call reset(options={"reset_mask": ...}) first'
                )
            moves, rewards = batch.checked_actions(actions, self._count)[rows], np.zeros(self._count)
            self._replace_illegal(before, moves, rows, rewards)
            new, playing = before.copy(), np.ones(len(rows), np.bool_)
            playing[rows.searchsorted(new.choiceless)] = False
            kernels.take_turns(new.tables, rows[playing], moves[playing], new.owed)
            put(new.tables, new.choiceless, new.played_out)
            self._play_on(new, rows)
            kernels.pay_learners(
                new.tables, rows, new.seats, new.owed, rewards, new.steps, self._most_steps, new.ended
            )
            new.ended[resting] = False
            new, ended = new._replace(choiceless=rows[:0], played_out=new.played_out[:0]), new.ended.copy()
            endings = self._endings_at(new, ended.nonzero()[0], mode is AutoresetMode.SAME_STEP)
            restarting = endings.rows if mode is AutoresetMode.SAME_STEP else resting
            if len(restarting):
                kernels.start_matches(new.tables, restarting)
                new = self._seated(new, restarting)
            shown = StepResult(*self._observe(new, self._rows), rewards, ended, endings)
            self._seats, self._endings, self._rewards = new, endings, rewards.copy()
            return shown

    def action_masks(self) -> Array:
        """True for each legal action, [table, 53]. A finished table has only the pass."""
        tables = self._now.tables
        legal = np.where(tables["over"], ONLY_PASS, batch.legal_actions(tables, self._rows)).astype("<i8")
        return np.unpackbits(legal.view(np.uint8).reshape(-1, 8), 1, ACTIONS, "little").view(np.bool_)

    def state(self) -> Bytes:
        """The full states for a critic, int8 [table, width], with seats counted from each learner."""
        now = self._now
        return batch.states(now.tables, now.seats, state_encoding(self.rules))

    @property
    def final_places(self) -> Array:
        """[table, seat], from the learner: places in the matches that the last step finished, or zero."""
        places = np.zeros((self._count, self.rules.players), np.int64)
        if endings := self._endings:
            places[endings.rows] = endings.places * endings.is_over[:, np.newaxis]
        return places

    def _pictures(self, mode: str | None) -> list[Any]:
        now, viewer = self._now, Viewer(mode)
        tables = (python_table(now.tables, row, self.rules) for row in range(self._count))
        return [
            viewer.render(Match(self.rules, table), seat)
            for table, seat in zip(tables, now.seats.tolist(), strict=True)
        ]

    def _observe(self, seats: BatchState, rows: Array) -> tuple[Array, Bytes]:
        observations, masks = batch.observe(seats.tables, rows, self._encoding, seats.seats[rows])
        if observations.dtype == np.float32:
            return observations, masks
        kernels.widen(observations.ravel(), (floats := np.empty(observations.shape, np.float32)).ravel())
        return floats, masks

    def _endings_at(self, seats: BatchState, rows: Array, are_dealt_again: bool) -> Endings:
        is_over, scores = np.empty(len(rows), np.bool_), np.empty(len(rows), np.int64)
        places = np.empty((len(rows), self.rules.players), np.int64)
        kernels.list_endings(seats.tables, rows, seats.seats, is_over, scores, places)
        return Endings(rows, is_over, scores, places, self._observe(seats, rows) if are_dealt_again else None)

    def _seated(self, new: BatchState, rows: Array, movers: Array | None = None) -> BatchState:
        """Draw the seats at freshly dealt tables, and play on to the learner's first choice."""
        seating = self._seating
        if new.players[: len(seating.players)] != seating.players:
            new = _with_players_first(new, seating.players)
        chances = batch.draw_seat_chances(new.tables, rows, self.rules.players)
        new.seats[rows], new.lineups[rows] = seating.draw(chances, movers)
        new.owed[rows], new.steps[rows], new.ended[rows] = 0, 0, False
        new.memories.begin(new.tables, rows, new.players, new.lineups)
        self._play_on(new, rows, waiting_seats=new.seats)
        first_turns = take(new.tables, rows)
        self._play_on(new, rows)
        if not len(over := new.tables["over"][rows].nonzero()[0]):
            return new
        played_out = join([new.played_out, take(new.tables, rows[over])])
        put(new.tables, rows[over], take(first_turns, over))
        return new._replace(choiceless=np.concatenate([new.choiceless, rows[over]]), played_out=played_out)

    def _play_on(self, seats: BatchState, rows: Array, waiting_seats: Array | None = None) -> None:
        play_on(
            seats.tables,
            rows,
            seats.owed,
            seats.players,
            seats.lineups,
            waiting_seats=waiting_seats,
            memories=seats.memories,
        )

    def _replace_illegal(self, seats: BatchState, moves: Array, rows: Array, rewards: Array) -> None:
        legal = batch.legal_actions(seats.tables, rows)
        if kernels.first_refused(legal, moves) < 0:
            return
        outside = (moves < 0) | (moves > PASS)
        illegal = outside | (legal >> moves.clip(0, PASS) & 1 == 0)
        first = outside.argmax() if outside.any() else illegal.argmax()
        error = batch.refusal(python_table(seats.tables, rows[first], self.rules), rows[first], moves[first])
        if outside.any():
            raise error
        rewards[rows[illegal]] = -self._illegal_moves.penalty_for(error)
        moves[illegal] = np.bitwise_count((legal & -legal) - 1)[illegal]


def learners_position(tables: SeatBatch) -> tuple[Array, Array]:
    """The observations now on show, and the tables at which an episode has ended."""
    return tables._observe(tables._now, tables._rows)[0], tables._now.ended


def latest_step(tables: SeatBatch) -> tuple[Array, Endings]:
    assert tables._endings is not None
    return tables._rewards, tables._endings


def _with_players_first(seats: BatchState, players: list[Player]) -> BatchState:
    """Of the earlier players, only those who are still at a table are kept."""
    is_opponent = seats.lineups != CALLER
    kept, indices = np.unique(seats.lineups[is_opponent], return_inverse=True)
    seats.lineups[is_opponent] = len(players) + indices
    return seats._replace(players=[*players, *(seats.players[index] for index in kept)])
