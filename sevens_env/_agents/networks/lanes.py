"""Dense layers on explicit vector instructions. Every width is padded to whole `LANES`."""

from typing import Any

import numpy as np

from sevens_env._engine.compiling import inlined
from sevens_env._engine.intrinsics import (
    LANES,
    add_lanes,
    fill_lanes,
    load_lanes,
    multiply_add,
    nonzero_lanes,
    trailing_zeros,
)
from sevens_env._util.arrays import Array


def padded_size(width: int) -> int:
    return width + -width % LANES


def padded(values: Array, axes: int = 1) -> Array:
    """With its last axes grown to whole `LANES`."""
    return np.pad(
        values, [(0, -size % LANES * (axis >= values.ndim - axes)) for axis, size in enumerate(values.shape)]
    )


def aligned(values: Array) -> Array:
    """A flat copy that starts on a cache line: loads that straddle two are twice as slow."""
    spare = np.empty(values.size + 16, np.float32)
    copy = spare[-spare.ctypes.data % 64 // 4 :][: values.size]
    copy[:] = values.ravel()
    return copy


def packed(weight: Array, bias: Array) -> Array:
    """A layer as its bias, then a row for each input."""
    return np.vstack([padded(bias), padded(weight.T, 2)]).ravel()


@inlined
def add_rows(total: Any, embedding: Any, width: int, rows: Any, count: int, lane: int) -> Any:
    for index in range(count):
        total = add_lanes(total, load_lanes(embedding, rows[index] * width + lane))
    return total


@inlined
def dense_lanes(inputs: Any, first: int, input_size: int, weights: Any, start: int, size: int) -> Any:
    """One `LANES` of a packed layer's `size` outputs, whose bias is at `start`."""
    # Two running sums, so that neither waits for the other's last addition.
    even, odd = load_lanes(weights, start), fill_lanes(np.float32(0))
    for pair in range(input_size // 2):
        index, at = first + 2 * pair, start + size * (1 + 2 * pair)
        even = multiply_add(fill_lanes(inputs[np.uint64(index)]), load_lanes(weights, at), even)
        odd = multiply_add(fill_lanes(inputs[np.uint64(index + 1)]), load_lanes(weights, at + size), odd)
    return add_lanes(even, odd)


@inlined
def two_dense_lanes(inputs: Any, first: int, input_size: int, weights: Any, start: int, size: int) -> Any:
    """That and the next. Most inputs are zero after a ReLU, and at this width it pays to skip them."""
    low, high = load_lanes(weights, start), load_lanes(weights, start + LANES)
    for block in range(0, input_size, LANES):
        left = nonzero_lanes(load_lanes(inputs, first + block)) & (1 << min(input_size - block, LANES)) - 1
        while left:
            index = block + trailing_zeros(left)
            left &= left - 1
            value, at = fill_lanes(inputs[np.uint64(first + index)]), start + size * (1 + index)
            low = multiply_add(value, load_lanes(weights, at), low)
            high = multiply_add(value, load_lanes(weights, at + LANES), high)
    return low, high
