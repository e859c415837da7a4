"""outlook.py and house.py in ONNX, for all cards, rivals and arms at once.

Counts are floats, which hold them exactly. Comments give the axes after the batch's.
"""

from typing import Any

import numpy as np

from sevens_env._agents.networks import house
from sevens_env._agents.networks.embedding import Embedding
from sevens_env._agents.networks.graph import Value
from sevens_env._agents.networks.outlook import PATTERN_CARDS, STANDING_STEPS
from sevens_env._game.arms import ARMS, BEYOND, INNER, ROW_ENDS
from sevens_env._game.cards import DECK_SIZE, SEVEN
from sevens_env._game.observations import layout
from sevens_env._game.rules import (
    BY_ORDER,
    DECKS,
    MAX_PLAYERS,
    MIN_PLAYERS,
    NARROW_MIN_PLAYERS,
    OPEN_LAID,
    PIPS,
    SCORE,
)
from sevens_env._game.scoring import card_pips

CARDS, RIVALS = np.arange(DECK_SIZE), np.arange(1, MAX_PLAYERS)
IS_SEVEN = CARDS % 13 == SEVEN


def _members(sets: Any) -> Any:
    return sets[..., np.newaxis] >> CARDS & 1


class Outlook:
    """The counts that `note_outlook` finds."""

    def __init__(self, seen: Value, wide_parts: int) -> None:
        self.seen, self._wide_parts = seen, wide_parts
        self.hand, self.laid = seen.part(layout.HAND, DECK_SIZE), seen.part(layout.LAYOUT, DECK_SIZE)
        self.scoring, self.passes = self.value(layout.SCORING), self.house_value(layout.PASSES_ALLOWED)
        self.deck = self.house_value(layout.SUITS_OUT).sum(1).look_up(_members(DECKS[:, 0]))
        self.deck *= self.house_value(layout.RANK_RANGE).sum(1).look_up(_members(DECKS[0]))
        self.unseen, is_short = self.deck - self.hand - self.laid, self.deck.sum(1).insert(1) < DECK_SIZE
        is_duel = self.value(layout.PLAYERS) < NARROW_MIN_PLAYERS
        self.is_house = (self.passes + self.scoring.equals(BY_ORDER) + is_duel + is_short) > 0
        shape = (self.value(layout.ACE_RULE) + 2 * self.value(layout.BUILD)).sum(1)
        self.arms = shape.look_up(_members(ARMS))  # arm, card
        self.beyond = shape.look_up(_members(BEYOND)) * self.deck.insert(1)  # card, card
        self.inner = shape.look_up(INNER[..., np.newaxis] == CARDS)
        self._note_rivals()
        self._note_arms()

    def value(self, place: int) -> Value:
        return self.seen.part(place, 1)

    def house_value(self, place: int) -> Value:
        return self.value(self._wide_parts + place) * bool(self._wide_parts)

    def of_rivals(self, start: int) -> Value:
        return self.seats.dot(self.seen.part(start + 1, len(RIVALS)))

    def _note_rivals(self) -> None:
        holds_cards = self.seen.part(layout.HAND_SIZES + 1, len(RIVALS)) > 0
        self.seats = holds_cards.running(1).insert(1).equals(RIVALS[:, np.newaxis]) * holds_cards.insert(1)
        self.is_seated, self.rivals = self.seats.sum(2), holds_cards.sum(1).insert(1)  # rival; 1
        self.sizes, self.size = self.of_rivals(layout.HAND_SIZES), self.value(layout.HAND_SIZES)
        self.passes_left = (self.passes - self.of_rivals(layout.PASSES)).at_least(0)
        self.own_passes = (self.passes - self.value(layout.PASSES)).at_least(0)
        played_by = self.seen.part(layout.PLAYED_BY, DECK_SIZE)
        self.came_from = self.seats @ played_by.insert(1).equals(RIVALS[:, np.newaxis] + 1)  # rival, card
        totals = self.seen.part(layout.TOTALS, 2 * MAX_PLAYERS).reshape(MAX_PLAYERS, 2)
        totals, reached = (totals * np.array([1, 256])).sum(2), np.array(STANDING_STEPS) - 0.5
        gaps = self.seats.dot(totals.part(1, len(RIVALS)) - totals.part(0, 1)).insert(2)
        for_places = 1 - self.value(layout.REWARD).equals(SCORE)
        self.standing = ((gaps > reached) - (0 - gaps > reached)).sum(2) * for_places + 4
        self.rounds_left = (self.value(layout.ROUNDS) - self.value(layout.ROUND) - 1) * for_places

    def _note_arms(self) -> None:
        def before(cards: Value) -> Value:
            """1, card: how many of these lie between it and its seven."""
            return cards.insert(1) @ self.beyond

        ahead = self.hand + self.unseen
        self.next_card = self.arms * ahead.insert(1) * before(ahead).equals(0)  # arm, card
        self.is_open, self.unopened = self.next_card.sum(2), (self.next_card * IS_SEVEN).sum(2)
        by_seat = self.seen.part(layout.LACKS + ROW_ENDS, ROW_ENDS * len(RIVALS))
        lacks = self.seats @ by_seat.reshape(-1, ROW_ENDS)
        at_seven = lacks.apply("Gather", (np.arange(ROW_ENDS) | 1).tolist(), axis=2)
        lacks += (at_seven - lacks) * self.unopened.insert(1)
        self.holders = (1 - lacks) * self.next_card.dot(self.unseen).insert(1) * self.is_seated.insert(2)
        ours, theirs = (self.arms * ~IS_SEVEN * each.insert(1) for each in (self.hand, self.unseen))
        left, steps = (ours + theirs).sum(2), before(ahead * ~IS_SEVEN)
        reach, count, width = (ours * (steps + 1)).max(2), ours.sum(2), left.at_most(PATTERN_CARDS)
        bits = ours * (steps < PATTERN_CARDS) * (width.insert(2) - 1 - steps).power_of_two()
        self.pattern = width.power_of_two() + bits.sum(2)
        self.counts = {"needed": reach - count, "released": left - reach, "ours": count}

        def runs(own: Value, cards: Value, others: Value) -> tuple[Value, Value]:
            by_arm = (own * before(others).equals(0)).sum(2) * (1 - self.unopened)
            safe = (by_arm - (by_arm < left)).at_least(0)
            return (by_arm.sum(1) + (cards * IS_SEVEN).sum(1)).insert(1), safe.sum(1).insert(1)

        self.our_run, self.our_safe = runs(ours, self.hand, self.unseen)
        self.their_run, self.their_safe = runs(theirs, self.unseen, self.hand)


