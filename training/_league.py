"""Who the learner plays against."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import Player, sample
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError
from sevens_env.training._config import SELF, SNAPSHOTS, Config
from sevens_env.training._models.model import Tensors
from sevens_env.training._runs.state import LearnerState

LEARNER = 0


class League:
    """The learner itself, its past snapshots and fixed agents, in the config's shares."""

    def __init__(self, config: Config, supplied: dict[str, Any]) -> None:
        self.snapshots: list[Tensors] = []
        self._kept, self._mixes = config.snapshots_kept, config.mixed_tables
        self._shares = {name: share for name, share in config.opponents.items() if name != SELF and share}
        self._self_share = config.opponents.get(SELF, 0.0)
        helpers = config.playout_agent, config.behaviour_agent, config.teacher
        self.fixed = {
            spec: load_player(supplied.get(spec, spec)).under(config.requirements)
            for spec in (*helpers, *self._shares)
            if spec not in ("", SNAPSHOTS)
        }
        self.playout_player, self.behaviour_player, self.teacher = map(self.fixed.get, helpers)
        self.is_thread_safe = all(each.thread_safe for each in self.fixed.values())

    def tensors(self) -> Tensors:
        kept = enumerate(self.snapshots)
        return {f"snapshot/{index}/{name}": each for index, past in kept for name, each in past.items()}

    def load(self, state: LearnerState, latest: Tensors) -> None:
        while past := state.under(f"snapshot/{len(self.snapshots)}"):
            if past.keys() != latest.keys() or any(past[name].shape != latest[name].shape for name in past):
                raise SevensError("a saved snapshot does not fit the network")
            self.snapshots.append(past)

    def remember(self, weights: Tensors) -> None:
        self.snapshots = [*self.snapshots, weights][-self._kept :] if SNAPSHOTS in self._shares else []

    def opponents(
        self, latest: Tensors, player: Callable[[Tensors, str], Player], random: np.random.Generator
    ) -> list[Player]:
        """One for each share but the learner's own."""
        past = self.snapshots[random.integers(len(self.snapshots))] if self.snapshots else latest
        return [self.fixed.get(name) or player(past, name) for name in self._shares]

    def lineups(self, players: Array, random: np.random.Generator) -> Array:
        """One learner's seat at each table. The others have one kind of opponent, or each its own draw."""
        odds = np.tile([self._self_share, *self._shares.values()], (len(players), 1))
        if self._mixes:
            lineups = np.stack([sample(odds, each) for each in random.random((MAX_PLAYERS, len(players)))], 1)
        else:
            # Shares are of decisions, and a self-play table yields one seat's worth for each player.
            odds[:, LEARNER] /= players
            lineups = sample(odds, random.random(len(players)))[:, np.newaxis].repeat(MAX_PLAYERS, axis=1)
        lineups[np.arange(len(players)), random.integers(players)] = LEARNER
        return lineups
