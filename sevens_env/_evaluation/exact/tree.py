"""Every way that one round can go, as the views at which seats choose and the endings that they reach.

This is the sequence form. A sequence is a view and one of its actions; sequence 0 is "no choice yet". The
last seat deals, which loses nothing, since a seat sees the others by their distance from it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sevens_env._agents.tabular import KEY_BYTES, view_key
from sevens_env._engine import batch
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.kernels import play_forced
from sevens_env._engine.observe import show
from sevens_env._engine.records import blank_tables
from sevens_env._evaluation.exact.sizes import (
    MAX_HISTORIES,
    check_fits,
    deal_total,
    estimated_histories,
    too_large,
)
from sevens_env._game.cards import ACTIONS, count_cards, lowest_card, nth_card
from sevens_env._game.dealing import dealt_sizes, start_round
from sevens_env._game.legality import legal_actions
from sevens_env._game.observations.encodings import WIDE_HISTORY
from sevens_env._game.rules import MAX_PLAYERS, Rules, deck_in
from sevens_env._game.turns import take_turn
from sevens_env._util.arrays import Array

_EDGE = 16  # an edge is _EDGE * (the number of a choice) + (the slot of an action); -1 is none
_CHOICE = np.dtype(
    [
        ("key", np.int64),
        ("deal", np.int32),
        ("came_by", np.int32),
        ("own_edge", np.int32),
        ("seat", np.int8),
        ("size", np.int8),
    ]
)
_FRAME = np.dtype(
    [("left", np.int64), ("edge", np.int32), ("came_by", np.int32), ("own_edges", np.int32, MAX_PLAYERS)]
)


@dataclass(frozen=True)
class Tree:
    """A view comes after all that lead to it."""

    rules: Rules
    histories: int
    keys: Array  # [view]
    seats: Array  # [view]
    parents: Array  # [view]: its seat's sequence so far
    starts: Array  # [view + 1]: its first sequence
    endings: Array  # [ending, seat]: each seat's last sequence
    rewards: Array  # [ending, seat], times the chance of the deal
    _deals: Array
    _choices: Array
    _first_choices: Array  # [view]

    def tables_at(self, views: Array) -> Array:
        """For each, one of the positions that its seat cannot tell apart."""
        tables = _blank(self.rules, len(views))
        slots = np.empty(batch.most_choices(_blank(self.rules, 1)), np.int64)
        _replay(tables, self._deals, self._choices, self._first_choices[views], slots, np.zeros(MAX_PLAYERS))
        return tables


def build_tree(rules: Rules) -> Tree:
    check_fits(rules)
    deals = np.empty((deal_total(rules), count_cards(deck_in(rules))), np.int8)
    deals[0] = np.repeat(np.arange(rules.players), dealt_sizes(rules.players - 1, rules))
    _list_deals(deals)
    histories, *counts = _walked(rules, deals, 0, 0)[0]
    if histories > MAX_HISTORIES:
        raise too_large(rules, max(estimated_histories(rules), histories))
    choices, endings, rewards = _walked(rules, deals, *counts)[1]
    _, firsts, view_of = np.unique(choices["key"], return_index=True, return_inverse=True)
    in_order = np.argsort(firsts)
    firsts, view_of = firsts[in_order], np.argsort(in_order)[view_of]
    views = choices[firsts]
    starts = np.cumsum(np.append(1, views["size"]))
    first_sequences = np.append(starts[view_of], 0).astype(np.int32)

    def sequences(edges: Array) -> Array:
        return first_sequences[edges // _EDGE] + edges.clip(0) % _EDGE

    keys, seats, parents = views["key"].copy(), views["seat"].copy(), sequences(views["own_edge"])
    return Tree(
        rules,
        histories,
        keys,
        seats,
        parents,
        starts,
        sequences(endings),
        rewards / len(deals),
        deals,
        choices,
        firsts,
    )


def _blank(rules: Rules, count: int) -> Array:
    tables = blank_tables(count, rules)
    tables["dealer"] = rules.players - 1
    return tables


def _walked(rules: Rules, deals: Array, choices: int, endings: int) -> tuple[Any, Any]:
    """The numbers of histories, choices and endings; and the last two, if there is room for them."""
    found = (
        np.empty(choices, _CHOICE),
        np.empty((endings, rules.players), np.int32),
        np.empty((endings, rules.players)),
    )
    stack, seen = _blank(rules, batch.most_choices(_blank(rules, 1)) + 1), np.zeros(KEY_BYTES, np.int8)
    scratch = seen, seen.view(np.int64), np.empty(ACTIONS, np.int8), np.zeros(MAX_PLAYERS)
    return _walk(stack, np.empty(len(stack), _FRAME), deals, scratch, WIDE_HISTORY.plan, *found), found


@kernel
def _list_deals(deals: Array) -> None:
    """Each row is the next arrangement of the one before, in dictionary order."""
    last = deals.shape[1] - 1
    for row in range(1, len(deals)):
        before, deal, pivot, larger = deals[row - 1], deals[row], last - 1, last
        while before[pivot] >= before[pivot + 1]:
            pivot -= 1
        while before[larger] <= before[pivot]:
            larger -= 1
        for place in range(last + 1):
            deal[place] = before[place if place <= pivot else last + pivot + 1 - place]
        deal[pivot], deal[last + pivot + 1 - larger] = before[larger], before[pivot]


@inlined
def _begin(table: Any, holders: Any) -> None:
    cards, table.over = table.deck, False
    for holder in holders:
        table.dealt_to[lowest_card(cards)] = holder
        cards &= cards - 1
    for seat in range(MAX_PLAYERS):
        table.totals[seat] = 0
    start_round(table)


@kernel
def _walk(
    stack: Array,
    frames: Array,
    deals: Array,
    scratch: Any,
    plan: Any,
    choices: Array,
    endings: Array,
    paid: Array,
) -> tuple[int, int, int]:
    """Depth first, with a table and a frame for each choice on the way down. It gives up past the limit."""
    (seen, words, mask, rewards), histories, choice, ending = scratch, 0, 0, 0
    for deal in range(len(deals)):
        _begin(stack[0], deals[deal])
        depth, frames[0].left, frames[0].came_by = 0, -1, -1
        for seat in range(MAX_PLAYERS):
            frames[0].own_edges[seat] = -1
        while depth >= 0 and histories <= MAX_HISTORIES:
            table, frame = stack[depth], frames[depth]
            if frame.left < 0:  # just arrived
                histories += 1 + play_forced(table, rewards)
                frame.left, frame.edge = 0 if table.over else legal_actions(table), _EDGE * choice
                if table.over:
                    for seat in range(table.players):
                        if len(endings):
                            endings[ending, seat], paid[ending, seat] = frame.own_edges[seat], rewards[seat]
                        rewards[seat] = 0
                elif len(choices):
                    show(table, table.seat, seen, mask, plan)
                    noted = choices[choice]
                    noted.key, noted.deal, noted.came_by = view_key(words), deal, frame.came_by
                    noted.own_edge = frame.own_edges[table.seat]
                    noted.seat = table.seat
                    noted.size = count_cards(frame.left)
                ending, choice = ending + table.over, choice + (not table.over)
            if not frame.left:
                depth -= 1
                continue
            depth += 1
            stack[depth], frames[depth] = table, frame
            frames[depth].left = -1
            frames[depth].came_by = frame.edge
            frames[depth].own_edges[table.seat] = frame.edge
            take_turn(stack[depth], lowest_card(frame.left), rewards)
            frame.left, frame.edge = frame.left & frame.left - 1, frame.edge + 1
    return histories, choice, ending


@kernel
def _replay(tables: Array, deals: Array, choices: Array, wanted: Array, slots: Array, rewards: Any) -> None:
    for row in range(len(tables)):
        table, depth, edge = tables[row], 0, choices[wanted[row]].came_by
        while edge >= 0:
            slots[depth], edge, depth = edge % _EDGE, choices[edge // _EDGE].came_by, depth + 1
        _begin(table, deals[choices[wanted[row]].deal])
        play_forced(table, rewards)
        for step in range(depth - 1, -1, -1):
            take_turn(table, nth_card(legal_actions(table), slots[step]), rewards)
            play_forced(table, rewards)
