"""`Tables`: many matches, stepped together."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from sevens_env._engine import batch, kernels
from sevens_env._engine.records import copied, from_python_tables, python_table, take
from sevens_env._engine.stepping import Position, Step
from sevens_env._envs.fixed import with_fixed
from sevens_env._game.chance import stream
from sevens_env._game.game import Game, game_of, match_of
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import ObservationName, encoding_named, state_encoding
from sevens_env._game.rules import RuleFields, Rules, RulesLike, resolve_rules
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import AgentError, BatchError, IllegalMoveError, SevensError
from sevens_env._util.locks import Lock
from sevens_env._util.values import true_or_false, whole_number

if TYPE_CHECKING:
    from sevens_env._agents.formats.specs import AgentSpec


@with_fixed()
class Tables:
    """A batch of tables on the compiled engine. No array that it hands out is ever changed.

    Args:
        count: The number of tables.
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        seed: Fixes every deal; random if None. A table's games depend on the seed and its own index alone.
        skip_forced: A step also plays on to the next decision.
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

    @classmethod
    def from_games(
        cls,
        games: Iterable[Game],
        *,
        skip_forced: bool = False,
        threads: int = 1,
        observation: ObservationName = "compact",
    ) -> "Tables":
        """A table for each game, in its position. The games stay as they are.

        Args:
            games: Unfinished games that share their rules.
            skip_forced: As for `Tables`; forced turns at these positions are played at once.
            threads: As for `Tables`.
            observation: As for `Tables`.

        Raises:
            SevensError: A game is over, has other rules than the first, or lacks the order of play that
                `observation` needs.
        """
        listed = games if isinstance(games, Iterable) else [games]
        matches = [match_of(game, f"games[{index}]") for index, game in enumerate(listed)]
        whole_number("the number of games", len(matches), 1, batch.MAX_TABLES)
        for index, match in enumerate(matches):
            if match.table.over:
                raise SevensError(f"games[{index}] is over, so it has no seat to move")
            if match.rules != matches[0].rules:
                raise SevensError(
                    f"games[{index}] has other rules than games[0]; one batch plays one variant"
                )
        made, tables = cls.__new__(cls), from_python_tables([match.table for match in matches])
        made._set_up(matches[0].rules, skip_forced, threads, observation)
        batch.check_order_is_known(tables, [made._encoding])
        made._begin(tables)
        return made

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
        """[table, width]: each full state, hidden cards included, as `env.state()` gives it."""
        with self._lock:
            return batch.states(self._now.tables, np.zeros(len(self), np.int64), state_encoding(self._rules))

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
        """Take one turn at each table, and deal finished tables again.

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

    def select(self, rows: Any) -> "Tables":
        """Independent copies of some tables, with the same options.

        Args:
            rows: Indices, which may repeat; a slice; or a bool for each table.

        Raises:
            SevensError: A row is out of range, or there is none.
        """
        given = np.arange(len(self))[rows] if isinstance(rows, slice) else as_array(rows)
        is_mask = given.dtype == np.bool_ and given.shape == (len(self),)
        indices = batch.checked_indices("rows", np.flatnonzero(given) if is_mask else given, len(self))
        whole_number("the number of rows", len(indices), 1, batch.MAX_TABLES)
        some = Tables.__new__(Tables)
        some._set_up(self._rules, self._skip_forced, self._threads, self._encoding.name)
        with self._lock:
            some._begin(take(self._now.tables, indices))
        return some

    def game(self, row: int) -> Game:
        """An independent `Game` at the position of table `row`, with this round's moves."""
        with self._lock:
            table = python_table(self._now.tables, whole_number("row", row, 0, len(self) - 1), self._rules)
        return game_of(Match(self._rules, table))

    def observe(self, seat: Any, observation: ObservationName | None = None) -> tuple[Array, Bytes]:
        """What a seat knows at each table.

        Args:
            seat: One seat for all tables, or one for each.
            observation: Another encoding than the batch's own.

        Returns:
            `observations` and `masks`. A mask is all zeros unless its seat is to move.
        """
        encoding = self._encoding if observation is None else encoding_named(observation, self._rules)
        seats = batch.checked_indices("seat", seat, self._rules.players)
        if len(seats) not in (1, len(self)):
            raise SevensError(
                f"seat must be one seat, or one for each of the {len(self)} tables, not {len(seats)}"
            )
        with self._lock:
            now = self._now
            batch.check_order_is_known(now.tables, [encoding])
            observations, masks = batch.observe(
                now.tables, np.arange(len(self)), encoding, np.resize(seats, len(self))
            )
        masks[seats != now.seats] = 0
        return observations, masks

    def redeal(
        self, seed: int | None = None, *, model: "AgentSpec | None" = None, noise: float = 0.02
    ) -> None:
        """Deal each table's hidden cards and later rounds again, as far as its mover knows.

        Args:
            seed: Fixes the draws, which differ from table to table; random if None.
            model: An agent spec. Deals are then drawn in proportion to how likely they make the moves so far
                under its `probabilities`, which takes about a millisecond a table. Otherwise they are
                uniform.
            noise: With a model, the share of moves taken to be random.
        """
        with self._lock:
            now, count = self._now, len(self)
            if model is None:
                tables = copied(now.tables)
                batch.redeal(tables, np.full(count, stream(seed)), np.arange(count))
            else:
                from sevens_env._envs.beliefs import weighed_redeals

                tables = weighed_redeals(now.tables, self._rules, model, noise, seed)
            self._latest = now._replace(tables=tables)

    def play_out(
        self,
        agents: "AgentSpec | Sequence[AgentSpec]",
        first_actions: Any = None,
        *,
        seed: int | None = None,
        deterministic: bool = False,
    ) -> Array:
        """Let agents finish a copy of every match. These tables stay as they are.

        Args:
            agents: One spec for all seats, or a list with one for each. Load a file once, and pass the agent.
            first_actions: An action for each table's mover to take first.
            seed: Fixes the agents' random choices, which differ from table to table. By default, it follows
                from the tables' own, so that a second call gives the same.
            deterministic: Networks take their most likely move.

        Returns:
            `rewards[table, seat]`, from here to the end of the match.

        Raises:
            IllegalMoveError: A first action is illegal.
            AgentError: An agent failed, or chose an illegal action.
        """
        from sevens_env._agents.formats.loading import seated_players
        from sevens_env._agents.search.playouts import play_out

        _, players, lineup = seated_players(agents, self._rules, {}, deterministic)
        with self._lock:
            now, rows = self._now, np.arange(len(self))
            moves = (
                None if first_actions is None else self._checked_actions(now, first_actions, "first_actions")
            )
            tables = copied(now.tables)
        batch.check_order_is_known(tables, [player.encoding for player in players])
        if seed is not None:
            tables["move_chance"] = stream(seed)
        batch.branch_move_chances(tables, rows)
        try:
            lineups, nowhere = np.tile(lineup, (len(rows), 1)), np.zeros(len(rows), np.bool_)
            rewards = play_out(tables, rows, moves, players, lineups, one_round=nowhere).rewards
        except AgentError as error:
            if not isinstance(error, BatchError):
                error.args = (f"table {error.row}: {error}",)
            raise
        return rewards[:, : self._rules.players].copy()

    def _checked_actions(self, now: Position, actions: Any, name: str = "actions") -> Array:
        moves = batch.checked_actions(actions, len(now.legal), name)
        if (row := kernels.first_refused(now.legal, moves)) >= 0:
            error = batch.refusal(python_table(now.tables, row, self._rules), row, moves[row])
            raise error if name == "actions" else IllegalMoveError(f"{name}: {error}")
        return moves
