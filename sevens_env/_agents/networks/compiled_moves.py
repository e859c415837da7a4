"""The `moves` network, compiled: it reads only the values, and scores only the cards, that matter."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.networks import house, outlook
from sevens_env._agents.networks.lanes import add_rows, aligned, dense_lanes, packed, padded, padded_size
from sevens_env._agents.networks.network import Network
from sevens_env._agents.networks.probes import (
    MODE_BIAS,
    MODE_TERMS,
    OFF,
    PROBES_PER_MOVE,
    ROWS_PER_PROBE,
    SHAPE_TERMS,
    probes,
)
from sevens_env._agents.networks.slots import blank_slots, list_actions
from sevens_env._engine.compiling import called, inlined, kernel
from sevens_env._engine.intrinsics import (
    LANES,
    WINDOW,
    fill_lanes,
    load_lanes,
    multiply_add,
    relu_lanes,
    store_lanes,
    sum_lanes,
    window_dot,
)
from sevens_env._game.cards import PASS
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.observations.layout import OBSERVATION_SIZE
from sevens_env._util.arrays import Array, Bytes

_SHAPE_TERMS, _MODE_TERMS = tuple(SHAPE_TERMS.items()), tuple(MODE_TERMS.items())
_POSITION = -1
_PROBE = np.dtype(
    [(name, np.int16, WINDOW) for name in ("first", "second")]
    + [(name, np.int32) for name in ("first_start", "second_start", "bias", "highest")],
    align=True,
)


class Features(NamedTuple):
    """Embedding rows, padded with row 0. A position's legal actions fill its first slots, in order."""

    cards: Array  # [position, slot]; as `list_actions` gives them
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
    return windowed, table.starts, table.rows.astype(np.uint16), table.position_probes, table.embedding_rows


def _reader(wide_parts: int) -> tuple[Any, ...]:
    """All that `_look_up` needs: the probes, room for notes, and where the rows' wide parts start."""
    return _windowed_probes(), np.empty(outlook.NOTES, np.int64), wide_parts


def _most_rows() -> tuple[int, int]:
    """For a position, and for a move."""
    by_probes = probes().position_probes * ROWS_PER_PROBE, PROBES_PER_MOVE * ROWS_PER_PROBE
    return max(by_probes[0], house.POSITION_ROWS), max(by_probes[1], house.MOVE_ROWS)


def features(observations: Bytes, masks: Bytes, wide_parts: int) -> Features:
    count, (of_position, of_move) = len(masks), _most_rows()
    found = Features(
        np.empty((count, MAX_CHOICES), np.int64),
        np.zeros((count, of_position), np.uint16),
        np.zeros((count, MAX_CHOICES, of_move), np.uint16),
    )
    _find_features(_reader(wide_parts), observations, masks, *found)
    return found


class CompiledMoves:
    def __init__(self, network: Network) -> None:
        self._wide_parts = network.wide_parts
        self._embedding = aligned(padded(network.tensors["embedding.weight"]))
        *hidden, (last_weight, self._last_bias) = network.layers
        self._sizes = np.array([padded_size(width) for width in network.shape.widths])
        self._weights = aligned(
            np.concatenate([*(packed(*layer) for layer in hidden), padded(last_weight[0])])
        )

    def scores(self, observations: Bytes, masks: Bytes) -> tuple[Array, Array]:
        return self._run(observations, masks, 0)[:2]

    def judge(self, observations: Bytes, masks: Bytes) -> tuple[Array, Array, Array]:
        """The scores, and the last hidden layer for each legal action, [row, slot, padded width]."""
        return self._run(observations, masks, len(masks))

    def _run(self, observations: Bytes, masks: Bytes, kept: int) -> tuple[Array, Array, Array]:
        cards, logits = blank_slots(len(masks))
        hidden = np.empty((kept, MAX_CHOICES, self._sizes[-1]), np.float32)
        rows = np.empty(max(_most_rows()), np.int64)
        scratch = (rows, *np.empty((3, self._sizes.max()), np.float32))
        network = (self._embedding, self._weights, self._last_bias[0], self._sizes)
        _score(
            _reader(self._wide_parts(observations)),
            network,
            scratch,
            observations,
            masks,
            cards,
            logits,
            hidden,
        )
        return cards, logits, hidden


@inlined
def _look_up(reader: Any, seen: Any, action: int, out: Any) -> int:
    """Write the rows for the position, or then for a move; return how many there are."""
    table, notes, wide_parts = reader
    if not outlook.is_house(seen, wide_parts):
        return 0 if action == PASS else _probe(table, seen, action, out)
    return _house_rows(notes, seen, wide_parts, action, table[4], out)


@called
def _house_rows(notes: Any, seen: Any, wide_parts: int, action: int, first: int, out: Any) -> int:
    if action != _POSITION:
        return house.move_rows(notes, seen, action, first, out, 0)
    outlook.note_outlook(notes, seen, wide_parts)
    return house.position_rows(notes, seen, first, out, 0)


@inlined
def _probe(table: Any, seen: Any, card: int, out: Any) -> int:
    windowed, starts, rows, position_probes, _ = table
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
    reader: Any, observations: Array, masks: Array, cards: Array, of_position: Array, of_moves: Array
) -> None:
    for row in range(len(masks)):
        _look_up(reader, observations[row], _POSITION, of_position[row])
        for slot in range(list_actions(masks[row], cards[row])):
            _look_up(reader, observations[row], cards[row, slot], of_moves[row, slot])


@kernel
def _score(
    reader: Any,
    network: Any,
    scratch: Any,
    observations: Array,
    masks: Array,
    cards: Array,
    logits: Array,
    hidden: Array,
) -> None:
    embedding, weights, last_bias, sizes = network
    rows, position, values, spare = scratch
    width, zeros = sizes[0], fill_lanes(np.float32(0))
    for row in range(len(masks)):
        count = _look_up(reader, observations[row], _POSITION, rows)
        for lane in range(0, width, LANES):
            store_lanes(position, lane, add_rows(zeros, embedding, width, rows, count, lane))
        for slot in range(list_actions(masks[row], cards[row])):
            count = _look_up(reader, observations[row], cards[row, slot], rows)
            for lane in range(0, width, LANES):
                summed = add_rows(load_lanes(position, lane), embedding, width, rows, count, lane)
                store_lanes(values, lane, relu_lanes(summed))
            start = 0
            for layer in range(1, len(sizes)):
                for lane in range(0, sizes[layer], LANES):
                    summed = dense_lanes(values, 0, sizes[layer - 1], weights, start + lane, sizes[layer])
                    store_lanes(spare, lane, relu_lanes(summed))
                start += (sizes[layer - 1] + 1) * sizes[layer]
                values, spare = spare, values
            logit = zeros
            for lane in range(0, sizes[-1], LANES):
                logit = multiply_add(load_lanes(values, lane), load_lanes(weights, start + lane), logit)
                if len(hidden):
                    store_lanes(hidden[row, slot], lane, load_lanes(values, lane))
            logits[row, slot] = sum_lanes(logit) + last_bias
