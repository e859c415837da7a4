"""Logits by slot: a row's legal actions fill its first slots in order, and the rest are EMPTY."""

from typing import Any

import numpy as np

from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.observe import read_mask
from sevens_env._game.cards import count_cards, lowest_card
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._util.arrays import Array, Bytes

EMPTY = -1


def blank_slots(count: int) -> tuple[Array, Array]:
    return np.empty((count, MAX_CHOICES), np.int64), np.zeros((count, MAX_CHOICES))


def actions_by_slot(masks: Bytes) -> Array:
    legal = np.empty((len(masks), MAX_CHOICES), np.int64)
    _list_all(masks, legal)
    return legal


def by_slot(logits: Array, masks: Bytes) -> tuple[Array, Array]:
    """From logits [row, 53]."""
    legal = actions_by_slot(masks)
    return legal, np.take_along_axis(logits, legal, axis=1).astype(np.float64)


def pick(legal: Array, logits: Array, chances: Array, deterministic: bool) -> Array:
    """An action for each row, or -1 where the logits give no probabilities."""
    actions = np.empty(len(legal), np.int64)
    _pick(legal, logits, chances, deterministic, actions)
    return actions


def chances_of(legal: Array, logits: Array, actions: Array) -> Array:
    """The probability of one action in each row, or NaN where the logits give none."""
    chances = np.empty(len(legal))
    _weigh(legal, logits, actions, chances)
    return chances


@inlined
def list_actions(mask: Any, actions: Any) -> int:
    """Returns how many there are."""
    legal = read_mask(mask)
    count = count_cards(legal)
    for slot in range(MAX_CHOICES):
        actions[slot] = lowest_card(legal) if legal else EMPTY
        legal &= legal - 1
    return count


@kernel
def _list_all(masks: Array, legal: Array) -> None:
    for row in range(len(masks)):
        list_actions(masks[row], legal[row])


@kernel
def _pick(legal: Array, logits: Array, chances: Array, deterministic: bool, actions: Array) -> None:
    for row in range(len(legal)):
        count, best, has_nan = 1, 0, False
        while count < MAX_CHOICES and legal[row, count] != EMPTY:
            best = count if logits[row, count] > logits[row, best] else best
            has_nan |= np.isnan(logits[row, count])
            count += 1
        chosen = best
        if not deterministic:
            total = 0.0
            for slot in range(count):
                total += np.exp(logits[row, slot] - logits[row, best])
            chosen, rest = -1, chances[row] * total
            while rest >= 0 and chosen + 1 < count:
                chosen += 1
                rest -= np.exp(logits[row, chosen] - logits[row, best])
        is_sound = np.isfinite(logits[row, best]) and not has_nan
        actions[row] = legal[row, max(chosen, 0)] if is_sound else -1


@kernel
def _weigh(legal: Array, logits: Array, actions: Array, chances: Array) -> None:
    for row in range(len(legal)):
        count, highest, total, own = 1, logits[row, 0], 0.0, 0.0
        while count < MAX_CHOICES and legal[row, count] != EMPTY:
            count, highest = count + 1, max(highest, logits[row, count])
        for slot in range(count):
            weight = np.exp(np.float32(logits[row, slot] - highest))
            total, own = total + weight, own + weight * (legal[row, slot] == actions[row])
        chances[row] = own / total
