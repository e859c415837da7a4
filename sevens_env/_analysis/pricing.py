"""What each legal move is worth, from what the mover knows."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sevens_env._agents.player import Player
from sevens_env._agents.posterior import holding_chances
from sevens_env._agents.reader import posterior_for, shared_playouts
from sevens_env._base.arrays import Array, Bytes
from sevens_env._core import observation as layout
from sevens_env._core.rules import MAX_PLAYERS, SCORE
from sevens_env._networks.slots import legal_cards_by_slot

_BURN_IN, _DEALS_AT_ONCE = 200, 16_384


class Prices(NamedTuple):
    """For one position."""

    actions: Array  # [move]
    returns: Array  # [chain, move]: means over a chain's deals. Chains are independent; its deals are not.
    holding: Array  # [card, seat]

    @property
    def values(self) -> Array:
        return self.returns.mean(axis=0)

    def lead(self, of: int, over: int, confidence: float = 0.95) -> tuple[float, float]:
        """One move's mean lead over another, and the margin of that."""
        gaps = self.returns[:, of] - self.returns[:, over]
        error = gaps.std(ddof=1) / np.sqrt(len(gaps))
        return float(gaps.mean()), float(stdtrit(len(gaps) - 1, (1 + confidence) / 2) * error)


def price(
    observations: Bytes, masks: Bytes, streams: Array, model: Player, chains: int, draws: int
) -> list[Prices]:
    """`draws` deals from each of `chains`; fewer where every playout must run on through later rounds."""
    left = observations[:, layout.ROUNDS] - observations[:, layout.ROUND]
    lengths = np.maximum(
        draws // np.where(observations[:, layout.REWARD] == SCORE, 1, 2 * left.astype(int) - 1), 1
    )
    found: dict[int, Prices] = {}
    for length in np.unique(lengths).tolist():
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(
            alike, min(len(alike), -(-len(alike) * chains * length // _DEALS_AT_ONCE))
        ):
            prices = _price(observations[rows], masks[rows], streams[rows], model, chains, length)
            found.update(zip(rows.tolist(), prices, strict=True))
    return [found[row] for row in range(len(masks))]


def _price(
    observations: Bytes, masks: Bytes, streams: Array, model: Player, chains: int, draws: int
) -> list[Prices]:
    count, cards = len(masks), legal_cards_by_slot(masks)
    dealt = posterior_for(observations, streams, model, chains, _BURN_IN).tables(np.arange(count), draws)
    tried = np.arange(cards.shape[1]) < masks.sum(axis=1, keepdims=True)
    moves = np.where(tried, cards, -1).repeat(chains * draws, axis=0)
    returns = (
        shared_playouts(dealt, moves, model.stand_in().likeliest())
        .reshape(count, chains, draws, -1)
        .mean(axis=2)
    )
    holding = holding_chances(dealt["hands"].reshape(count, -1, MAX_PLAYERS))
    return [
        Prices(
            cards[row, tried[row]],
            returns[row][:, tried[row]],
            holding[row, :, : observations[row, layout.PLAYERS]],
        )
        for row in range(count)
    ]
