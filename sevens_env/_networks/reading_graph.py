"""The `reading` network in ONNX: clues.py and `card_logits`, for all cards, seats and arms at once.

Counts are floats, which hold them exactly. Comments give the axes after the batch's.
"""

from typing import Any

import numpy as np

from sevens_env._core.arms import ARMS, BEYOND, INNER, LINES, ROW_ENDS, SHAPES
from sevens_env._core.cards import DECK_SIZE, SEVEN
from sevens_env._core.legality import row_end
from sevens_env._core.rules import MAX_PLAYERS, NARROW_MIN_PLAYERS, PIPS, SCORE
from sevens_env._networks import clues
from sevens_env._networks.graph import Graph, Value
from sevens_env._networks.moves import MovesNetwork
from sevens_env._networks.network import Network
from sevens_env._networks.reading_layers import BASE_SCALE, LOWEST_ODDS, ODDS_SCALE, dense_layer
from sevens_env._observations import layout
from sevens_env._observations.layout import OBSERVATION_SIZE

_CARDS, _SEATS = np.arange(DECK_SIZE), np.arange(1, MAX_PLAYERS)
_IS_SEVEN = _CARDS % 13 == SEVEN
_FAR_BELOW = -1e9


def _members(sets: Any) -> Any:
    return sets[..., np.newaxis] >> _CARDS & 1


