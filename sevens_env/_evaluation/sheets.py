"""One agent's running tallies in a contest."""

from typing import Any

import numpy as np

from sevens_env._base.arrays import Array
from sevens_env._core.rules import Rules
from sevens_env._core.scoring import TYPICAL_SCORES
from sevens_env._evaluation.matches import Outcomes
from sevens_env._evaluation.results import METRICS, AtPosition, PlaceShare
from sevens_env._evaluation.statistics import Tally

_SHARES = 840  # divisible by any number of seats
_BY_POSITION = ("win_rate", "reward")


def figures(tallies: dict[str, Tally]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for metric, tally in tallies.items():
        found |= {metric: tally.mean, f"{metric}_interval": tally.interval}
    return found


class Sheet:
    """Its own figures, its differences from the first agent's, and its table's."""

    def __init__(self, rules: Rules, keeps_deals: bool) -> None:
        players, swing, by_score = rules.players, TYPICAL_SCORES[rules.scoring], rules.reward == "score"
        self._players, reward_units = players, players if by_score else _SHARES * (players - 1)
        self._units = dict(zip(METRICS, (_SHARES, 1, 1, reward_units), strict=True))
        swings = dict(zip(METRICS, (1, 1, swing, swing if by_score else 1), strict=True))
        self.own, self.paired, self.table = (
            {metric: Tally(self._units[metric] * players, swings[metric]) for metric in METRICS}
            for _ in range(3)
        )
        self._positions = [
            {metric: Tally(self._units[metric], swings[metric]) for metric in _BY_POSITION}
            for _ in range(players)
        ]
        self._places = [Tally(_SHARES * players, 1) for _ in range(players)]
        for share in (self.own["win_rate"], *(each["win_rate"] for each in self._positions), *self._places):
            share.bounds = 0.0, 1.0
        self.own["place"].bounds = 1.0, float(players)
        self._deals: list[dict[str, Array]] | None = [] if keeps_deals else None

    def add(self, outcomes: Outcomes, reference: Outcomes) -> None:
        by_game, theirs = self._by_game(outcomes), self._by_game(reference)
        by_deal = {metric: values[..., 0].sum(axis=1) for metric, values in by_game.items()}
        for metric, values in by_deal.items():
            self.own[metric].add(values)
            self.paired[metric].add(values - theirs[metric][..., 0].sum(axis=1))
            self.table[metric].add(by_game[metric].sum(axis=(1, 2)))
        # In rotation r, the agent has seat r.
        rotations = (outcomes.leaders[:, np.newaxis] + np.arange(self._players)) % self._players
        for metric in _BY_POSITION:
            in_order = np.take_along_axis(by_game[metric][..., 0], rotations, axis=1)
            for tallies, values in zip(self._positions, in_order.T, strict=True):
                tallies[metric].add(values)
        first, sharing = outcomes.places[..., 0], outcomes.sharing[..., 0]
        for place, tally in enumerate(self._places, 1):
            tally.add(((first <= place) * (place < first + sharing) * (_SHARES // sharing)).sum(axis=1))
        if self._deals is not None:
            self._deals.append(by_deal)

    @property
    def positions(self) -> tuple[AtPosition, ...]:
        return tuple(AtPosition(position=at, **figures(each)) for at, each in enumerate(self._positions, 1))

    @property
    def places(self) -> tuple[PlaceShare, ...]:
        return tuple(
            PlaceShare(place=at, **figures({"share": each})) for at, each in enumerate(self._places, 1)
        )

    @property
    def deal_values(self) -> dict[str, list[float]] | None:
        if self._deals is None:
            return None
        joined = {metric: np.concatenate([block[metric] for block in self._deals]) for metric in METRICS}
        return {
            metric: (values / (self._units[metric] * self._players)).tolist()
            for metric, values in joined.items()
        }

    def _by_game(self, outcomes: Outcomes) -> dict[str, Array]:
        wins = (outcomes.places == 1) * (_SHARES // outcomes.sharing)
        rewards = np.rint(outcomes.rewards * self._units["reward"]).astype(np.int64)
        return dict(zip(METRICS, (wins, outcomes.places, outcomes.scores, rewards), strict=True))
