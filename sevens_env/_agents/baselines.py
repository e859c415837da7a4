"""The rule-based players: the baselines `random`, `greedy` and `heuristic`, and two levels."""

from typing import Any

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._base.arrays import Array, Bytes
from sevens_env._core import observation as layout
from sevens_env._core.arms import BEYOND, shape_of
from sevens_env._core.cards import PASS, CardSet, count_cards, lowest_card, nth_card
from sevens_env._core.legality import next_outward
from sevens_env._core.observation import read_cards
from sevens_env._core.rules import PIPS
from sevens_env._core.scoring import card_pips, hand_pips
from sevens_env._engine.compiling import inlined, kernel

_MOST_PIPS, _TABLE_WISDOM, _OWN_CARDS, _NO_BIG_GIFTS = range(4)

# The heuristic's weights, each for one card.
_NEEDED = 1.0  # another seat's card that must be laid before one of ours can be
_FREED = 0.3  # our own card further along the row
_RELEASED = 0.5  # another seat's card that this lets out, with none of ours behind it
_THREAT = 2.0  # how much more a released card costs while some seat is nearly out
_PIP = 0.05  # a pip shed or freed, under `pips`
_NEARLY_OUT = 2
_BIG_GIFT = 4  # others' cards behind ours, at which `medium` notices that it is helping them


class RandomPlayer(Player):
    def __init__(self) -> None:
        super().__init__("random", deterministic=False)

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        _choose_randomly(masks, chances, actions)
        return actions

    def probabilities(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        return masks / masks.sum(axis=1, keepdims=True)


class RulePlayer(Player):
    """Plays the card that its rule values most, and the lowest id among equals."""

    def __init__(self, name: str, rule: int) -> None:
        super().__init__(name, deterministic=True)
        self._rule = rule

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        _choose_by_rule(self._rule, observations, masks, actions)
        return actions

    def chances_of(self, observations: Array, masks: Bytes, actions: Array) -> Array:
        return (self.choose(observations, masks, actions) == actions).astype(np.float64)


def random() -> Player:
    return RandomPlayer()


def greedy() -> Player:
    return RulePlayer("greedy", _MOST_PIPS)


def heuristic() -> Player:
    return RulePlayer("heuristic", _TABLE_WISDOM)


def easy() -> Player:
    return RulePlayer("easy", _OWN_CARDS)


def medium() -> Player:
    return RulePlayer("medium", _NO_BIG_GIFTS)


@kernel
def _choose_randomly(masks: Array, chances: Array, actions: Array) -> None:
    for row in range(len(masks)):
        cards = read_cards(masks[row], 0)
        actions[row] = nth_card(cards, int(chances[row] * count_cards(cards))) if cards else PASS


@kernel
def _choose_by_rule(rule: int, observations: Array, masks: Array, actions: Array) -> None:
    for row in range(len(masks)):
        seen, cards = observations[row], read_cards(masks[row], 0)
        hand = read_cards(seen, layout.HAND)
        actions[row], best = PASS, -np.inf
        while cards:
            card = lowest_card(cards)
            cards &= cards - 1
            value = _value(rule, seen, hand, card)
            if value > best:
                actions[row], best = card, value


@inlined
def _value(rule: int, seen: Any, hand: CardSet, card: int) -> float:
    if rule == _MOST_PIPS:
        return card_pips(card, seen[layout.ACE_POINTS])
    if rule == _TABLE_WISDOM:
        return _table_wisdom(seen, hand, card)
    # A beginner plays where it holds the most, then its highest card, and does not think of holding one back.
    beyond = BEYOND[shape_of(seen), card]
    is_big_gift = rule == _NO_BIG_GIFTS and not beyond & hand and count_cards(beyond) >= _BIG_GIFT
    return count_cards(beyond & hand) - is_big_gift + card_pips(card, seen[layout.ACE_POINTS]) / 100


@inlined
def _table_wisdom(seen: Any, hand: CardSet, card: int) -> float:
    """Work toward our own far cards, and sit on a card that only others need."""
    ace, build = seen[layout.ACE_RULE], seen[layout.BUILD]
    ours, needed, released = 0, 0, 0
    ends = next_outward(1 << card, ace, build)
    while ends:  # a seven opens two
        step, waiting = ends & -ends, 0
        ends ^= step
        while step:
            if step & hand:
                ours, needed, waiting = ours | step, needed + waiting, 0
            else:
                waiting += 1
            step = next_outward(step, ace, build)
        released += waiting

    release_cost = _RELEASED
    for seat in range(1, seen[layout.PLAYERS]):
        if seen[layout.HAND_SIZES + seat] <= _NEARLY_OUT:
            release_cost = _RELEASED * _THREAT
    value = _NEEDED * needed + _FREED * count_cards(ours) - release_cost * released
    if seen[layout.SCORING] == PIPS:
        value += _PIP * hand_pips(ours | 1 << card, seen[layout.ACE_POINTS])
    return value