class Rows:
    """An embedding's rows, from `first` on in the weights, by their features' counts."""

    def __init__(self, features: Embedding, weights: str, first: int = 0) -> None:
        self._features, self._weights, self._first = features.features, weights, first

    def __call__(self, name: str, **counts: Any) -> Value:
        """A count beyond its feature's size is cut to the largest."""
        start, sizes = self._features[name]
        index: Any = 0
        for count, size in sizes.items():
            given = counts[count]
            last = size - 1
            cut = given.at_most(last).at_least(0) if isinstance(given, Value) else np.minimum(given, last)
            index = index * size + cut
        return (index + self._first + start).look_up(self._weights)


class HouseRows:
    """Sums of the rows that house.py writes; zero under other rules."""

    def __init__(self, at: Outlook, weights: str, first: int) -> None:
        self._at, self._embed, self._crowd = at, Rows(house.FEATURES, weights, first), at.rivals - 1
        self._knockout, self._is_house = at.house_value(layout.KNOCKOUT), at.is_house.insert(2)
        by_courts = np.array([[card_pips(card, 0, courts) for card in range(DECK_SIZE)] for courts in (0, 1)])
        pips = at.house_value(layout.COURTS).sum(1).look_up(by_courts)
        self._pips = pips + pips.equals(0) * at.value(layout.ACE_POINTS)

    def rivals(self) -> Value:
        """rival, width"""
        at, embed = self._at, self._embed
        rows = embed(
            "rival", rivals=self._crowd, rival=RIVALS - 1, passes_left=at.passes_left, hand_size=at.sizes - 1
        )
        rows += embed(
            "pressure", passes_left=at.passes_left, options=at.holders.sum(2), lead=at.sizes - at.size + 4
        )
        is_later_round = at.value(layout.ROUND) > 0
        rows += embed("standing", scoring=at.scoring, gap=at.standing) * is_later_round.insert(2)
        return rows * at.is_seated.insert(2) * self._is_house

    def table(self) -> Value:
        """1, width"""
        at, embed, crowd = self._at, self._embed, self._crowd
        reserve, rules = at.our_safe + at.own_passes, {"knockout": self._knockout, "passes": at.passes}
        longer = reserve - at.their_safe - at.passes_left.part(0, 1) + 6
        duel = embed("duel", **rules, longer_reserve=longer, shorter_hand=at.sizes.part(0, 1) - at.size + 3)
        deck = (at.deck.sum(1).insert(1) * 0.125).apply("Floor")
        return self._is_house * (
            at.is_open.insert(1) @ self._arms("table's arm")
            + embed("own size", crowd=crowd, passes_left=at.own_passes, hand_size=at.size)
            + embed("reserve", crowd=crowd, reserve=reserve, their_run=at.their_run)
            + embed("race", crowd=crowd, our_run=at.our_run, blocked=at.size - at.our_run)
            + embed("goal", scoring=at.scoring, reward=at.value(layout.REWARD), rounds_left=at.rounds_left)
            + embed(
                "rules", sevens_first=at.value(layout.SEVENS_FIRST), build=at.value(layout.BUILD), **rules
            )
            + embed("seating", players=at.value(layout.PLAYERS) - MIN_PLAYERS, deck=deck)
            + duel * at.rivals.equals(1).insert(2)
        )

    def moves(self) -> Value:
        """action, width"""
        at, embed = self._at, self._embed
        was_played = 1 - at.value(layout.OPENING).equals(OPEN_LAID) * IS_SEVEN
        beside = at.inner @ (at.came_from * was_played.insert(1)).swap()  # card, rival
        cards = at.next_card.swap() @ self._arms("move's arm")
        cards += beside @ embed("beside", crowd=self._crowd, rival=RIVALS - 1, passes_left=at.passes_left)
        cards += embed("shed", pips=self._pips) * at.scoring.equals(PIPS).insert(2)
        passing = embed("pass", crowd=self._crowd, passes_left=at.own_passes, our_safe=at.our_safe)
        return cards.apply("Concat", passing.name, axis=1) * self._is_house

    def _arms(self, name: str) -> Value:
        """arm, width"""
        at, embed = self._at, self._embed
        our_pips = ((at.arms.dot(at.hand * self._pips) + 3) * 0.25).apply("Floor")
        their_pips = ((at.arms.dot(at.unseen * self._pips) + 7) * 0.125).apply("Floor")
        waiting = at.passes + self._knockout
        rows = embed(f"{name} pattern", crowd=self._crowd, waiting=waiting, pattern=at.pattern)
        rows += embed(f"{name} counts", seven=at.unopened + at.arms.dot(at.hand * IS_SEVEN), **at.counts)
        by_pips = embed(f"{name} pips", our_pips=our_pips, their_pips=their_pips)
        return rows + by_pips * at.scoring.equals(PIPS).insert(2)
