"""The rule-based players: the baselines `random`, `greedy` and `heuristic`, and two levels."""

from typing import Any

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.arms import BEYOND, outlook, shape_of
from sevens_env._core.cards import PASS, CardSet, count_cards, lowest_card, nth_card
from sevens_env._core.rules import PIPS
from sevens_env._core.scoring import card_pips, hand_pips
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._observations import layout
from sevens_env._observations.layout import read_cards

_ANY_CARD, _MOST_PIPS, _TABLE_WISDOM, _OWN_CARDS, _NO_BIG_GIFTS = range(5)

# The heuristic's weights, each for one card.
_NEEDED = 1.0  # another seat's card that must be laid before one of ours can be
_FREED = 0.3  # our own card further along the row
_RELEASED = 0.5  # another seat's card that this lets out, with none of ours behind it
_THREAT = 2.0  # how much more a released card costs while some seat is nearly out
_PIP = 0.05  # a pip shed or freed, under `pips`
_NEARLY_OUT = 2
_BIG_GIFT = 4  # others' cards behind ours, at which `medium` notices that it is helping them


class RandomPlayer(Player):
    rule = _ANY_CARD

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
        self.rule = rule

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        _choose_by_rule(self.rule, observations, masks, actions)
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
        actions[row] = _any_card(cards, chances[row]) if cards else PASS


@kernel
def _choose_by_rule(rule: int, observations: Array, masks: Array, actions: Array) -> None:
    for row in range(len(masks)):
        seen, is_threatened = observations[row], False
        for seat in range(1, seen[layout.PLAYERS]):
            is_threatened |= seen[layout.HAND_SIZES + seat] <= _NEARLY_OUT
        known = shape_of(seen), seen[layout.ACE_POINTS], seen[layout.SCORING], is_threatened
        actions[row] = _best_card(rule, read_cards(masks[row], 0), read_cards(seen, layout.HAND), known)


@inlined
def choose_at_table(rule: int, table: Any, cards: CardSet, chance: float) -> int:
    """The same choice without an observation. Of the other hands, only the sizes are read."""
    if rule == _ANY_CARD:
        return _any_card(cards, chance)
    is_threatened = False
    for seat in range(table.players):
        is_threatened |= (seat != table.seat) & (count_cards(table.hands[seat]) <= _NEARLY_OUT)
    known = table.ace + 2 * table.build, table.ace_points, table.scoring, is_threatened
    return _best_card(rule, cards, table.hands[table.seat], known)


@inlined
def _any_card(cards: CardSet, chance: float) -> int:
    return nth_card(cards, int(chance * count_cards(cards)))


@inlined
def _best_card(rule: int, cards: CardSet, hand: CardSet, known: Any) -> int:
    action, best = PASS, -np.inf
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        value = _value(rule, hand, card, known)
        if value > best:
            action, best = card, value
    return action


@inlined
def _value(rule: int, hand: CardSet, card: int, known: Any) -> float:
    shape, ace_points, scoring, is_threatened = known
    if rule == _MOST_PIPS:
        return card_pips(card, ace_points)
    ours = BEYOND[shape, card] & hand
    if rule == _TABLE_WISDOM:  # work toward our own far cards, and sit on a card that only others need
        needed, released = outlook(shape, hand, card)
        release_cost = _RELEASED * _THREAT if is_threatened else _RELEASED
        value = _NEEDED * needed + _FREED * count_cards(ours) - release_cost * released
        return value + _PIP * hand_pips(ours | 1 << card, ace_points) if scoring == PIPS else value
    # A beginner plays where it holds the most, then its highest card, and does not think of holding one back.
    is_big_gift = rule == _NO_BIG_GIFTS and not ours and count_cards(BEYOND[shape, card]) >= _BIG_GIFT
    return count_cards(ours) - is_big_gift + card_pips(card, ace_points) / 100
