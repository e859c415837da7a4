"""The `moves` network, compiled: it reads only the values, and scores only the cards, that matter."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.agent import MAX_CHOICES
from sevens_env._agents.networks import Network
from sevens_env._agents.probes import (
    MODE_BIAS,
    MODE_TERMS,
    OFF,
    PROBES_PER_MOVE,
    ROWS_PER_PROBE,
    SHAPE_TERMS,
    probes,
)
from sevens_env._core.arrays import Array, Bytes
from sevens_env._core.cards import PASS, lowest_card
from sevens_env._core.observation import read_cards
from sevens_env._engine.compiling import inlined, kernel, vector_kernel

_SHAPE_TERMS, _MODE_TERMS = tuple(SHAPE_TERMS.items()), tuple(MODE_TERMS.items())
_CHUNK = 512  # rows whose features fit in the processor's cache


class Features(NamedTuple):
    """Embedding rows, padded with row 0. A position's legal cards fill its first slots, in order."""

    cards: Array  # [position, slot]; PASS in an empty slot
    of_position: Array  # [position, row]
    of_moves: Array  # [position, slot, row]


@cache
def _sparse_probes() -> tuple[Any, ...]:
    table = probes()
    counts = np.count_nonzero(table.weights, axis=2).astype(np.uint32)
    places = np.argsort(table.weights == 0, axis=2, kind="stable")[:, :, : counts.max()]
    weights = np.take_along_axis(table.weights, places, axis=2)
    terms = (counts, np.ascontiguousarray(places, np.uint16), weights)
    return (*terms, table.biases, table.highest, table.starts, table.rows, table.position_probes)


def features(observations: Bytes, masks: Bytes) -> Features:
    count = len(masks)
    found = Features(
        np.full((count, MAX_CHOICES), PASS),
        np.zeros((count, probes().position_probes * ROWS_PER_PROBE), np.uint16),
        np.zeros((count, MAX_CHOICES, PROBES_PER_MOVE * ROWS_PER_PROBE), np.uint16),
    )
    _find_features(_sparse_probes(), observations, masks, *found)
    return found


