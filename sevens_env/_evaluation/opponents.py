"""Who sits in the other seats: one agent, a mixed table, or draws from a pool."""

import copy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sevens_env._agents.player import Player, sample
from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError, shown
from sevens_env._base.values import real_number
from sevens_env._core.rules import Rules
from sevens_env._evaluation.matches import Deals
from sevens_env._formats.loading import load_distinct, load_player
from sevens_env._formats.specs import AgentSpec

SELF, MAX_POOL = "self", 100

Pool = Mapping[AgentSpec, float]


class Opponents(NamedTuple):
    """One player for all the other seats, or one for each, clockwise. None is the agent itself.

    With `shares`, they are a pool, from which each seat of each match is drawn.
    """

    players: Sequence[Player | None]
    shares: Sequence[float] = ()

    @property
    def listed(self) -> Sequence[Player | None]:
        return self.players if len(set(self.players)) > 1 else self.players[:1]

    @property
    def name(self) -> str:
        names = [each.name if each else SELF for each in self.listed]
        if len(self.shares) < 2:
            return " + ".join(names)
        return " + ".join(
            f"{100 * share:.3g}% {name}" for share, name in zip(self.shares, names, strict=True)
        )

    def seating(self, agent: Player, deals: Deals, numbers: range) -> tuple[list[Player], Array]:
        """The distinct players, the agent first; and which of them has each [deal, rotation, chair]."""
        others, players = [each or agent for each in self.players], deals.rules.players
        seated = list(dict.fromkeys([agent, *others]))
        indices = np.array(list(map(seated.index, others)))
        chairs = np.zeros((len(numbers), players, players), int)
        if self.shares:
            drawn = sample(np.array([self.shares]), deals.seating_chances(numbers, players * (players - 1)))
            chairs[..., 1:] = indices[drawn].reshape(len(numbers), players, -1)
        else:
            chairs[..., 1:] = indices
        return seated, chairs


def load_table(entry: AgentSpec | Sequence[AgentSpec], rules: Rules, deterministic: bool) -> Opponents:
    if not isinstance(entry, list | tuple):
        return Opponents([load_player(entry, deterministic, rules)])  # type: ignore[arg-type]
    if len(entry) != rules.players - 1:
        raise SevensError(
            f"a mixed table for {rules.players} players needs {rules.players - 1} opponents, not {len(entry)}"
        )
    is_self = [isinstance(spec, str) and spec.strip().lower() == SELF for spec in entry]
    loaded, indices = load_distinct(
        [spec for spec, own in zip(entry, is_self, strict=True) if not own], deterministic, rules
    )
    others = iter(indices)
    return Opponents([None if own else loaded[next(others)] for own in is_self])


def load_pool(pool: Pool, rules: Rules, deterministic: bool) -> Opponents:
    if not isinstance(pool, Mapping) or not 1 <= len(pool) <= MAX_POOL:
        raise SevensError(
            f"opponent_pool must be a dict of 1 to {MAX_POOL} agents and their weights, as in "
            f'{{"champion": 3, "random": 1}}, not {shown(pool)}'
        )
    weights = {spec: real_number(f"the weight of {shown(spec)}", pool[spec], 0, 1e30) for spec in pool}
    if not (total := sum(weights.values())):
        raise SevensError("opponent_pool needs at least one weight above zero")
    drawn = {spec: weight / total for spec, weight in weights.items() if weight}
    players = named_apart([load_player(spec, deterministic, rules) for spec in drawn])
    return Opponents(players, list(drawn.values()))


def named_apart(players: list[Player]) -> list[Player]:
    renamed = [copy.copy(player) for player in players]
    for index, player in enumerate(renamed):
        if earlier := [each.name for each in players[:index]].count(player.name):
            player.name += f" #{earlier + 1}"
    return renamed
