"""The `moves` network, compiled: it reads only the values, and scores only the cards, that matter."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.legality import MAX_CHOICES
from sevens_env._core.observation import OBSERVATION_SIZE
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._engine.intrinsics import (
    LANES,
    WINDOW,
    add_lanes,
    fill_lanes,
    load_lanes,
    multiply_add,
    relu_lanes,
    store_lanes,
    sum_lanes,
    window_dot,
)
from sevens_env._networks.network import Network
from sevens_env._networks.probes import (
    MODE_BIAS,
    MODE_TERMS,
    OFF,
    PROBES_PER_MOVE,
    ROWS_PER_PROBE,
    SHAPE_TERMS,
    probes,
)
from sevens_env._networks.slots import blank_slots, list_cards

_SHAPE_TERMS, _MODE_TERMS = tuple(SHAPE_TERMS.items()), tuple(MODE_TERMS.items())
_POSITION = -1
_PROBE = np.dtype(
    [(name, np.int16, WINDOW) for name in ("first", "second")]
    + [(name, np.int32) for name in ("first_start", "second_start", "bias", "highest")],
    align=True,
)


class Features(NamedTuple):
    """Embedding rows, padded with row 0. A position's legal cards fill its first slots, in order."""

    cards: Array  # [position, slot]; PASS in an empty slot
    of_position: Array  # [position, row]
    of_moves: Array  # [position, slot, row]


@cache
def _windowed_probes() -> tuple[Any, ...]:
    """Each probe reads two short stretches of the observation, so it is two dot products."""
    table = probes()
    windowed = np.zeros(table.biases.shape, _PROBE)
    windowed["bias"], windowed["highest"] = table.biases, table.highest
    for probe in np.ndindex(windowed.shape):
        weights = table.weights[probe].copy()
        for window in ("first", "second"):
            start = min(int((weights != 0).argmax()), OBSERVATION_SIZE - WINDOW)
            windowed[f"{window}_start"][probe] = start
            windowed[window][probe] = weights[start : start + WINDOW]
            weights[start : start + WINDOW] = 0
        assert not weights.any()
    return windowed, table.starts, table.rows.astype(np.uint16), table.position_probes


def features(observations: Bytes, masks: Bytes) -> Features:
    count = len(masks)
    found = Features(
        np.empty((count, MAX_CHOICES), np.int64),
        np.zeros((count, probes().position_probes * ROWS_PER_PROBE), np.uint16),
        np.zeros((count, MAX_CHOICES, PROBES_PER_MOVE * ROWS_PER_PROBE), np.uint16),
    )
    _find_features(_windowed_probes(), observations, masks, *found)
    return found


def _padded(values: Array, axes: int = 1) -> Array:
    """With its last axes grown to whole `LANES`."""
    return np.pad(
        values, [(0, -size % LANES * (axis >= values.ndim - axes)) for axis, size in enumerate(values.shape)]
    )


