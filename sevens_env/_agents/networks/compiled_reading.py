"""The `reading` network, compiled. Its vectors lie in one scratch array, and are named by their places."""

from typing import Any

import numpy as np

from sevens_env._agents.networks import clues, outlook
from sevens_env._agents.networks.compiled_moves import CompiledMoves
from sevens_env._agents.networks.lanes import (
    add_rows,
    aligned,
    dense_lanes,
    packed,
    padded,
    padded_size,
    two_dense_lanes,
)
from sevens_env._agents.networks.reading import ReadingNetwork
from sevens_env._agents.networks.reading_layers import (
    BASE_SCALE,
    LOWEST_ODDS,
    ODDS_SCALE,
    dense_layer,
    dense_sizes,
    reading_shape,
)
from sevens_env._agents.networks.slots import EMPTY, blank_slots
from sevens_env._engine.ahead import Ahead
from sevens_env._engine.compiling import called, inlined, kernel
from sevens_env._engine.intrinsics import (
    LANES,
    add_lanes,
    fill_lanes,
    load_lanes,
    multiply_add,
    relu_lanes,
    store_lanes,
    sum_lanes,
)
from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.observations.encodings import HISTORY
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes

# The layers, in the order of `dense_sizes`.
_SEAT_CELLS, _CELL_CELL, _CELL_ARM, _CELL_SEAT, _SEAT_AGAIN, _TABLE_SEATS, _RIVAL_SEAT = range(7)
_RIVAL_TABLE, _THREAT, _MOVE_BASE, _MOVE_ODDS, _MOVE_TABLE, _MOVE_ARM, _PAIR_CELL, _PAIR_RIVAL = range(7, 15)
_VERDICT_PAIRS, _VERDICT_MOVE, _LOGIT = range(15, 18)
# The vectors. Those by seat, or by seat and arm, take a run of places.
_ZEROS, _SUM, _TABLE, _CONTEXT, _MOVE, _PAIR, _PAIRS, _INPUT = range(8)
_ARMS, _SEATS, _RIVALS, _AT_MOVE, _CELLS = range(8, 48, 8)
_VECTORS = _CELLS + MAX_PLAYERS * ROW_ENDS


class CompiledReading:
    def __init__(self, network: ReadingNetwork) -> None:
        _AHEAD.start()
        self._base, tensors, layers = CompiledMoves(network.base), network.tensors, []
        self._wide_parts = network.wide_parts
        weights: list[Array] = []
        for name, (outputs, inputs) in dense_sizes(network.shape).items():
            weight, bias = dense_layer(tensors, name)
            # A layer with one output is a dot product.
            layers.append((sum(map(len, weights)), inputs + inputs % 2, padded_size(outputs)))
            is_dot = name in ("threat", "logit")
            weight = weight * BASE_SCALE if name == "move_base" else weight
            weights.append(np.hstack([padded(bias), padded(weight[0])]) if is_dot else packed(weight, bias))
        embeddings = (aligned(padded(tensors[f"{name}.weight"])) for name in ("cells", "others"))
        self._parts = (aligned(np.concatenate(weights)), np.array(layers), *embeddings)
        self._sizes = (*map(padded_size, network.shape.widths),)
        self._stride = max(*self._sizes, padded_size(network.shape.base_widths[-1]))
        self._trust = float(tensors["trust"][0])

    def scores(self, observations: Bytes, masks: Bytes) -> tuple[Array, Array]:
        judged = self._base.judge(observations, masks)
        _AHEAD.wait()
        return self.corrected(observations, *judged)

    def corrected(
        self, observations: Bytes, cards: Array, logits: Array, hidden: Array
    ) -> tuple[Array, Array]:
        vectors = aligned(np.zeros(_VECTORS * self._stride))
        scratch = np.zeros(clues.NOTES, np.int64), np.empty(clues.MOST_ROWS, np.int64), np.empty(MAX_PLAYERS)
        net = vectors, self._stride, *self._parts, *self._sizes
        wide_parts = self._wide_parts(observations)
        _score(net, scratch, self._trust, observations, wide_parts, cards, logits, hidden)
        return cards, logits


def _warm_up() -> None:
    shape = reading_shape((1, 1), (1,), False)
    zeros = {name: np.zeros(size, np.float32) for name, size in ReadingNetwork.tensor_shapes(shape).items()}
    observations, hidden = np.zeros((0, HISTORY.size), np.int8), np.zeros((0, 0, 0), np.float32)
    CompiledReading(ReadingNetwork(shape, zeros)).corrected(observations, *blank_slots(0), hidden)


_AHEAD = Ahead(_warm_up)  # its kernel takes as long to compile as all others that a game needs


