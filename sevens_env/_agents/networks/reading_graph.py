"""The `reading` network in ONNX: clues.py for all cards, rivals and arms at once.

Comments give the axes after the batch's.
"""

import numpy as np

from sevens_env._agents.networks import clues
from sevens_env._agents.networks.graph import Graph, Value
from sevens_env._agents.networks.moves import MovesNetwork
from sevens_env._agents.networks.network import Network
from sevens_env._agents.networks.outlook_graph import CARDS, IS_SEVEN, RIVALS, HouseRows, Outlook, Rows
from sevens_env._agents.networks.reading_layers import (
    Backend,
    Inputs,
    apply_layers,
    dense_layer,
    padded_links,
)
from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.cards import ACTIONS, DECK_SIZE
from sevens_env._game.observations import layout
from sevens_env._game.rules import BY_ORDER, NARROW_MIN_PLAYERS, OPEN_ANY, OPENING_CARDS, PIPS


class _RoundClues(Outlook):
    """The counts that `clues.note_round` finds."""

    def __init__(self, seen: Value, wide_parts: int) -> None:
        super().__init__(seen, wide_parts)
        self.is_wide, sevens_first = bool(wide_parts), self.value(layout.SEVENS_FIRST)
        self.players = self.rivals + 1 - NARROW_MIN_PLAYERS
        self.narrow_scoring = self.scoring * (self.scoring < BY_ORDER)
        self.order = seen.part(layout.ORDER, DECK_SIZE)
        self.played = self.came_from * (self.order > 0).insert(1)  # rival, card
        self.chosen = (self.order > 0) * (1 - sevens_first * IS_SEVEN)
        has_begun = (self.order.max(1) > 0).insert(1)
        self.fitted = (self.beyond * self.order.insert(2)).max(1) + has_begun * IS_SEVEN
        self.next_fitted = self.next_card.dot(self.fitted)
        self.since = self.chosen.insert(1) * (self.order.insert(1) > self.next_fitted.insert(2))  # arm, card
        self._note_plays(sevens_first)
        if self.is_wide:
            self._note_passes()

    def _note_plays(self, sevens_first: Value) -> None:
        together = self.played.swap() @ self.played  # card, card
        later, chosen = self.order.insert(1), together * self.chosen.insert(1)
        self.preferred = chosen * (later > self.fitted.insert(2)) * (self.order.insert(2) > later)
        self.waited = self.preferred.sum(2)
        self.age = (chosen * (later > self.order.insert(2))).sum(2)
        had_options = (self.played * (self.holders @ self.since)).sum(1) > 0
        self.choice = (2 * (self.preferred.sum(1) > 0)).at_least(had_options)
        reached = (together + together @ self.beyond.swap()) > 0
        needed, tail = (self.beyond * reached * (1 - together)).sum(2), (self.beyond * (1 - reached)).sum(2)
        self.worth = {
            "shown": ((self.beyond * together).sum(2) > 0) * (1 + needed),
            "tail": tail.at_most(4) * ~IS_SEVEN + (clues.FREE_SEVEN + sevens_first) * IS_SEVEN,
            "unseen": self.beyond.dot(self.unseen),
        }

    def _note_passes(self) -> None:
        players, opening = self.value(layout.PLAYERS), self.value(layout.OPENING)
        movers = self.seen.part(layout.PLAYED_BY, DECK_SIZE) - 1
        openers = opening.sum(1).look_up(np.array(OPENING_CARDS)[:, np.newaxis] == 1 << CARDS)
        after_dealer = self.value(layout.DEALER) + 1
        first = (openers * movers).sum(1).insert(1) + opening.equals(OPEN_ANY) * after_dealer

        def offsets(seats: Value) -> Value:
            return seats - first + players * (seats < first)

        is_later = offsets((self.seats * RIVALS).sum(2)).insert(2) > offsets(movers).insert(1)  # rival, card
        plays = self.played @ (self.order.insert(2) < self.order.insert(1) + 1)
        used = self.seen.part(layout.LAPS, DECK_SIZE).insert(1) - is_later - plays
        used = used.at_least(0).at_most(self.passes.insert(2)) * (self.order > 0).insert(1)

        def used_by(places: Value) -> Value:
            return used @ self.order.insert(2).equals(places.insert(1))

        own = (used * self.played).sum(1)
        self.freedom = 2 * (own > (used_by(self.fitted) * self.played).sum(1)) + (own < self.passes)
        self.declined = (self.passes - self.passes_left).insert(2) - used_by(self.next_fitted)  # rival, arm

    def arm_rows(self, embed: Rows, name: str) -> Value:
        """arm, width"""
        pips_side = self.scoring.equals(PIPS) * (1 + np.arange(ROW_ENDS) % 2)
        pattern = embed(f"{name} pattern", pips_side=pips_side, pattern=self.pattern)
        return pattern + embed(f"{name} counts", unopened=self.unopened, **self.counts)


