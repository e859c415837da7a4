"""Plackett-Luce ratings from mixed tables."""

import math

import choix
import numpy as np

from sevens_env._agents.player import Player
from sevens_env._base.arrays import Array
from sevens_env._core.chance import branch, stream
from sevens_env._engine import batch
from sevens_env._engine.threads import in_order
from sevens_env._evaluation import matches
from sevens_env._evaluation.matches import Deals, Progress
from sevens_env._evaluation.results import Rating
from sevens_env._evaluation.statistics import margin

_GROUPS = 64  # of deals, each left out in turn for the intervals
_SEATING = 2**61  # a branch of the stream that no deal has
_ELO = 400 / math.log(10)
_PRIOR = 0.05  # wins added to each pair, so that an unbeaten agent's rating stays finite


def rate(
    deals: Deals, agents: list[Player], count: int, threads: int | None, progress: Progress | None
) -> list[Rating]:
    """Each match is broken into its pairs of seats, which keeps the model's estimate and needs no history."""
    # Chairs are drawn by index, so the order in which the agents were given must not show.
    agents = sorted(agents, key=lambda agent: (agent.sha256 or "", agent.name))
    wins = np.zeros((min(_GROUPS, count), len(agents), len(agents)), np.int64)

    def play(numbers: range) -> tuple[range, Array, Array]:
        chairs = _draw_chairs(deals, numbers, len(agents))
        rewards = deals.play(numbers, agents, chairs).rewards
        return numbers, chairs, (rewards[..., np.newaxis] > rewards[..., np.newaxis, :] + 1e-9).sum(axis=1)

    with in_order(play, matches.blocks(count, agents), matches.thread_count(threads, agents)) as blocks:
        for numbers, chairs, beat in blocks:
            groups = np.array(numbers).reshape(-1, 1, 1) % len(wins)
            np.add.at(wins, (groups, chairs[:, :, np.newaxis], chairs[:, np.newaxis, :]), beat)
            if progress:
                progress(numbers.stop * deals.rules.players, count * deals.rules.players)
    rated = [
        Rating(agent=agent.name, rating=rating, rating_interval=(rating - width, rating + width))
        for agent, rating, width in zip(agents, *fit_with_margins(wins), strict=True)
    ]
    return sorted(rated, key=lambda each: -each.rating)


def _draw_chairs(deals: Deals, numbers: range, agents: int) -> Array:
    tables = batch.deal_tables(
        deals.rules, branch(stream(deals.seed, deals.purpose), _SEATING), np.array(numbers)
    )
    chances = batch.draw_seat_chances(tables, np.arange(len(tables)), deals.rules.players)
    return (chances * agents).astype(np.int64)


def fit_with_margins(wins: Array) -> tuple[list[float], list[float]]:
    """Ratings, and their jackknife margins, from wins[group, winner, loser]."""
    wins = wins * (1 - np.eye(wins.shape[1]))
    total = wins.sum(axis=0)
    left_out = np.array([_fit(total - group) for group in wins])
    errors = left_out.std(axis=0) * math.sqrt(len(wins) - 1)
    # Groups that happen to agree prove little: allow for one result that goes the other way.
    floors = 2 * _ELO / (1 + np.minimum(total.sum(axis=0), total.sum(axis=1)))
    return _fit(total).tolist(), [margin(float(error), len(wins)) for error in np.maximum(errors, floors)]


def _fit(wins: Array) -> Array:
    strengths = choix.ilsr_pairwise_dense(wins + _PRIOR * (1 - np.eye(len(wins))), max_iter=10_000)
    return _ELO * (strengths - strengths.mean())
