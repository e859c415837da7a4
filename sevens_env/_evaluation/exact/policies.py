"""From a player to its policy on a tree, and back."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sevens_env._agents import stated
from sevens_env._agents.player import Player
from sevens_env._agents.tabular import TabularPlayer
from sevens_env._engine import batch
from sevens_env._evaluation.exact.tree import Tree
from sevens_env._evaluation.exact.values import sequence_values
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError

_VIEWS_AT_ONCE = 8192
_SPOT_CHECK = 64  # views that are asked about twice, of a player that says how it plays
_ROUNDING = 1e-3  # in a probability, between two batches
_ASKED_AGAIN = 20_000  # at least, of one that only gives moves, so that even rare luck shows


def policy_of(tree: Tree, player: Player) -> Array:
    policy, views = np.ones(tree.starts[-1]), np.arange(len(tree.keys))
    random = np.random.default_rng(0)
    for some in _batches(views):
        policy[tree.starts[some[0]] : tree.starts[some[-1] + 1]] = _asked(tree, player, some, random)
        if stated.may_misstate(player):
            seen = _seen(tree, player, some)
            stated.check_moves(player, *seen, player.choose(*seen, random.random(len(some))))
            stated.check_frequencies(player, *seen)
        if not some[0]:  # early, since a search may be slow
            _check_repeats(tree, player, policy, random.permutation(some)[:_SPOT_CHECK], random)
    if len(views) and not player.states_its_policy:
        for some in _batches(np.resize(views, max(len(views), _ASKED_AGAIN))):
            _check_repeats(tree, player, policy, some, random)
    return policy


def mixed_policy(tree: Tree, players: Sequence[Player], shares: Sequence[float]) -> Array:
    """That of a seat which draws one of them for the whole match.

    Its own moves so far show which it has probably drawn, so each counts by its chance of making them.
    """
    policies = [policy_of(tree, player) for player in players]
    if len(policies) == 1:
        return policies[0]
    reaches = [sequence_values(tree, each, 0)[0] for each in policies]
    return normalized(tree, np.average(reaches, axis=0, weights=shares))


def normalized(tree: Tree, weights: Array) -> Array:
    """Uniform at a view that has no weight."""
    views = np.append(0, 1 + np.arange(len(tree.keys)).repeat(np.diff(tree.starts)))
    weights = weights + (np.bincount(views, weights) == 0)[views]
    return weights / np.bincount(views, weights)[views]


def player_with(tree: Tree, policy: Array, name: str, origin: dict[str, Any]) -> TabularPlayer:
    by_key, slots = np.argsort(tree.keys), np.arange(MAX_CHOICES)
    starts, stops = tree.starts[by_key, np.newaxis], tree.starts[by_key + 1, np.newaxis]
    weights = policy.astype(np.float32).take(starts + slots, mode="clip") * (starts + slots < stops)
    return TabularPlayer(name, tree.rules, tree.keys[by_key], weights, origin)


def _batches(views: Array) -> Iterator[Array]:
    return (views[start : start + _VIEWS_AT_ONCE] for start in range(0, len(views), _VIEWS_AT_ONCE))


def _seen(tree: Tree, player: Player, views: Array) -> tuple[Array, Array]:
    return batch.observe(tree.tables_at(views), np.arange(len(views)), player.encoding)


def _asked(tree: Tree, player: Player, views: Array, random: np.random.Generator) -> Array:
    """The probabilities of their sequences, in order."""
    observations, masks = _seen(tree, player, views)
    return stated.exact_probabilities(player, observations, masks, random.random(len(views)))[masks != 0]


def _check_repeats(
    tree: Tree, player: Player, policy: Array, views: Array, random: np.random.Generator
) -> None:
    sequences = tree.starts[views, np.newaxis] + np.arange(MAX_CHOICES)
    before = policy[sequences[sequences < tree.starts[views + 1, np.newaxis]]]
    if np.abs(_asked(tree, player, views, random) - before).max() > _ROUNDING:
        raise SevensError(
            f"{player.name} answers otherwise when it is asked again, so its true probabilities are "
            "unknown. For an exact figure, give logits through policy_agent, or an Agent with a "
            "`probabilities` method"
        )
