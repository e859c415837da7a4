"""Expected rewards and best responses. A policy is each sequence's probability at its own view."""

import numpy as np

from sevens_env._engine.compiling import kernel
from sevens_env._evaluation.exact.tree import Tree
from sevens_env._util.arrays import Array


def sequence_values(tree: Tree, policy: Array, seat: int) -> tuple[Array, Array]:
    """By sequence: its own seat's chance of playing it, and `seat`'s counterfactual reward where it ends."""
    reach, values = np.ones(len(policy)), np.zeros(len(policy))
    _fill_values(tree.parents, tree.starts, tree.endings, tree.rewards, policy, seat, reach, values)
    return reach, values


def best_response(tree: Tree, values: Array, seat: int, response: Array) -> float:
    """Writes the seat's part of `response`, and returns what it earns."""
    values = values.copy()
    _respond(np.flatnonzero(tree.seats == seat), tree.parents, tree.starts, values, response)
    return float(values[0])


def nash_conv_of(tree: Tree, policy: Array) -> float:
    total, response = 0.0, np.empty(len(policy))
    for seat in range(tree.rules.players):
        reach, values = sequence_values(tree, policy, seat)
        total += max(best_response(tree, values, seat, response) - float(reach @ values), 0.0)
    return total


@kernel
def _fill_values(
    parents: Array,
    starts: Array,
    endings: Array,
    rewards: Array,
    policy: Array,
    seat: int,
    reach: Array,
    values: Array,
) -> None:
    for view in range(len(parents)):
        for sequence in range(starts[view], starts[view + 1]):
            reach[sequence] = reach[parents[view]] * policy[sequence]
    for ending in range(len(endings)):
        value = rewards[ending, seat]
        for other in range(endings.shape[1]):
            if other != seat:
                value *= reach[endings[ending, other]]
        values[endings[ending, seat]] += value


@kernel
def _respond(views: Array, parents: Array, starts: Array, values: Array, response: Array) -> None:
    for index in range(len(views) - 1, -1, -1):
        view = views[index]
        best = starts[view]
        for sequence in range(starts[view], starts[view + 1]):
            best, response[sequence] = sequence if values[sequence] > values[best] else best, 0
        response[best] = 1
        values[parents[view]] += values[best]
