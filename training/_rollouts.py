"""Collects the learner's decisions, and finds what each was worth by playing it out both ways.

The gap between two moves is small beside the luck of the deal. So at each decision a second move is drawn
from the policy, and both are played out on the same deal. Their difference is an estimate of the advantage
with the luck cancelled, and it costs nothing where the two draws agree.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from sevens_env._agents.player import Player, sample
from sevens_env._agents.playing import Choices, movers_returns, play_on
from sevens_env._base.arrays import Array
from sevens_env._core.cards import PASS
from sevens_env._core.chance import Purpose, stream
from sevens_env._core.rules import MAX_PLAYERS, RULE_FIELDS, rule_code
from sevens_env._engine import batch, kernels
from sevens_env._engine.records import TABLE, join, take
from sevens_env._engine.threads import run_all, slices
from sevens_env._networks.compiled_moves import CompiledMoves, Features, features
from sevens_env._networks.network import Network
from sevens_env.training._config import Config, TableMix
from sevens_env.training._league import LEARNER, League

_TIES_KEPT = 1 / 16  # a decision without a gain feeds only the entropy bonus, so a few stand for all
_CHOICES_IN_A_ROUND = 30


class Comparisons(NamedTuple):
    features: Features
    slots: Array  # [position, 2]: the two moves
    log_probabilities: Array  # [position, 2]
    gains: Array  # the first move's return minus the second's, scaled
    weights: Array  # how many decisions each position stands for


def collect(
    config: Config, learner: Network, league: League, decisions: int, random: np.random.Generator
) -> Comparisons:
    """Fresh deals each time, so that a run's state is its weights, optimiser and league alone."""
    agents = league.agents(learner, random)
    threads = config.threads if all(agent.thread_safe for agent in agents) else 1
    shares = [part.stop - part.start for part in slices(decisions, threads)]
    jobs = list(zip(shares, random.spawn(len(shares)), strict=True))
    parts = run_all(lambda job: _compare(config, learner, league, agents, *job), jobs)
    found = Features(*map(np.concatenate, zip(*(part.features for part in parts), strict=True)))
    return Comparisons(found, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


def _compare(
    config: Config,
    learner: Network,
    league: League,
    agents: list[Player],
    count: int,
    random: np.random.Generator,
) -> Comparisons:
    tables, lineups = _decisions(config, league, agents, count, random)
    observations, masks = batch.observe(tables, np.arange(count), learner.encoding)
    cards, logits = CompiledMoves(learner).scores(observations, masks)
    log_probabilities = log_softmax(np.where(cards == PASS, -np.inf, logits), axis=1)
    probabilities = np.exp(log_probabilities)
    slots = np.stack([sample(probabilities, random.random(count)) for _ in range(2)], axis=1)

    differing = np.flatnonzero(slots[:, 0] != slots[:, 1])
    moves = np.take_along_axis(cards[differing], slots[differing], axis=1).ravel()
    players = [agents[LEARNER].likeliest(), *agents[1:]]
    returns = movers_returns(tables, differing.repeat(2), moves, players, lineups)
    gains = np.zeros(count)
    kinds = 3 * tables["scoring"][differing] + tables["reward"][differing]
    gains[differing] = _scaled(returns[0::2] - returns[1::2], kinds)

    kept = (gains != 0) | (random.random(count) < _TIES_KEPT)
    kept[0] = True  # never none
    return Comparisons(
        features(observations[kept], masks[kept]),
        slots[kept],
        np.take_along_axis(log_probabilities[kept], slots[kept], axis=1),
        gains[kept],
        np.where(gains[kept] != 0, 1, 1 / _TIES_KEPT),
    )


def _scaled(gains: Array, kinds: Array) -> Array:
    """To unit size within each kind of reward, so that chips and pips do not drown out wins."""
    squares = np.bincount(kinds, gains**2)[kinds] / np.bincount(kinds)[kinds]
    return gains / np.sqrt(np.where(squares > 0, squares, 1))


def _decisions(
    config: Config, league: League, agents: list[Player], count: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """The tables, and their lineups, at `count` of the learner's choices in whole matches."""
    seen: list[tuple[Array, Array]] = []
    while (missing := count - sum(len(lineups) for _, lineups in seen)) > 0:
        tables = _deal(config.tables, missing // 4 + 8, random)
        lineups = league.lineups(tables["players"].astype(np.int64), random)
        seats = (lineups == LEARNER).sum(axis=1).clip(max=tables["players"])
        expected = (_CHOICES_IN_A_ROUND * seats * tables["rounds"] / tables["players"]).cumsum()
        rows = np.arange(min(len(tables), int(np.searchsorted(expected, 1.1 * missing)) + 1))
        kernels.start_matches(tables, rows)

        def keep(choices: Choices, tables: Array = tables, lineups: Array = lineups) -> None:
            if choices.agent == LEARNER:
                seen.append((take(tables, choices.rows), lineups[choices.rows]))

        play_on(tables, rows, np.zeros((len(rows), MAX_PLAYERS)), agents, lineups, watch=keep)
    chosen = np.sort(random.permutation(count - missing)[:count])
    return take(join([tables for tables, _ in seen]), chosen), np.concatenate([each for _, each in seen])[
        chosen
    ]


def _deal(mixes: list[TableMix], count: int, random: np.random.Generator) -> Array:
    """Seeded tables in random order, each with rules drawn from the mix."""
    odds = np.array([mix.weight / np.mean(mix.rounds) for mix in mixes])
    drawn = random.choice(len(mixes), count, p=odds / odds.sum())
    tables = np.zeros(count, TABLE)
    for index, mix in enumerate(mixes):
        rows = np.flatnonzero(drawn == index)
        for name in RULE_FIELDS:
            codes = [rule_code(name, value) for value in getattr(mix, name)]
            tables[name][rows] = random.choice(codes, len(rows)) if len(codes) > 1 else codes[0]
    kernels.seed_tables(tables, stream(int(random.integers(2**63)), Purpose.TRAINING), np.arange(count))
    return tables
