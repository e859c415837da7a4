"""The matches that a run learns from. They are dealt afresh for each update, so a run's state holds none."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from sevens_env._agents.networks.slots import EMPTY
from sevens_env._agents.player import Player
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._agents.rollout import Choices, play_on
from sevens_env._engine import kernels
from sevens_env._engine.records import TABLE, join, take
from sevens_env._engine.threads import slices
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.chance import Purpose, stream
from sevens_env._game.rules import DECKS, MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError
from sevens_env.training._config import Config
from sevens_env.training._league import LEARNER, League
from sevens_env.training._rule_mix import RuleMix

_CHOICES_IN_A_ROUND = 30
_FRUITLESS_TRIES = 100


class Rollout(NamedTuple):
    """One thread's share of an update's play."""

    config: Config
    league: League
    learner: PolicyPlayer
    opponents: Sequence[Player]
    decisions: int
    random: np.random.Generator

    @property
    def players(self) -> list[Player]:
        """As lineups index them."""
        return [self.league.behaviour_player or self.learner, *self.opponents]

    @property
    def playout_players(self) -> list[Player]:
        """The learner, or its stand-in, takes its most likely moves, so that playouts are quieter."""
        return [(self.league.playout_player or self.learner).likeliest(), *self.opponents]

    def matches(self, gathered: Callable[[], int]) -> Iterator[tuple[Array, Array]]:
        """Tables and lineups to play, until enough of the learner's choices have been `gathered`."""
        tries = 0
        while (missing := self.decisions - gathered()) > 0:
            if (tries := tries + 1) > _FRUITLESS_TRIES and not gathered():
                raise SevensError("these rules give a seat no choice to make, so there is nothing to learn")
            yield self._fresh_matches(missing)

    def _fresh_matches(self, decisions: int) -> tuple[Array, Array]:
        """They give the learner about so many choices."""
        tables = deal(self.config.tables, decisions // 4 + 8, self.random)
        lineups = self.league.lineups(tables["players"].astype(np.int64), self.random)
        is_seated = np.arange(MAX_PLAYERS) < tables["players"][:, np.newaxis]
        seats = ((lineups == LEARNER) & is_seated).sum(axis=1)
        deck_share = np.bitwise_count(tables["deck"]) / DECK_SIZE
        in_a_round = _CHOICES_IN_A_ROUND * deck_share**1.5 + tables["passes"] * tables["players"] / 3
        expected = (in_a_round * seats * tables["rounds"] / tables["players"]).cumsum()
        count = min(len(tables), int(np.searchsorted(expected, 1.1 * decisions)) + 1)
        kernels.start_matches(tables, np.arange(count))
        return tables[:count], lineups[:count]

    def chosen(self, available: int) -> Array:
        return np.sort(self.random.permutation(available)[: self.decisions])

    def chosen_from(self, episodes: Array) -> tuple[Array, Array]:
        """Of rows that come latest first, and which of them start an episode. A memory needs whole ones."""
        if not isinstance(self.learner, RecurrentPlayer):
            return self.chosen(len(episodes)), np.ones(self.decisions, np.bool_)
        distinct, which = np.unique(episodes, return_inverse=True)
        shuffled = self.random.permutation(len(distinct))[which]
        rows = np.lexsort((-np.arange(len(which)), shuffled))[: self.decisions]
        return rows, np.diff(which[rows], prepend=-1) != 0

    def positions(self) -> tuple[Array, Array]:
        """The tables, and their lineups, at the learner's choices in whole matches."""
        seen: list[tuple[Array, Array]] = []
        for tables, lineups in self.matches(lambda: sum(len(lineups) for _, lineups in seen)):

            def keep(choices: Choices, tables: Array = tables, lineups: Array = lineups) -> None:
                if choices.agent == LEARNER:
                    seen.append((take(tables, choices.rows), lineups[choices.rows]))

            rewards = np.zeros((len(tables), MAX_PLAYERS))
            play_on(tables, np.arange(len(tables)), rewards, self.players, lineups, watch=keep)
        found, seated = zip(*seen, strict=True)
        chosen = self.chosen(sum(map(len, seated)))
        return take(join(list(found)), chosen), np.concatenate(seated)[chosen]

    def policy(self, observations: Array, masks: Bytes, starts: Array | None = None) -> tuple[Array, Array]:
        """[position, slot]: the legal actions, and the learner's log-probabilities."""
        if isinstance(self.learner, RecurrentPlayer) and starts is not None:
            legal, logits = self.learner.scores_along(observations, masks, starts)
        else:
            parts = slices(len(masks), -(-len(masks) // self.learner.rows_at_once))
            scores = [self.learner.scores(observations[part], masks[part]) for part in parts]
            legal, logits = map(np.concatenate, zip(*scores, strict=True))
        return legal, log_softmax(np.where(legal == EMPTY, -np.inf, logits), axis=1)


def unit_scales(squares: Array, tables: Array) -> Array:
    """Brings gains to unit size within each kind of reward, so that chips do not drown out wins."""
    kinds = 3 * tables["scoring"] + tables["reward"]
    means = np.bincount(kinds, squares)[kinds] / np.bincount(kinds)[kinds]
    return 1 / np.sqrt(np.where(means > 0, means, 1))


def deal(mixes: list[RuleMix], count: int, random: np.random.Generator) -> Array:
    """Seeded tables in random order, each with rules drawn from the mix."""
    odds = np.array([mix.weight / np.mean(mix.rounds) for mix in mixes])
    drawn = random.choice(len(mixes), count, p=odds / odds.sum())
    tables = np.zeros(count, TABLE)
    for index, mix in enumerate(mixes):
        mix.draw(tables, np.flatnonzero(drawn == index), random)
    tables["deck"] = DECKS[tables["suits"], tables["ranks"]]
    kernels.seed_tables(tables, stream(int(random.integers(2**63)), Purpose.TRAINING), np.arange(count))
    return tables