@inlined
def _dense(net: Any, to: int, addend: int, layer: int, source: int, relu: bool) -> None:
    """to = addend + layer(source), where `to` is not `source`."""
    stride, start, inputs, outputs = net[1], net[3][layer, 0], net[3][layer, 1], net[3][layer, 2]
    _apply(net[0], stride * to, stride * addend, stride * source, net[2], start, inputs, outputs, relu)


@called
def _apply(
    vectors: Any,
    to: int,
    addend: int,
    source: int,
    weights: Any,
    start: int,
    inputs: int,
    outputs: int,
    relu: bool,
) -> None:
    for lane in range(0, outputs - LANES, 2 * LANES):
        low, high = two_dense_lanes(vectors, source, inputs, weights, start + lane, outputs)
        _finish(vectors, to + lane, addend + lane, low, relu)
        _finish(vectors, to + lane + LANES, addend + lane + LANES, high, relu)
    if outputs % (2 * LANES):
        last = outputs - LANES
        total = dense_lanes(vectors, source, inputs, weights, start + last, outputs)
        _finish(vectors, to + last, addend + last, total, relu)


@inlined
def _finish(vectors: Any, to: int, addend: int, total: Any, relu: bool) -> None:
    total = add_lanes(total, load_lanes(vectors, addend))
    store_lanes(vectors, to, relu_lanes(total) if relu else total)


@inlined
def _dot(net: Any, layer: int, source: int) -> float:
    vectors, stride, weights, layers = net[:4]
    start, total = layers[layer, 0], fill_lanes(np.float32(0))
    for lane in range(0, layers[layer, 1], LANES):
        total = multiply_add(
            load_lanes(vectors, stride * source + lane), load_lanes(weights, start + LANES + lane), total
        )
    return sum_lanes(total) + weights[start]


@inlined
def _add(
    net: Any, to: int, addend: int, source: int, size: int, share: float = 1.0, relu: bool = False
) -> None:
    """to = addend + share * source"""
    vectors, stride, factor = net[0], net[1], fill_lanes(np.float32(share))
    for lane in range(0, size, LANES):
        total = multiply_add(
            factor, load_lanes(vectors, stride * source + lane), load_lanes(vectors, stride * addend + lane)
        )
        store_lanes(vectors, stride * to + lane, relu_lanes(total) if relu else total)


@inlined
def _clear(net: Any, to: int, size: int) -> None:
    for lane in range(0, size, LANES):
        store_lanes(net[0], net[1] * to + lane, fill_lanes(np.float32(0)))


@called
def _embed(net: Any, to: int, embedding: Any, size: int, rows: Any, count: int, relu: bool) -> None:
    for lane in range(0, size, LANES):
        total = add_rows(fill_lanes(np.float32(0)), embedding, size, rows, count, lane)
        store_lanes(net[0], net[1] * to + lane, relu_lanes(total) if relu else total)


@inlined
def _read_cells(net: Any, notes: Any, rows: Any, seen: Any) -> None:
    """Each seat's cells and vector, after they have heard from each other once."""
    of_cells, others, narrow, wide = net[4:]
    players, live = notes[outlook.IN_PLAY], 0
    for arm in range(ROW_ENDS):
        live |= clues.is_live(notes, arm) << arm
        _clear(net, _ARMS + arm, narrow)
    for seat in range(1, players):
        _clear(net, _SUM, narrow)
        for arm in range(ROW_ENDS):
            if live >> arm & 1:
                cell = _CELLS + ROW_ENDS * seat + arm
                _embed(
                    net, cell, of_cells, narrow, rows, clues.cell_rows(notes, seen, seat, arm, rows, 0), True
                )
                _add(net, _SUM, _SUM, cell, narrow)
                _add(net, _ARMS + arm, _ARMS + arm, cell, narrow)
        _embed(net, _SEATS + seat, others, wide, rows, clues.rival_rows(notes, seen, seat, rows, 0), False)
        _dense(net, _SEATS + seat, _SEATS + seat, _SEAT_CELLS, _SUM, True)
    for arm in range(ROW_ENDS):
        if live >> arm & 1:
            _add(net, _INPUT, _ZEROS, _ARMS + arm, narrow)
            _dense(net, _ARMS + arm, _ZEROS, _CELL_ARM, _INPUT, False)
    for seat in range(1, players):
        _clear(net, _SUM, narrow)
        _dense(net, _CONTEXT, _ZEROS, _CELL_SEAT, _SEATS + seat, False)
        for arm in range(ROW_ENDS):
            if live >> arm & 1:
                cell = _CELLS + ROW_ENDS * seat + arm
                _add(net, _INPUT, _CONTEXT, _ARMS + arm, narrow)
                _dense(net, _INPUT, _INPUT, _CELL_CELL, cell, False)
                _add(net, cell, cell, _INPUT, narrow, 1.0, True)
                _add(net, _SUM, _SUM, cell, narrow)
        _dense(net, _SEATS + seat, _SEATS + seat, _SEAT_AGAIN, _SUM, True)


