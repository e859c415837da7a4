"""Plackett-Luce ratings from mixed tables."""

import math
from typing import Any

import choix
import numpy as np

from sevens_env._agents.player import Player
from sevens_env._engine import batch
from sevens_env._engine.threads import in_order
from sevens_env._evaluation import matches
from sevens_env._evaluation.matches import Deals, Progress
from sevens_env._evaluation.results import Rating
from sevens_env._evaluation.statistics import margin
from sevens_env._evaluation.verdicts import verdict
from sevens_env._game.chance import branch, stream
from sevens_env._util.arrays import Array

_GROUPS = 64  # of deals, each left out in turn for the intervals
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
        rewards = deals.play(numbers, agents, chairs[:, np.newaxis]).rewards
        return numbers, chairs, (rewards[..., np.newaxis] > rewards[..., np.newaxis, :] + 1e-9).sum(axis=1)

    with in_order(play, matches.blocks(count, agents), matches.thread_count(threads, agents)) as blocks:
        for numbers, chairs, beat in blocks:
            groups = np.array(numbers).reshape(-1, 1, 1) % len(wins)
            np.add.at(wins, (groups, chairs[:, :, np.newaxis], chairs[:, np.newaxis, :]), beat)
            if progress:
                progress(numbers.stop * deals.rules.players, count * deals.rules.players)
    (ratings, widths, gap_widths), games = fit_with_margins(wins), count // len(agents) * deals.rules.players
    order, rated = sorted(range(len(agents)), key=lambda index: -ratings[index]), []
    for one, below in zip(order, [*order[1:], None], strict=True):
        name, rating, sentence = agents[one].name, ratings[one], ""
        if below is not None:
            lead, width = rating - ratings[below], gap_widths[one][below]
            sentence = verdict(
                (name, agents[below].name),
                "rating",
                lead,
                (lead - width, lead + width),
                games,
                "games a pairing",
            )
        interval = rating - widths[one], rating + widths[one]
        rated.append(Rating(agent=name, rating=rating, rating_interval=interval, verdict=sentence))
    return rated


def _draw_chairs(deals: Deals, numbers: range, agents: int) -> Array:
    tables = batch.deal_tables(
        deals.rules, branch(stream(deals.seed, deals.purpose), matches.SEATING), np.array(numbers)
    )
    chances = batch.draw_seat_chances(tables, np.arange(len(tables)), deals.rules.players)
    return (chances * agents).astype(np.int64)


def fit_with_margins(wins: Array) -> tuple[list[float], list[float], list[list[float]]]:
    """Ratings, with the jackknife margins of each and of each pair's gap, from wins[group, winner, loser]."""
    wins = wins * (1 - np.eye(wins.shape[1]))
    total = wins.sum(axis=0)
    left_out = np.array([_fit(total - group) for group in wins])
    # Groups that happen to agree prove little: allow for one result that goes the other way.
    floors = 2 * _ELO / (1 + np.minimum(total.sum(axis=0), total.sum(axis=1)))

    def margins(estimates: Array, least: Array) -> Any:
        errors = np.maximum(estimates.std(axis=0) * math.sqrt(len(wins) - 1), least)
        return (margin(1, len(wins)) * errors).tolist()

    gaps = left_out[:, :, np.newaxis] - left_out[:, np.newaxis]
    return _fit(total).tolist(), margins(left_out, floors), margins(gaps, floors[:, np.newaxis] + floors)


def _fit(wins: Array) -> Array:
    strengths = choix.ilsr_pairwise_dense(wins + _PRIOR * (1 - np.eye(len(wins))), max_iter=10_000)
    return _ELO * (strengths - strengths.mean())