class _Position:
    """The counts that `clues.note_round` finds."""

    def __init__(self, seen: Value) -> None:
        def value(place: int) -> Value:
            return seen.part(place, 1)

        self.seen = seen
        self.hand, self.laid = seen.part(layout.HAND, DECK_SIZE), seen.part(layout.LAYOUT, DECK_SIZE)
        self.order, self.unseen = seen.part(layout.ORDER, DECK_SIZE), 1 - self.hand - self.laid
        self.players, self.scoring = value(layout.PLAYERS), value(layout.SCORING)
        self.is_seated = self.players > _SEATS  # seat
        played_by = seen.part(layout.PLAYED_BY, DECK_SIZE)
        self.played = played_by.insert(1).equals(_SEATS[:, np.newaxis] + 1)  # seat, card
        self.chosen = self.laid * (1 - value(layout.SEVENS_FIRST) * _IS_SEVEN)

        shape = (value(layout.ACE_RULE) + 2 * value(layout.BUILD)).sum(1)
        self.arms = shape.look_up(_members(ARMS))  # arm, card
        self.beyond = shape.look_up(_members(BEYOND))  # card, card
        inner = shape.look_up(INNER[..., np.newaxis] == _CARDS)
        self.fitted = inner.dot(self.order) + self.laid.sum(1).insert(1).at_most(1) * _IS_SEVEN
        self._note_arms(shape)
        self._note_plays(value(layout.SEVENS_FIRST))

    def _note_arms(self, shape: Value) -> None:
        by_depth = np.where(LINES[..., np.newaxis] == _CARDS, np.arange(LINES.shape[2])[:, np.newaxis], 0)
        depths, depth = shape.look_up(by_depth.sum(axis=2)), self.arms.dot(self.laid)
        self.next_card = self.arms * depths.equals(depth.insert(2))  # arm, card
        self.is_open, self.unseen_here = self.next_card.sum(2), self.arms.dot(self.unseen)
        ends = [[row_end(card, each % 2, each // 2) for card in range(DECK_SIZE)] for each in range(SHAPES)]
        at_end = self.next_card @ shape.look_up(np.array(ends)[..., np.newaxis] == np.arange(ROW_ENDS))
        lacks = self.seen.part(layout.LACKS + ROW_ENDS, ROW_ENDS * len(_SEATS)).reshape(len(_SEATS), ROW_ENDS)
        self.holders = (1 - lacks @ at_end.swap()) * self.next_card.dot(self.unseen).insert(1)  # seat, arm
        self.holders = self.holders * self.is_seated.insert(2)
        self.since = self.chosen.insert(1) * (
            self.order.insert(1) > self.next_card.dot(self.fitted).insert(2)
        )

        left = (self.arms * ~_IS_SEVEN).dot(1 - self.laid)
        steps = depths - depth.at_least(1).insert(2)
        ours = self.arms * self.hand.insert(1) * ~_IS_SEVEN
        reach, count, width = (ours * (steps + 1)).max(2), ours.sum(2), left.at_most(6)
        pattern = width.power_of_two() + (
            ours * (steps < 6) * (width.insert(2) - 1 - steps).power_of_two()
        ).sum(2)
        pips_side = self.scoring.equals(PIPS) * (1 + np.arange(ROW_ENDS) % 2)
        self.arm_counts = (
            {"pips_side": pips_side, "pattern": pattern},
            {"unopened": depth.equals(0), "needed": reach - count, "released": left - reach, "ours": count},
        )

    def _note_plays(self, sevens_first: Value) -> None:
        together = self.played.swap() @ self.played  # card, card
        later = self.order.insert(1)
        self.preferred = (
            together
            * self.chosen.insert(1)
            * (later > self.fitted.insert(2))
            * (self.order.insert(2) > later)
        )
        self.waited = self.preferred.sum(2)
        self.age = (together * self.chosen.insert(1) * (later > self.order.insert(2))).sum(2)
        had_options = (self.played * (self.holders @ self.since)).sum(1) > 0
        self.choice = (2 * (self.preferred.sum(1) > 0)).at_least(had_options)
        reached = (together + together @ self.beyond.swap()) > 0
        needed, tail = (self.beyond * reached * (1 - together)).sum(2), (self.beyond * (1 - reached)).sum(2)
        self.worth = {
            "shown": ((self.beyond * together).sum(2) > 0) * (1 + needed),
            "tail": tail.at_most(4) * ~_IS_SEVEN + (clues.FREE_SEVEN + sevens_first) * _IS_SEVEN,
            "unseen": self.beyond.dot(self.unseen),
        }


class _Embedding:
    def __init__(self, node: Graph, features: clues.Embedding, weights: Any) -> None:
        self._features, self._weights = features.features, node("Identity", weights)

    def __call__(self, name: str, **counts: Any) -> Value:
        """A count beyond its feature's size is cut to the largest."""
        start, sizes = self._features[name]
        index: Any = 0
        for count, size in sizes.items():
            given = counts[count]
            index = index * size + (
                given.at_most(size - 1).at_least(0) if isinstance(given, Value) else given
            )
        return (index + start).look_up(self._weights)

    def arms(self, name: str, at: _Position) -> Value:
        """arm, width"""
        return self(f"{name} pattern", **at.arm_counts[0]) + self(f"{name} counts", **at.arm_counts[1])


def _cells(at: _Position, embed: _Embedding) -> Value:
    """seat, arm, width"""

    def weighed(flags: Value, rows: Value) -> Value:
        """From [seat, arm, card] and [card, width]."""
        return flags @ rows.insert(1)

    def of_last(values: Value) -> Value:
        return (last * values.insert(1).insert(1)).sum(3)

    is_ours, unseen = at.next_card.dot(at.hand).insert(1), at.unseen_here.insert(1)
    holds = (1 - is_ours) * (clues.LACKED + at.holders * (1 + at.holders.sum(1).equals(1).insert(1)))
    played = at.played.insert(2)
    since, here = played * at.since.insert(1), played * at.arms.insert(1)  # seat, arm, card
    places = here * at.order.insert(1).insert(1)
    last = here * places.equals(places.max(3).insert(3))
    beyond = (last @ at.beyond.insert(1)) * at.arms.insert(1)
    gap = (beyond * at.laid.insert(1).insert(1)).sum(3)
    sizes = at.seen.part(layout.HAND_SIZES + 1, len(_SEATS))
    manner = {
        "waited": of_last(at.waited),
        "choice": of_last(at.choice),
        "unseen": unseen,
        "next_is_ours": is_ours,
    }
    of_the_last = embed("last play", gap=gap, **manner)
    of_the_last += embed("last play's age", gap=gap, age=of_last(at.age), beyond=beyond.sum(3))
    related = {"waited": at.waited, **at.worth}
    return (
        embed.arms("arm", at).insert(1)
        + embed("next card", holds=holds, ignored=since.sum(3), unseen=unseen)
        + embed("room", holds=holds, hand_size=sizes.insert(2), unseen=unseen)
        + embed(
            "seating",
            players=at.players.insert(1) - NARROW_MIN_PLAYERS,
            seat=_SEATS[:, np.newaxis],
            holds=holds,
        )
        + of_the_last * last.sum(3).insert(3)
        + weighed(here, embed("play here", choice=at.choice, **related))
        + weighed(last @ at.preferred.insert(1), embed("preferred to the last play", **related))
        + weighed(last @ at.preferred.swap().insert(1), embed("sat on for the last play", **related))
        + weighed(since * at.holders.insert(3), embed("played since the next card fitted", **related))
    )


def _seats(at: _Position, embed: _Embedding) -> Value:
    """seat, width"""
    seen = at.seen
    players = at.players - NARROW_MIN_PLAYERS
    manner = {"waited": at.waited, "choice": at.choice}
    sizes, totals = seen.part(layout.HAND_SIZES + 1, len(_SEATS)), seen.part(layout.TOTALS, 2 * MAX_PLAYERS)
    totals = (totals.reshape(MAX_PLAYERS, 2) * np.array([1, 256])).sum(2)
    gaps = (totals.part(1, len(_SEATS)) - totals.part(0, 1)).insert(2)
    reached = np.array(clues.STANDING_STEPS) - 0.5
    steps = ((gaps > reached) - (0 - gaps > reached)).sum(2) * (1 - seen.part(layout.REWARD, 1).equals(SCORE))
    recent = embed("recent play", age=at.age, **manner) * (at.age < 2).insert(2)
    return (
        embed("lead", players=players, seat=_SEATS, lead=sizes - seen.part(layout.HAND_SIZES, 1) + 4)
        + embed("options", hand_size=sizes, options=at.holders.sum(2))
        + embed("passes", players=players, passes=seen.part(layout.PASSES + 1, len(_SEATS)))
        + embed("standing", scoring=at.scoring, gap=steps + 4)
        + at.played @ (embed("play", **manner, **at.worth) + recent)
    )


def _table(at: _Position, embed: _Embedding) -> Value:
    """1, width"""

    def value(place: int) -> Value:
        return at.seen.part(place, 1)

    rounds_left = (value(layout.ROUNDS) - value(layout.ROUND) - 1) * (1 - value(layout.REWARD).equals(SCORE))
    ace = value(layout.ACE_POINTS)
    ace_pips = (1 + (ace > 1) + (ace > 11)) * at.scoring.equals(PIPS)
    return (
        at.is_open.insert(1) @ embed.arms("table's arm", at)
        + embed("own size", players=at.players - NARROW_MIN_PLAYERS, hand_size=value(layout.HAND_SIZES))
        + embed("goal", scoring=at.scoring, reward=value(layout.REWARD), rounds_left=rounds_left)
        + embed(
            "house rules",
            sevens_first=value(layout.SEVENS_FIRST),
            build=value(layout.BUILD),
            ace_pips=ace_pips,
        )
    )


def _legal(at: _Position) -> Value:
    """Under a fixed opening the first move is forced, so it does not matter that all sevens count."""
    playable = (at.next_card.sum(1) > 0) * at.hand
    must_be_seven = at.seen.part(layout.SEVENS_FIRST, 1) * ((playable * _IS_SEVEN).sum(1).insert(1) > 0)
    return playable * (1 - must_be_seven * ~_IS_SEVEN)


def reading_graph(node: Graph, network: Network, base: MovesNetwork) -> str:
    def dense(name: str, values: Value) -> Value:
        return Value(node, node.dense(values.name, *dense_layer(network.tensors, name)))

    at, tensors = _Position(Value(node, "observation")), network.tensors
    others, seated = _Embedding(node, clues.OTHERS, tensors["others.weight"]), at.is_seated.insert(2)
    live = (seated * (at.unseen_here > 0).insert(1)).insert(3)
    cells = _cells(at, _Embedding(node, clues.CELLS, tensors["cells.weight"])).relu() * live
    seats = (_seats(at, others) + dense("seat_cells", cells.sum(2))).relu()
    around = dense("cell_arm", cells.sum(1)).insert(1) + dense("cell_seat", seats).insert(2)
    cells = (cells + dense("cell_cell", cells) + around).relu() * live
    seats = (seats + dense("seat_again", cells.sum(2))).relu() * seated
    table = (_table(at, others) + dense("table_seats", seats.sum(1).insert(1))).relu()
    rivals = (dense("rival_seat", seats) + dense("rival_table", table)).relu()
    threats = (dense("threat", rivals) + (1 - seated) * _FAR_BELOW).apply("Softmax", axis=1)

    judged = base.judging_graph(node, at.seen.part(0, OBSERVATION_SIZE).name)
    hidden, base_logits = (Value(node, name) for name in judged)
    log_odds = (base_logits + (1 - _legal(at)) * _FAR_BELOW).apply("LogSoftmax", axis=1).insert(2)
    low_odds = log_odds.at_least(LOWEST_ODDS) * ODDS_SCALE
    odds = low_odds * np.array([1, 0]) + log_odds.apply("Exp") * np.array([0, 1])
    opened = at.next_card.swap()  # card, arm
    at_moves = opened.insert(1) @ cells  # seat, card, width
    moves = (
        opened @ others.arms("move's arm", at)
        + dense("move_base", hidden * BASE_SCALE)
        + dense("move_odds", odds)
    )
    moves += dense("move_table", table) + dense("move_arm", at_moves.sum(1))
    pairs = (moves.insert(1) + dense("pair_cell", at_moves) + dense("pair_rival", rivals).insert(2)).relu()
    pooled = (pairs * threats.insert(3)).sum(1)
    verdicts = dense("verdict_pairs", pooled) + dense("verdict_move", moves.relu())
    logits = (dense("logit", verdicts.relu()) + low_odds * tensors["trust"]).sum(2)
    return node("Pad", logits.name, [0, 0, 0, 1])  # the pass is no choice
