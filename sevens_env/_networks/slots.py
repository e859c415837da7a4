"""Logits by slot: a row's legal cards fill its first slots in order, and PASS pads the rest."""

from typing import Any

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.cards import PASS, count_cards, lowest_card
from sevens_env._core.legality import MAX_CHOICES
from sevens_env._core.observation import read_cards
from sevens_env._engine.compiling import inlined, kernel


def blank_slots(count: int) -> tuple[Array, Array]:
    return np.empty((count, MAX_CHOICES), np.int64), np.zeros((count, MAX_CHOICES))


def legal_cards_by_slot(masks: Bytes) -> Array:
    cards = np.empty((len(masks), MAX_CHOICES), np.int64)
    _list_all(masks, cards)
    return cards


def by_slot(logits: Array, masks: Bytes) -> tuple[Array, Array]:
    """From logits [row, 53]."""
    cards = legal_cards_by_slot(masks)
    return cards, np.take_along_axis(logits, cards, axis=1).astype(np.float64)


def pick(cards: Array, logits: Array, chances: Array, deterministic: bool) -> Array:
    """An action for each row, or -1 where the logits give no probabilities."""
    actions = np.empty(len(cards), np.int64)
    _pick(cards, logits, chances, deterministic, actions)
    return actions


def chances_of(cards: Array, logits: Array, actions: Array) -> Array:
    """The probability of one action in each row, or NaN where the logits give none."""
    chances = np.empty(len(cards))
    _weigh(cards, logits, actions, chances)
    return chances


@inlined
def list_cards(mask: Any, cards: Any) -> int:
    legal = read_cards(mask, 0)
    count = count_cards(legal)
    for slot in range(MAX_CHOICES):
        cards[slot] = lowest_card(legal | 1 << PASS)
        legal &= legal - 1
    return count


@kernel
def _list_all(masks: Array, cards: Array) -> None:
    for row in range(len(masks)):
        list_cards(masks[row], cards[row])


@kernel
def _pick(cards: Array, logits: Array, chances: Array, deterministic: bool, actions: Array) -> None:
    for row in range(len(cards)):
        count, best, has_nan = 1, 0, False
        while count < MAX_CHOICES and cards[row, count] != PASS:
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
        actions[row] = cards[row, max(chosen, 0)] if is_sound else -1


@kernel
def _weigh(cards: Array, logits: Array, actions: Array, chances: Array) -> None:
    for row in range(len(cards)):
        count, highest, total, own = 1, logits[row, 0], 0.0, 0.0
        while count < MAX_CHOICES and cards[row, count] != PASS:
            count, highest = count + 1, max(highest, logits[row, count])
        for slot in range(count):
            weight = np.exp(np.float32(logits[row, slot] - highest))
            total, own = total + weight, own + weight * (cards[row, slot] == actions[row])
        chances[row] = own / total