class CompiledMoves:
    def __init__(self, network: Network) -> None:
        self._embedding = network.tensors["embedding.weight"]
        *hidden, (last_weight, last_bias) = network.layers
        self._sizes = np.array(network.widths, np.uint64)
        # Each layer as its bias, then a row for each input.
        rows = [np.vstack([bias, weight.T]).ravel() for weight, bias in hidden]
        self._weights = np.concatenate([*rows, last_bias, last_weight[0]])

    def scores(self, observations: Bytes, masks: Bytes) -> tuple[Array, Array]:
        """Each row's legal cards, as in `Features`, and their logits."""
        cards, logits = np.empty((len(masks), MAX_CHOICES), np.int64), np.zeros((len(masks), MAX_CHOICES))
        width = int(self._sizes.max())
        scratch = (*np.empty((3, width), np.float32), np.empty(width + 4, np.float32), np.empty(width + 4, np.uint64))
        for start in range(0, len(masks), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            found = features(observations[chunk], masks[chunk])
            _score(*found, self._embedding, self._weights, self._sizes, scratch, logits[chunk])
            cards[chunk] = found.cards
        return cards, logits

    def choose(self, observations: Bytes, masks: Bytes, chances: Array, deterministic: bool) -> Array:
        actions = np.empty(len(masks), np.int64)
        pick(*self.scores(observations, masks), chances, deterministic, actions)
        return actions


@inlined
def _look_up(table: Any, seen: Any, first: int, count: int, out: Any) -> None:
    term_counts, places, weights, biases, highest, starts, rows, _ = table
    shape, mode, filled = 0, MODE_BIAS, 0
    for place, weight in _SHAPE_TERMS:
        shape += weight * seen[place]
    for place, weight in _MODE_TERMS:
        mode += weight * seen[place]
    for probe in range(first, first + count):
        start = starts[shape, mode, probe]
        if start != OFF:
            total, probe_places, probe_weights = biases[shape, probe], places[shape, probe], weights[shape, probe]
            for term in range(term_counts[shape, probe]):
                total += probe_weights[term] * seen[probe_places[term]]
            entry = rows[start + min(max(total, 0), highest[shape, probe])]
            for column in range(ROWS_PER_PROBE):
                out[filled] = entry[column]
                filled += entry[column] != 0


@kernel
def _find_features(
    table: Any, observations: Array, masks: Array, cards: Array, of_position: Array, of_moves: Array
) -> None:
    position_probes = table[-1]
    for row in range(len(masks)):
        _look_up(table, observations[row], 0, position_probes, of_position[row])
        legal, slot = read_cards(masks[row], 0), 0
        while legal:
            cards[row, slot] = card = lowest_card(legal)
            first = position_probes + PROBES_PER_MOVE * card
            _look_up(table, observations[row], first, PROBES_PER_MOVE, of_moves[row, slot])
            legal &= legal - 1
            slot += 1


@inlined
def _add_rows(total: Any, embedding: Any, rows: Any) -> None:
    """Three at a time, to save on stores; the padding row is all zeros."""
    for start in range(0, len(rows), 3):
        if rows[start] == 0:
            return
        first, second, third = embedding[rows[start]], embedding[rows[start + 1]], embedding[rows[start + 2]]
        for unit in range(len(first)):
            total[unit] += first[unit] + second[unit] + third[unit]


@inlined
def _dense_after_relu(inputs: Any, outputs: Any, weights: Any, active: Any, offsets: Any) -> None:
    """Most inputs are zero after the ReLU, so only the others are gathered and added, four at a time."""
    count, size = 0, len(outputs)
    for unit in range(len(inputs)):
        active[count], offsets[count] = inputs[unit], (unit + 1) * size
        count += inputs[unit] > 0
    for padding in range(count, count + 3):
        active[padding], offsets[padding] = 0, 0
    for unit in range(size):
        outputs[unit] = weights[unit]
    for at in range(0, count, 4):
        a, b, c, d = active[at], active[at + 1], active[at + 2], active[at + 3]
        i, j, k, m = offsets[at], offsets[at + 1], offsets[at + 2], offsets[at + 3]
        for unit in range(np.uint64(size)):
            outputs[unit] += a * weights[i + unit] + b * weights[j + unit] + c * weights[k + unit] + d * weights[m + unit]


@vector_kernel
def _score(
    cards: Array,
    of_position: Array,
    of_moves: Array,
    embedding: Array,
    weights: Array,
    sizes: Array,
    scratch: Any,
    logits: Array,
) -> None:
    position, values, spare, active, offsets = scratch
    for row in range(len(cards)):
        position[:] = 0
        _add_rows(position, embedding, of_position[row])
        for slot in range(MAX_CHOICES):
            if cards[row, slot] == PASS:
                break
            for unit in range(sizes[0]):
                values[unit] = position[unit]
            _add_rows(values, embedding, of_moves[row, slot])
            rest = weights
            for layer in range(1, len(sizes)):
                _dense_after_relu(values[: sizes[layer - 1]], spare[: sizes[layer]], rest, active, offsets)
                rest = rest[(sizes[layer - 1] + np.uint64(1)) * sizes[layer] :]
                values, spare = spare, values
            logit, last = rest[0], rest[1:]
            for unit in range(len(last)):
                logit += last[unit] * max(values[unit], np.float32(0))
            logits[row, slot] = logit


@kernel
def pick(cards: Array, logits: Array, chances: Array, deterministic: bool, actions: Array) -> None:
    for row in range(len(cards)):
        count, best = 1, 0
        while count < MAX_CHOICES and cards[row, count] != PASS:
            best = count if logits[row, count] > logits[row, best] else best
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
        actions[row] = cards[row, max(chosen, 0)]
