"""`reader`: search on deals that are weighed by how the other seats have played."""

from functools import cached_property

import numpy as np

from sevens_env._agents.networks.slots import EMPTY, actions_by_slot
from sevens_env._agents.player import Player, encoded
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._agents.search.posterior import NOISE, Posterior
from sevens_env._agents.search.search import Searcher
from sevens_env._agents.search.shared_playouts import SharedPlayouts
from sevens_env._engine import batch
from sevens_env._game.observations.encodings import HISTORY
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import rows_of

CHAINS, BURN_IN, DRAWS_A_LAP = 10, 160, 4
STAND_IN_NOISE = 0.06  # a stand-in also misses the moves that its network makes by reading
_POSITIONS_AT_ONCE = 256
# The base's opinion counts as so many playouts in which two moves differ; more, if it reads the table.
_TRUST, _TRUST_IN_A_READER = 12, 32
_ODDS_PER_LOGIT, _LONGEST_ODDS = 0.02, -0.4
_STANDARD_ERRORS = 1.8  # behind the leader, at which a move leaves the race
_MOST_ROUNDS_PLAYED, _STOCK = 4, 1024  # as `SharedPlayouts` takes them
_SMALL_BUDGET = CHAINS * DRAWS_A_LAP * 8  # under one lap of eight cards; a larger one finishes its last lap
_QUIET_DRAWS = 96  # if no playout has differed by now, the move does not matter


def posterior_for(
    tables: Array, streams: Array, model: Player, each: int = CHAINS, burn_in: int = BURN_IN
) -> Posterior:
    """Under the model's quick stand-in."""
    quick = model.stand_in()
    noise = NOISE if quick is model else STAND_IN_NOISE
    return Posterior(
        tables, np.zeros(len(tables), np.int64), streams, quick, each=each, burn_in=burn_in, noise=noise
    )


class Reader(Searcher):
    """Races the legal moves on shared deals, a lap at a time, until one is left or the budget is spent."""

    block = 256

    def __init__(self, base: Player, rollouts: int, name: str) -> None:
        super().__init__(base, rollouts, name)
        self.encoding, self._quick = HISTORY, base.stand_in().likeliest()
        self._trust = _TRUST if base.stand_in() is base else _TRUST_IN_A_READER

    @cached_property
    def _playouts(self) -> SharedPlayouts:
        return SharedPlayouts(self._quick, _MOST_ROUNDS_PLAYED, min(_STOCK, self.rollouts))

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        seen, legal = encoded(observations, self.encoding, self.base.encoding), actions_by_slot(masks)
        actions = self.player.choose(seen, masks, chances)
        # The log-odds that a move does better than the usual one, where they differ.
        odds = np.where(legal == actions[:, np.newaxis], 0, _LONGEST_ODDS)
        if isinstance(self.base, PolicyPlayer):
            logits = np.where(legal == EMPTY, -1e9, self.base.scores(seen, masks)[1].clip(-1e9))
            odds = _ODDS_PER_LOGIT * (logits - logits.max(axis=1, keepdims=True))
            odds = odds if self._trust == _TRUST_IN_A_READER else odds.clip(_LONGEST_ODDS)
        leanings = np.tanh(odds / 2) * self._trust
        racing = (legal != EMPTY) & (leanings > -_STANDARD_ERRORS * np.sqrt(self._trust))
        undecided, streams = np.flatnonzero(racing.sum(axis=1) > 1), (chances * 2**53).astype(np.int64)
        for start in range(0, len(undecided), _POSITIONS_AT_ONCE):
            rows = undecided[start : start + _POSITIONS_AT_ONCE]
            with rows_of(rows):
                posterior = posterior_for(
                    batch.tables_seen_in(observations[rows], self.encoding), streams[rows], self.base
                )
                actions[rows] = legal[rows, self._race(posterior, legal[rows], racing[rows], leanings[rows])]
        return actions

    def _race(self, posterior: Posterior, legal: Array, racing: Array, leanings: Array) -> Array:
        """Each position's winning slot."""
        count, slots = legal.shape
        gains, squares, differing = np.zeros((3, count, slots, slots))  # of one slot's return over another's
        spent, leaders, lap = np.zeros(count), leanings.argmax(axis=1), CHAINS * DRAWS_A_LAP
        live, drawn, is_small = np.arange(count), 0, self.rollouts < _SMALL_BUDGET
        turns = np.arange(lap).reshape(DRAWS_A_LAP, CHAINS).T.ravel()  # part of a lap uses every chain first
        while len(live):
            moves = racing[live].sum(axis=1)
            affordable = (self.rollouts - spent[live]) // moves
            draws = np.minimum(affordable, lap) if is_small else np.full(len(live), lap)
            is_tried = racing[live, np.newaxis] & (turns < draws[:, np.newaxis])[..., np.newaxis]
            tried = np.where(is_tried, legal[live, np.newaxis], EMPTY).reshape(-1, slots)
            dealt = posterior.tables(live, DRAWS_A_LAP)
            with rows_of(live.repeat(lap)):
                returns = self._playouts.returns(dealt, tried).reshape(len(live), lap, slots)
            both = racing[live, :, np.newaxis] & racing[live, np.newaxis]
            gaps = (returns[..., np.newaxis] - returns[:, :, np.newaxis]) * both[:, np.newaxis]
            gains[live] += gaps.sum(axis=1)
            squares[live] += (gaps**2).sum(axis=1)
            differing[live] += (gaps != 0).sum(axis=1)
            spent[live] += np.where(draws < lap, self.rollouts, lap * moves)
            drawn += lap

            # In units of a typical difference, so that one rule serves every kind of reward.
            sizes = np.sqrt(
                (squares[live].sum(axis=(1, 2)) + 1e-12) / (differing[live].sum(axis=(1, 2)) + 1e-12)
            )
            over_leader = gains[live, :, leaders[live]] / sizes[:, np.newaxis]
            leads = np.where(racing[live], over_leader + leanings[live], -np.inf)
            leaders[live] = leads.argmax(axis=1)
            variances = squares[live, :, leaders[live]] / sizes[:, np.newaxis] ** 2
            errors = np.sqrt(variances + self._trust)
            racing[live] &= leads - leads.max(axis=1, keepdims=True) > -_STANDARD_ERRORS * errors
            if drawn >= _QUIET_DRAWS:
                racing[live] &= variances > 0
            racing[live, leaders[live]] = True
            live = live[(racing[live].sum(axis=1) > 1) & (spent[live] < self.rollouts)]
        return leaders