@inlined
def _read_table(net: Any, notes: Any, rows: Any, threats: Any, seen: Any) -> None:
    """What the table and each rival add to every move, and each rival's share of the threat."""
    others, wide, players = net[5], net[7], notes[outlook.IN_PLAY]
    _clear(net, _SUM, wide)
    for seat in range(1, players):
        _add(net, _SUM, _SUM, _SEATS + seat, wide)
    _embed(net, _TABLE, others, wide, rows, clues.table_rows(notes, seen, rows, 0), False)
    _dense(net, _TABLE, _TABLE, _TABLE_SEATS, _SUM, True)
    _dense(net, _CONTEXT, _ZEROS, _RIVAL_TABLE, _TABLE, False)
    for seat in range(1, players):
        _dense(net, _INPUT, _CONTEXT, _RIVAL_SEAT, _SEATS + seat, True)
        threats[seat] = _dot(net, _THREAT, _INPUT)
        _dense(net, _RIVALS + seat, _ZEROS, _PAIR_RIVAL, _INPUT, False)
    _log_softmax(threats, 1, players)
    for seat in range(1, players):
        threats[seat] = np.exp(threats[seat])
    _dense(net, _CONTEXT, _ZEROS, _MOVE_TABLE, _TABLE, False)


@called
def _log_softmax(values: Any, first: int, end: int) -> None:
    highest, total = -np.inf, 0.0
    for index in range(first, end):
        highest = max(highest, values[index])
    for index in range(first, end):
        total += np.exp(np.float32(values[index] - highest))
    total = highest + np.log(np.float32(total))
    for index in range(first, end):
        values[index] -= total


@inlined
def _judge_move(net: Any, scratch: Any, seen: Any, card: int, log_odds: float, hidden: Any) -> float:
    (vectors, stride), (others, narrow, wide), (notes, rows, threats) = net[:2], net[5:], scratch
    players = notes[outlook.IN_PLAY]
    _clear(net, _SUM, narrow)
    for seat in range(1, players):
        _clear(net, _AT_MOVE + seat, narrow)
    for arm in range(ROW_ENDS):
        if clues.opens(notes, card, arm):
            for seat in range(1, players):
                _add(net, _AT_MOVE + seat, _AT_MOVE + seat, _CELLS + ROW_ENDS * seat + arm, narrow)
                _add(net, _SUM, _SUM, _CELLS + ROW_ENDS * seat + arm, narrow)
    _embed(net, _MOVE, others, wide, rows, clues.move_rows(notes, seen, card, rows, 0), False)
    _add(net, _MOVE, _MOVE, _CONTEXT, wide)
    _dense(net, _MOVE, _MOVE, _MOVE_ARM, _SUM, False)
    for lane in range(0, len(hidden), LANES):
        store_lanes(vectors, stride * _INPUT + lane, load_lanes(hidden, lane))
    _dense(net, _MOVE, _MOVE, _MOVE_BASE, _INPUT, False)
    vectors[stride * _INPUT] = max(log_odds, LOWEST_ODDS) * ODDS_SCALE
    vectors[stride * _INPUT + 1] = np.exp(np.float32(log_odds))
    _dense(net, _MOVE, _MOVE, _MOVE_ODDS, _INPUT, False)
    _clear(net, _PAIRS, wide)
    for seat in range(1, players):
        _add(net, _PAIR, _MOVE, _RIVALS + seat, wide)
        _dense(net, _PAIR, _PAIR, _PAIR_CELL, _AT_MOVE + seat, True)
        _add(net, _PAIRS, _PAIRS, _PAIR, wide, threats[seat])
    _add(net, _MOVE, _ZEROS, _MOVE, wide, 1.0, True)
    _dense(net, _PAIR, _ZEROS, _VERDICT_MOVE, _MOVE, False)
    _dense(net, _PAIR, _PAIR, _VERDICT_PAIRS, _PAIRS, True)
    return _dot(net, _LOGIT, _PAIR)


@kernel
def _score(
    net: Any,
    scratch: Any,
    trust: float,
    observations: Array,
    wide_parts: int,
    cards: Array,
    logits: Array,
    hidden: Array,
) -> None:
    """Replaces the base's logits."""
    notes, rows, threats = scratch
    for row in range(len(cards)):
        seen, count = observations[row], 0
        while count < MAX_CHOICES and cards[row, count] != EMPTY:
            count += 1
        if count > 1:
            clues.note_round(notes, seen, wide_parts)
            _read_cells(net, notes, rows, seen)
            _read_table(net, notes, rows, threats, seen)
            _log_softmax(logits[row], 0, count)
            for slot in range(count):
                log_odds = logits[row, slot]
                logit = _judge_move(net, scratch, seen, cards[row, slot], log_odds, hidden[row, slot])
                logits[row, slot] = logit + trust * max(log_odds, LOWEST_ODDS) * ODDS_SCALE
