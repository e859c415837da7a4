"""What each legal move is worth, from what the mover knows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sevens_env._agents.networks.slots import EMPTY, actions_by_slot
from sevens_env._agents.player import Player
from sevens_env._agents.search.posterior import holding_chances
from sevens_env._agents.search.reader import posterior_for
from sevens_env._agents.search.shared_playouts import SharedPlayouts
from sevens_env._engine import batch
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import encoding_named, requirements_of
from sevens_env._game.rules import MAX_PLAYERS, WIN, Rules
from sevens_env._game.scoring import reward_swing
from sevens_env._util.arrays import Array, Bytes

_BURN_IN, _DEALS_AT_ONCE = 200, 16_384
_LEAST_STOCK = 4096  # rounds


class MoveValues(NamedTuple):
    """For one position."""

    actions: Array  # [move]
    returns: Array  # [chain, move]: means over a chain's deals. Chains are independent; its deals are not.
    holding: Array  # [card, seat]
    deals: int
    swing: float  # how far one deal can easily move a return
    wins: Array  # [move]: the chance to win the match; empty unless it was asked for

    @property
    def values(self) -> Array:
        return self.returns.mean(axis=0)

    def value(self, move: int) -> tuple[float, float]:
        """A move's mean return, and the margin of that."""
        return self._mean_and_margin(self.returns[:, move], 0.95)

    def lead(self, of: int, over: int, confidence: float = 0.95) -> tuple[float, float]:
        """The same for one move's lead over another."""
        if of == over:
            return 0.0, 0.0
        return self._mean_and_margin(self.returns[:, of] - self.returns[:, over], confidence)

    def _mean_and_margin(self, by_chain: Array, confidence: float) -> tuple[float, float]:
        # Deals that happen to agree prove little: allow for one that differs.
        error = np.hypot(by_chain.std(ddof=1) / np.sqrt(len(by_chain)), self.swing / self.deals)
        return float(by_chain.mean()), float(stdtrit(len(by_chain) - 1, (1 + confidence) / 2) * error)


class MoveEvaluator:
    """All seats are taken to play like the model."""

    def __init__(self, model: Player, rules: Rules, deals: int, with_wins: bool = False) -> None:
        """`deals` is the most that any position will be given."""
        model, self._encoding = model.under(requirements_of(rules)), encoding_named("history", rules)
        self._model, self._rules, self._with_wins = model, rules, with_wins
        self._playouts = SharedPlayouts(model.stand_in().likeliest(), 0, max(2 * deals, _LEAST_STOCK))

    def evaluate(self, matches: Sequence[Match], streams: Array, chains: int, draws: int) -> list[MoveValues]:
        """On `draws` deals from each of `chains`."""
        seen = [match.observe(match.table.seat, self._encoding).values() for match in matches]
        observations, masks = map(np.stack, zip(*seen, strict=True))
        return self.evaluate_rows(observations, masks, streams, chains, draws)

    def evaluate_rows(
        self, histories: Bytes, masks: Bytes, streams: Array, chains: int, draws: int
    ) -> list[MoveValues]:
        step = max(_DEALS_AT_ONCE // (chains * draws), 1)
        parts = (slice(start, start + step) for start in range(0, len(masks), step))
        return [
            each
            for part in parts
            for each in self._evaluate(histories[part], masks[part], streams[part], chains, draws)
        ]

    def _evaluate(
        self, observations: Bytes, masks: Bytes, streams: Array, chains: int, draws: int
    ) -> list[MoveValues]:
        legal, count = actions_by_slot(masks), len(masks)
        dealt = posterior_for(
            batch.tables_seen_in(observations, self._encoding), streams, self._model, chains, _BURN_IN
        ).tables(np.arange(count), draws)
        tried, moves = legal != EMPTY, legal.repeat(chains * draws, axis=0)
        returns = self._playouts.returns(dealt, moves).reshape(count, chains, draws, -1).mean(axis=2)
        by_win, players = returns, self._rules.players
        if self._with_wins and self._rules.reward != "win":
            dealt["reward"] = WIN
            by_win = self._playouts.returns(dealt, moves).reshape(count, chains * draws, -1)
        wins = (by_win.mean(axis=1) * (players - 1) + 1) / players
        holding = holding_chances(dealt["hands"].reshape(count, -1, MAX_PLAYERS))
        return [
            MoveValues(
                legal[row, tried[row]],
                returns[row][:, tried[row]],
                holding[row, :, :players],
                chains * draws,
                reward_swing(self._rules),
                wins[row, tried[row] & self._with_wins],
            )
            for row in range(count)
        ]