def _cells(at: _RoundClues, embed: Rows) -> Value:
    """rival, arm, width"""

    def weighed(flags: Value, rows: Value) -> Value:
        """From [rival, arm, card] and [card, width]."""
        return flags @ rows.insert(1)

    def of_last(values: Value) -> Value:
        return (last * values.insert(1).insert(1)).sum(3)

    is_ours, unseen = at.next_card.dot(at.hand).insert(1), at.arms.dot(at.unseen).insert(1)
    holds = (1 - is_ours) * (clues.LACKED + at.holders * (1 + at.holders.sum(1).equals(1).insert(1)))
    played, sizes = at.played.insert(2), at.sizes.insert(2)
    since, here = played * at.since.insert(1), played * at.arms.insert(1)  # rival, arm, card
    places = here * at.order.insert(1).insert(1)
    last = here * places.equals(places.max(3).insert(3))
    beyond, has_played = (last @ at.beyond.insert(1)) * at.arms.insert(1), last.sum(3)
    gap = (beyond * at.laid.insert(1).insert(1)).sum(3)
    manner = {"waited": of_last(at.waited), "choice": of_last(at.choice), "next_is_ours": is_ours}
    of_the_last = embed("last play", gap=gap, unseen=unseen, **manner)
    of_the_last += embed("last play's age", gap=gap, age=of_last(at.age), beyond=beyond.sum(3))
    related = {"waited": at.waited, **at.worth}
    rows = (
        at.arm_rows(embed, "arm").insert(1)
        + embed("next card", holds=holds, ignored=since.sum(3), unseen=unseen)
        + embed("room", holds=holds, hand_size=sizes, unseen=unseen)
        + embed("seating", players=at.players.insert(1), seat=RIVALS[:, np.newaxis], holds=holds)
        + of_the_last * has_played.insert(3)
        + weighed(here, embed("play here", choice=at.choice, **related))
        + weighed(last @ at.preferred.insert(1), embed("preferred to the last play", **related))
        + weighed(last @ at.preferred.swap().insert(1), embed("sat on for the last play", **related))
        + weighed(since * at.holders.insert(3), embed("played since the next card fitted", **related))
    )
    if not at.is_wide:
        return rows
    freedom, passing = of_last(at.freedom), {"declined": at.declined, "unseen": unseen}
    promise = has_played + freedom.equals(1) + freedom.equals(3)
    return rows + at.is_house.insert(2).insert(3) * (
        embed("declined", holds=holds, passes_left=at.passes_left.insert(2), **passing)
        + embed("promise", crowd=at.rivals.insert(1) - 1, promise=promise, pattern=at.pattern.insert(1))
        + embed("last play's freedom", freedom=freedom, hand_size=sizes - 1, **passing) * has_played.insert(3)
        + weighed(here, embed("freedom here", freedom=at.freedom, **related))
    )


def _rivals(at: _RoundClues, embed: Rows) -> Value:
    """rival, width"""
    manner = {"waited": at.waited, "choice": at.choice}
    plays = embed("play", **manner, **at.worth)
    plays += embed("recent play", age=at.age, **manner) * (at.age < 2).insert(2)
    if at.is_wide:
        plays += embed("freedom", freedom=at.freedom, **at.worth) * at.is_house.insert(2)
    return (
        embed("lead", players=at.players, seat=RIVALS, lead=at.sizes - at.size + 4)
        + embed("options", hand_size=at.sizes, options=at.holders.sum(2))
        + embed("passes", players=at.players, passes=at.of_rivals(layout.PASSES))
        + embed("standing", scoring=at.narrow_scoring, gap=at.standing)
        + at.played @ plays
    )


def _table(at: _RoundClues, embed: Rows) -> Value:
    """1, width"""
    ace, rules = at.value(layout.ACE_POINTS), (at.value(layout.SEVENS_FIRST), at.value(layout.BUILD))
    ace_pips = (1 + (ace > 1) + (ace > 11)) * at.scoring.equals(PIPS)
    return (
        at.is_open.insert(1) @ at.arm_rows(embed, "table's arm")
        + embed("own size", players=at.players, hand_size=at.size)
        + embed("goal", scoring=at.narrow_scoring, reward=at.value(layout.REWARD), rounds_left=at.rounds_left)
        + embed("house rules", sevens_first=rules[0], build=rules[1], ace_pips=ace_pips)
    )


def _legal(at: _RoundClues) -> Value:
    """action. Under a fixed opening the first move is forced, so it does not matter that all sevens count."""
    playable = (at.next_card.sum(1) > 0) * at.hand
    must_be_seven = at.value(layout.SEVENS_FIRST) * ((playable * IS_SEVEN).sum(1).insert(1) > 0)
    may_pass = (at.own_passes > 0) * (at.laid.sum(1).insert(1) > 0)
    return (playable * (1 - must_be_seven * ~IS_SEVEN)).apply("Concat", may_pass.name, axis=1)


def reading_graph(node: Graph, network: Network, base: MovesNetwork, wide_parts: int) -> str:
    at, tensors = _RoundClues(Value(node, "observation"), wide_parts), network.tensors
    others = Rows(clues.OTHERS, weights := node.constant(tensors["others.weight"]))
    opened = at.next_card.swap().apply("Pad", [0, 0, 0, 0, 1, 0])  # action, arm
    seats, table, moves = _rivals(at, others), _table(at, others), opened @ at.arm_rows(others, "move's arm")
    if wide_parts:
        house = HouseRows(at, weights, clues.HOUSE)
        seats, table, moves = seats + house.rivals(), table + house.table(), moves + house.moves()

    hidden, base_logits = base.judging_graph(at.seen, at if wide_parts else None)
    given = Inputs(
        _cells(at, Rows(clues.CELLS, node.constant(tensors["cells.weight"]))),
        seats.insert(2),
        *(each.insert(1) for each in (table, moves, hidden, base_logits.insert(2))),
    )
    seated = at.is_seated.reshape(-1, 1, 1)
    links = padded_links(
        opened.insert(1),
        lambda values, axis: values.apply("LogSoftmax", axis=axis),
        live=seated * (at.arms.dot(at.unseen) > 0).reshape(1, -1, 1),
        seated=seated,
        legal=_legal(at).reshape(1, -1, 1),
    )
    backend = Backend(
        lambda name, values: values.dense(*dense_layer(tensors, name)),
        Value.relu,
        lambda values: values.apply("Exp"),
        Value.at_least,
        lambda one, other: one.apply("Concat", other.name, axis=-1),
    )
    return apply_layers(given, links, tensors["trust"], backend).logits.reshape(ACTIONS).name