def _aligned(values: Array) -> Array:
    """A flat copy that starts on a cache line: loads that straddle two are twice as slow."""
    spare = np.empty(values.size + 16, np.float32)
    copy = spare[-spare.ctypes.data % 64 // 4 :][: values.size]
    copy[:] = values.ravel()
    return copy


class CompiledMoves:
    def __init__(self, network: Network) -> None:
        self._embedding = _aligned(_padded(network.tensors["embedding.weight"]))
        *hidden, (last_weight, self._last_bias) = network.layers
        self._sizes = np.array([width + -width % LANES for width in network.shape.widths])
        # Each hidden layer as its bias, then a row for each input.
        rows = [np.vstack([_padded(bias), _padded(weight.T, 2)]).ravel() for weight, bias in hidden]
        self._weights = _aligned(np.concatenate([*rows, _padded(last_weight[0])]))

    def scores(self, observations: Bytes, masks: Bytes) -> tuple[Array, Array]:
        """Each row's legal cards, as in `Features`, and their logits."""
        cards, logits = blank_slots(len(masks))
        rows = np.empty(probes().position_probes * ROWS_PER_PROBE, np.uint16)
        scratch = (rows, *np.empty((3, self._sizes.max()), np.float32))
        network = (self._embedding, self._weights, self._last_bias[0], self._sizes)
        _score(_windowed_probes(), network, scratch, observations, masks, cards, logits)
        return cards, logits


@inlined
def _look_up(table: Any, seen: Any, card: int, out: Any) -> int:
    """Write the rows for a card as a move, or for the position; return how many there are."""
    windowed, starts, rows, position_probes = table
    shape, mode, filled = 0, MODE_BIAS, np.uint64(0)
    for place, weight in _SHAPE_TERMS:
        shape += weight * seen[place]
    for place, weight in _MODE_TERMS:
        mode += weight * seen[place]
    first, count = 0, position_probes
    if card != _POSITION:
        first, count = position_probes + PROBES_PER_MOVE * card, PROBES_PER_MOVE
    own_probes, own_starts = windowed[shape][first:], starts[shape, mode][first:]
    for index in range(count):
        if own_starts[index] != OFF:
            probe = own_probes[index]
            total = probe.bias + window_dot(seen, probe.first_start, probe.first)
            total += window_dot(seen, probe.second_start, probe.second)
            entry = rows[np.uint64(own_starts[index] + min(max(total, 0), probe.highest))]
            for column in range(ROWS_PER_PROBE):
                out[filled] = entry[column]
                filled += np.uint64(entry[column] != 0)
    return int(filled)


@kernel
def _find_features(
    table: Any, observations: Array, masks: Array, cards: Array, of_position: Array, of_moves: Array
) -> None:
    for row in range(len(masks)):
        _look_up(table, observations[row], _POSITION, of_position[row])
        for slot in range(list_cards(masks[row], cards[row])):
            _look_up(table, observations[row], cards[row, slot], of_moves[row, slot])


@inlined
def _add_rows(total: Any, embedding: Any, width: int, rows: Any, count: int, lane: int) -> Any:
    for index in range(count):
        total = add_lanes(total, load_lanes(embedding, rows[index] * width + lane))
    return total


@inlined
def _dense_relu(inputs: Any, input_size: int, outputs: Any, size: int, weights: Any, start: int) -> None:
    for lane in range(0, size, LANES):
        # Two running sums, so that neither waits for the other's last addition.
        even, odd = load_lanes(weights, start + lane), fill_lanes(np.float32(0))
        at = start + lane + size
        for pair in range(input_size // 2):
            even = multiply_add(fill_lanes(inputs[np.uint64(2 * pair)]), load_lanes(weights, at), even)
            odd = multiply_add(
                fill_lanes(inputs[np.uint64(2 * pair + 1)]), load_lanes(weights, at + size), odd
            )
            at += 2 * size
        store_lanes(outputs, lane, relu_lanes(add_lanes(even, odd)))


@kernel
def _score(
    table: Any, network: Any, scratch: Any, observations: Array, masks: Array, cards: Array, logits: Array
) -> None:
    embedding, weights, last_bias, sizes = network
    rows, position, values, spare = scratch
    width, zeros = sizes[0], fill_lanes(np.float32(0))
    for row in range(len(masks)):
        count = _look_up(table, observations[row], _POSITION, rows)
        for lane in range(0, width, LANES):
            store_lanes(position, lane, _add_rows(zeros, embedding, width, rows, count, lane))
        for slot in range(list_cards(masks[row], cards[row])):
            count = _look_up(table, observations[row], cards[row, slot], rows)
            for lane in range(0, width, LANES):
                summed = _add_rows(load_lanes(position, lane), embedding, width, rows, count, lane)
                store_lanes(values, lane, relu_lanes(summed))
            start = 0
            for layer in range(1, len(sizes)):
                _dense_relu(values, sizes[layer - 1], spare, sizes[layer], weights, start)
                start += (sizes[layer - 1] + 1) * sizes[layer]
                values, spare = spare, values
            logit = zeros
            for lane in range(0, sizes[-1], LANES):
                logit = multiply_add(load_lanes(values, lane), load_lanes(weights, start + lane), logit)
            logits[row, slot] = sum_lanes(logit) + last_bias
