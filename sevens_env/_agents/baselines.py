"""The rule-based players: the baselines `random`, `greedy` and `heuristic`, and two levels."""

from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.observe import read_mask
from sevens_env._game.arms import BEYOND, outlook
from sevens_env._game.cards import DECK_SIZE, PASS, CardSet, count_cards, lowest_card, nth_card
from sevens_env._game.observations import layout
from sevens_env._game.observations.layout import deck_seen, house_value, read_cards, shape_of
from sevens_env._game.rules import PIPS
from sevens_env._game.scoring import card_pips, hand_pips
from sevens_env._util.arrays import Array, Bytes

_ANY_CARD, _MOST_PIPS, _TABLE_WISDOM, _OWN_CARDS, _NO_BIG_GIFTS = range(5)

# The heuristic's weights, each for one card.
_NEEDED = 1.0  # another seat's card that must be laid before one of ours can be
_FREED = 0.3  # our own card further along the row
_RELEASED = 0.5  # another seat's card that this lets out, with none of ours behind it
_THREAT = 2.0  # how much more a released card costs while some seat is nearly out
_PIP = 0.05  # a pip shed or freed, under `pips`
_NEARLY_OUT = 2
_BIG_GIFT = 4  # others' cards behind ours, at which `medium` notices that it is helping them


class _View(NamedTuple):
    """All that a rule player looks at."""

    hand: CardSet
    unseen: CardSet
    shape: int
    pips: tuple[int, int]  # the rules `ace_points` and `courts`
    scoring: int
    fewest: int  # cards in another hand that is still in play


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
    """Takes the action that its rule values most, and the lowest id among equals."""

    def __init__(self, name: str, rule: int) -> None:
        super().__init__(name, deterministic=True)
        self.rule = rule

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        _choose_by_rule(self.rule, observations, masks, self.encoding.house, actions)
        return actions

    def chances_of(self, observations: Array, masks: Bytes, actions: Array) -> Array:
        return (self.choose(observations, masks, actions) == actions).astype(np.float64)


def rule_player(name: str) -> Player:
    rules = {"greedy": _MOST_PIPS, "heuristic": _TABLE_WISDOM, "easy": _OWN_CARDS, "medium": _NO_BIG_GIFTS}
    return RandomPlayer() if name == "random" else RulePlayer(name, rules[name])


@kernel
def _choose_randomly(masks: Array, chances: Array, actions: Array) -> None:
    for row in range(len(masks)):
        actions[row] = _any_action(read_mask(masks[row]), chances[row])


@kernel
def _choose_by_rule(rule: int, observations: Array, masks: Array, house: int, actions: Array) -> None:
    for row in range(len(masks)):
        seen, fewest = observations[row], DECK_SIZE
        for seat in range(1, seen[layout.PLAYERS]):
            fewest = min(fewest, seen[layout.HAND_SIZES + seat] or DECK_SIZE)
        hand = read_cards(seen, layout.HAND)
        view = _View(
            hand,
            deck_seen(seen, house) & ~hand & ~read_cards(seen, layout.LAYOUT),
            shape_of(seen),
            (seen[layout.ACE_POINTS], house_value(seen, house, layout.COURTS)),
            seen[layout.SCORING],
            fewest,
        )
        actions[row] = _best_action(rule, read_mask(masks[row]), view)


@inlined
def choose_at_table(rule: int, table: Any, legal: CardSet, chance: float) -> int:
    """The same choice without an observation. Of the other hands, only the sizes are read."""
    if rule == _ANY_CARD:
        return _any_action(legal, chance)
    hand, fewest = table.hands[table.seat], DECK_SIZE
    for seat in range(table.players):
        if seat != table.seat:
            fewest = min(fewest, count_cards(table.hands[seat]) or DECK_SIZE)
    view = _View(
        hand,
        table.deck & ~hand & ~table.layout,
        table.ace + 2 * table.build,
        (table.ace_points, table.courts),
        table.scoring,
        fewest,
    )
    return _best_action(rule, legal, view)


@inlined
def _any_action(legal: CardSet, chance: float) -> int:
    return nth_card(legal, int(chance * count_cards(legal)))


@inlined
def _best_action(rule: int, legal: CardSet, view: _View) -> int:
    action, best, cards = PASS, -np.inf, legal & view.hand
    while cards:
        card = lowest_card(cards)
        cards &= cards - 1
        if legal >> PASS & 1 and _would_sooner_pass(rule, card, view):
            continue
        value = _value(rule, card, view)
        if value > best:
            action, best = card, value
    return action


@inlined
def _would_sooner_pass(rule: int, card: int, view: _View) -> bool:
    """Than play a card that helps only the others. Keeping a pass in reserve does far worse."""
    beyond = BEYOND[view.shape, card]
    gift = 0 if beyond & view.hand else count_cards(beyond & view.unseen)
    return (rule == _TABLE_WISDOM and gift > 0) or (rule == _NO_BIG_GIFTS and gift >= _BIG_GIFT)


@inlined
def _value(rule: int, card: int, view: _View) -> float:
    if rule == _MOST_PIPS:
        return card_pips(card, *view.pips)
    beyond = BEYOND[view.shape, card]
    ours = beyond & view.hand
    if rule == _TABLE_WISDOM:  # work toward our own far cards, and sit on a card that only others need
        needed, released = outlook(view.shape, view.hand, view.unseen, card)
        release_cost = _RELEASED * _THREAT if view.fewest <= _NEARLY_OUT else _RELEASED
        value = _NEEDED * needed + _FREED * count_cards(ours) - release_cost * released
        return value + _PIP * hand_pips(ours | 1 << card, *view.pips) if view.scoring == PIPS else value
    # A beginner plays where it holds the most, then its highest card, and does not think of holding one back.
    is_big_gift = rule == _NO_BIG_GIFTS and not ours and count_cards(beyond & view.unseen) >= _BIG_GIFT
    return count_cards(ours) - is_big_gift + card_pips(card, *view.pips) / 100
