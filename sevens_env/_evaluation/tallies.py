"""One agent's running tallies in a contest."""

from collections import Counter
from typing import Any

import numpy as np

from sevens_env._evaluation.luck import SCALE, Blend
from sevens_env._evaluation.matches import Outcomes
from sevens_env._evaluation.measures import bounds_of, widest_gap
from sevens_env._evaluation.results import METRICS, AtPosition, PlaceShare
from sevens_env._evaluation.statistics import Tally
from sevens_env._evaluation.units import SHARES, in_units, units_of
from sevens_env._game.rules import Rules
from sevens_env._game.scoring import TYPICAL_SCORES
from sevens_env._util.arrays import Array

_BY_POSITION = ("win_rate", "reward")


def figures(tallies: dict[str, Tally]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for metric, tally in tallies.items():
        found |= {metric: tally.mean, f"{metric}_interval": tally.interval}
    return found


class AgentTallies:
    """Its own figures, its differences from the first agent's, and its table's."""

    def __init__(self, rules: Rules, keeps_deals: bool, reduce_luck: bool) -> None:
        self._blend, draws = Blend(rules) if reduce_luck else None, SCALE if reduce_luck else 1
        self.latest: dict[str, Array] = {}
        players, swing, by_score = rules.players, TYPICAL_SCORES[rules.scoring], rules.reward == "score"
        self._rules, self._players, units = rules, players, units_of(rules)
        self._deal_units = {metric: each * players * draws for metric, each in units.items()}
        swings = dict(zip(METRICS, (1, 1, swing, swing if by_score else 1), strict=True))
        calm = players if draws > 1 else 1  # an estimate moves with one choice, in one of a deal's games
        self.own, self.paired = (
            {metric: Tally(self._deal_units[metric], swings[metric] / calm) for metric in METRICS}
            for _ in range(2)
        )
        self.table = {metric: Tally(units[metric] * players, swings[metric]) for metric in METRICS}
        self._positions = [
            {metric: Tally(units[metric], swings[metric]) for metric in _BY_POSITION} for _ in range(players)
        ]
        self._places = [Tally(SHARES * players, 1) for _ in range(players)]
        for share in (*(each["win_rate"] for each in self._positions), *self._places):
            share.bounds = 0.0, 1.0
        for metric in METRICS:
            gap = widest_gap(metric, rules)
            self.own[metric].bounds, self.paired[metric].bounds = bounds_of(metric, rules), (-gap, gap)
        for tallies in self._positions:
            tallies["reward"].bounds = bounds_of("reward", rules)
        self.replies = Counter[str](), Counter[str]()
        self._deals: list[dict[str, Array]] | None = [] if keeps_deals else None

    def add(
        self,
        outcomes: Outcomes,
        estimates: Array | None,
        replies: tuple[Counter[str], Counter[str]],
        first_agent: "AgentTallies",
    ) -> dict[str, Array]:
        """Returns each deal's leads over the first agent, which has had these deals."""
        by_game = in_units(self._rules, *outcomes[:4])
        if self._blend and estimates is not None:
            by_deal = self._blend.by_deal(estimates)
        else:
            by_deal = {metric: values[..., 0].sum(axis=1) for metric, values in by_game.items()}
        self.latest = by_deal
        first_agents = first_agent.latest
        self.replies = self.replies[0] + replies[0], self.replies[1] + replies[1]
        for metric, values in by_deal.items():
            self.own[metric].add(values)
            self.paired[metric].add(values - first_agents[metric])
            self.table[metric].add(by_game[metric].sum(axis=(1, 2)))
        # In rotation r, the agent has seat r.
        rotations = (outcomes.leaders[:, np.newaxis] + np.arange(self._players)) % self._players
        for metric in _BY_POSITION:
            in_order = np.take_along_axis(by_game[metric][..., 0], rotations, axis=1)
            for tallies, values in zip(self._positions, in_order.T, strict=True):
                tallies[metric].add(values)
        first, sharing = outcomes.places[..., 0], outcomes.sharing[..., 0]
        for place, tally in enumerate(self._places, 1):
            tally.add(((first <= place) * (place < first + sharing) * (SHARES // sharing)).sum(axis=1))
        if self._deals is not None:
            self._deals.append(by_deal)
        return {
            metric: (by_deal[metric] - first_agents[metric]) / self._deal_units[metric] for metric in METRICS
        }

    @property
    def deals(self) -> int:
        return self.own["win_rate"].deals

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
        return {metric: (values / self._deal_units[metric]).tolist() for metric, values in joined.items()}
