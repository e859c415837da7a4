"""Who sits where, in the environments with one learner."""

from collections.abc import Mapping, Sequence

import numpy as np

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.pools import Pool, pool_shares
from sevens_env._agents.formats.specs import AgentSpec, listed_specs, spec_key
from sevens_env._agents.rollout import CALLER
from sevens_env._envs.options import OnIllegal
from sevens_env._game.observations.encodings import Encoding, ObservationName
from sevens_env._game.rules import MAX_PLAYERS, RuleFields, Rules
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number

OpponentSpecs = AgentSpec | Sequence[AgentSpec] | None


class SeatOptions(RuleFields, total=False):
    """The keywords of the forms with one learner, beside the rule fields."""

    opponents: OpponentSpecs
    opponent_pool: Pool | None
    seat: int | None
    deterministic: bool
    on_illegal: OnIllegal
    illegal_penalty: float
    observation: ObservationName
    max_episode_steps: int | None


class Seating:
    def __init__(
        self, rules: Rules, opponents: OpponentSpecs, pool: Pool | None, seat: int | None, deterministic: bool
    ) -> None:
        self.opponents = opponents
        self.pool = pool
        self._deterministic = deterministic
        players = rules.players
        if opponents is not None and pool is not None:
            raise SevensError("give opponents or opponent_pool, not both")
        specs, shares = listed_specs("heuristic" if opponents is None else opponents), [1.0]
        if pool is not None:
            specs, shares = pool_shares(pool)
            given = list(map(spec_key, pool if isinstance(pool, Mapping) else listed_specs(pool)))
            self.members = np.array([given.index(spec_key(spec)) for spec in specs])  # at first mention
        self._thresholds = np.cumsum(shares)[:-1]
        self._is_listed = isinstance(opponents, list | tuple)
        if self._is_listed and len(specs) != players - 1:
            raise SevensError(f"{players} players need a list of {players - 1} opponents, not {len(specs)}")
        self._seat = None if seat is None else whole_number("seat", seat, 0, players - 1)
        self.players = [load_player(spec, deterministic, rules) for spec in specs]
        self._lineups_of_one = np.where(np.eye(players, MAX_PLAYERS), CALLER, 0)  # by the learner's seat

    def replaced(self, rules: Rules, opponents: OpponentSpecs, pool: Pool | None) -> "Seating":
        return Seating(rules, opponents, pool, self._seat, self._deterministic)

    @property
    def encodings(self) -> list[Encoding]:
        return [player.encoding for player in self.players]

    def draw(self, chances: Array, movers: Array | None = None) -> tuple[Array, Array]:
        """The learner's seats and the lineups, from a number in [0, 1) for each [table, player].

        A list of opponents sits clockwise from the learner, and a pool is drawn from for each seat. A learner
        with no fixed seat takes those of `movers`, if given.
        """
        count, players = chances.shape
        seats = (chances[:, 0] * players).astype(np.int64) if movers is None else movers
        seats = seats if self._seat is None else np.full(count, self._seat)
        if len(self.players) == 1:
            return seats, self._lineups_of_one.take(seats, 0)
        clockwise = np.searchsorted(self._thresholds, chances, "right")
        if self._is_listed:
            clockwise[:] = np.arange(players) - 1
        clockwise[:, 0] = CALLER
        positions = (np.arange(MAX_PLAYERS) - seats[:, np.newaxis]) % players
        return seats, np.take_along_axis(clockwise, positions, axis=1)


class HasOpponents:
    """What the forms with one learner offer for changing its opponents."""

    rules: Rules
    _seating: Seating

    def set_opponents(self, opponents: OpponentSpecs = None, opponent_pool: Pool | None = None) -> None:
        """Change who the learner meets, from each table's next episode.

        Args:
            opponents: One spec for every other seat, or a list that sits clockwise from the learner.
            opponent_pool: Specs to draw from for each seat and episode, as a list or a dict of weights.
                With neither, it is "heuristic".

        Raises:
            SevensError: A spec names no agent. The opponents are as they were.
        """
        self._seating = self._seating.replaced(self.rules, opponents, opponent_pool)

    @property
    def opponents(self) -> OpponentSpecs:
        """As last given. Setting it is `set_opponents`."""
        return self._seating.opponents

    @opponents.setter
    def opponents(self, opponents: OpponentSpecs) -> None:
        self.set_opponents(opponents)

    @property
    def opponent_pool(self) -> Pool | None:
        """As last given. Setting it is `set_opponents`."""
        return self._seating.pool

    @opponent_pool.setter
    def opponent_pool(self, pool: Pool | None) -> None:
        self.set_opponents(opponent_pool=pool)
