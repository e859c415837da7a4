"""An arm is one side of a row, from its seven outward. Tables here start with the layout's shape."""

import numpy as np

from sevens_env._game.cards import DECK_SIZE, SEVEN, CardSet, count_cards
from sevens_env._game.legality import row_ranks
from sevens_env._game.shared import shared
from sevens_env._util.arrays import Array

ROW_ENDS = 8
NO_CARD = DECK_SIZE
SHAPES = 4


def _tables() -> tuple[Array, ...]:
    lines, inner = np.full((SHAPES, ROW_ENDS, 14), NO_CARD), np.full((SHAPES, DECK_SIZE), NO_CARD)
    arms, (beyond, inward) = np.zeros((SHAPES, ROW_ENDS), np.int64), np.zeros((2, *inner.shape), np.int64)
    for shape, arm in np.ndindex(arms.shape):
        row = row_ranks(ace=shape % 2, build=shape // 2)
        ranks = row[row.index(SEVEN) :: 1 if arm % 2 else -1]
        line = [13 * (arm // 2) + rank for rank in ranks] if len(ranks) > 1 else []
        lines[shape, arm, : len(line)] = line
        inner[shape, line[1:]] = line[:-1]
        for depth, card in enumerate(line):
            arms[shape, arm] |= 1 << card
            beyond[shape, card] |= sum(1 << each for each in line[depth + 1 :])
            inward[shape, card] |= sum(1 << each for each in line[: depth + 1])
    return lines, inner, arms, beyond, inward


# LINES[shape, arm, depth]: an arm's cards in order, then NO_CARD. Arm 2 * suit lies below the seven, and is
# empty under build="up". INNER[shape, card]: the card that this one is laid beside, or NO_CARD for a seven.
# As sets: ARMS[shape, arm], and the cards BEYOND[shape, card] and INWARD[shape, card], itself included.
LINES, INNER, ARMS, BEYOND, INWARD = _tables()
_HELD = np.arange(2**13)[:, np.newaxis] >> np.arange(13) & 1
# [shape, one suit's cards]: all that lie inward of them.
_REACH = np.bitwise_or.reduce(_HELD * INWARD[:, np.newaxis, :13], axis=2).astype(np.int16)


@shared
def outlook(shape: int, hand: CardSet, unseen: CardSet, card: int) -> tuple[int, int]:
    """How many of the others' cards beyond `card` lie before one of ours, and how many do not."""
    beyond, suit = int(BEYOND[shape, card]), card // 13 * 13
    reach = int(_REACH[shape, (beyond & hand) >> suit]) << suit
    return count_cards(beyond & unseen & reach), count_cards(beyond & unseen & ~reach)
