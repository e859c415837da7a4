"""Who sits in the other seats: one agent, a mixed table, or draws from a pool."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.formats.loading import fitted, load_each, load_player
from sevens_env._agents.formats.pools import Pool, pool_name, pool_shares
from sevens_env._agents.formats.specs import SELF, is_self
from sevens_env._agents.player import Player, sample
from sevens_env._evaluation.matches import Deals
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError


class Opponents(NamedTuple):
    """One player for all the other seats, or one for each, clockwise. None is the agent itself.

    With `shares`, they are a pool, from which each seat of each match is drawn.
    """

    players: Sequence[Player | None]
    shares: Sequence[float] = ()
    is_by_seat: bool = False

    @property
    def others(self) -> list[Player]:
        """Without the agent itself."""
        return [each for each in self.players if each]

    def under(self, rules: Rules) -> "Opponents":
        """As they play these rules."""
        if self.is_by_seat and len(self.players) != rules.players - 1:
            raise SevensError(
                f"a mixed table for {rules.players} players needs {rules.players - 1} opponents, "
                f"not {len(self.players)}"
            )
        able = fitted(self.others, rules)
        in_turn = iter(named_apart(able) if self.shares else able)
        return self._replace(players=[each and next(in_turn) for each in self.players])

    @property
    def listed(self) -> Sequence[Player | None]:
        return self.players if len(set(self.players)) > 1 else self.players[:1]

    @property
    def name(self) -> str:
        return pool_name([each.name if each else SELF for each in self.listed], self.shares)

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


def load_table(entry: Any, deterministic: bool = False) -> Opponents:
    """From one spec, or a list with one for each other seat."""
    if not isinstance(entry, list | tuple):
        return Opponents([load_player(entry, deterministic)])
    others = iter(load_each([spec for spec in entry if not is_self(spec)], deterministic))
    return Opponents([None if is_self(spec) else next(others) for spec in entry], is_by_seat=True)


def load_pool(pool: Pool, deterministic: bool) -> Opponents:
    specs, shares = pool_shares(pool)
    return Opponents([load_player(spec, deterministic) for spec in specs], shares)


def load_one(against: Any, pool: Pool | None, deterministic: bool) -> Opponents:
    """With neither, a table of `heuristic`."""
    if pool is None:
        return load_table("heuristic" if against is None else against, deterministic)
    if against is not None:
        raise SevensError("there is one table: give against or an opponent_pool, and not both")
    return load_pool(pool, deterministic)


def named_apart(players: list[Player]) -> list[Player]:
    seen, renamed = Counter[str](), []
    for each in players:
        seen[each.name] += 1
        number = f" #{seen[each.name]}" if seen[each.name] > 1 else ""
        renamed.append(each.with_changes(name=each.name + number))
    return renamed
