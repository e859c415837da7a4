"""Bit and vector instructions that numba does not find by itself. LLVM lowers them for any processor.

They index contiguous one-dimensional arrays, and check no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 32  # floats in a `Lanes` value
WINDOW = 16  # bytes in a dot product
SPAN = 32  # bytes in a check of bounds

_BIT, _BYTE, _INT32, _INT64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_DECK_IN_PARTS = ((0, 32), (32, 16), (48, 4))


class _LanesType(types.Type):  # type: ignore[misc]
    """A vector of floats that stays in registers."""


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _instruction(result: Any, arity: int) -> Callable[[Callable[..., Any]], Any]:
    """Turns `emit(builder, *operands)` into a function for kernels. An array arrives as its address."""

    def define(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            emitted = emit(builder, *operands)
            return context.get_dummy_value() if result is types.none else emitted

        def typed(*kinds: Any) -> Any:
            return result(
                *(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)
            ), lower

        # numba reads the number of operands from the signature.
        forms = (
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        )
        form = forms[arity - 1]
        form.__name__ = emit.__name__
        return intrinsic(form)

    return define


def _address(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index]), kind.as_pointer())


def _load(builder: Any, array: Any, index: Any, kind: Any) -> Any:
    return builder.load(_address(builder, array, index, kind), align=1)


def _filled(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(
        ir.Constant(ir.VectorType(value.type, count), ir.Undefined), value, _INT32(0)
    )
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT32, count), None))


def _total(builder: Any, vector: Any, add: Any) -> Any:
    while (count := vector.type.count // 2) >= 1:
        halves = (ir.Constant(ir.VectorType(_INT32, count), list(range(at, at + count))) for at in (0, count))
        vector = add(*(builder.shuffle_vector(vector, vector, half) for half in halves))
    return builder.extract_element(vector, _INT32(0))


@_instruction(types.int64, 1)
def count_ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_instruction(types.int64, 1)
def trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, _BIT(0))


@_instruction(types.int64, 3)
def add_atomically(builder: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Returns the value before. Writes made before it are seen by whichever thread adds next."""
    return builder.atomic_rmw("add", builder.gep(counters, [index]), amount, "acq_rel")


@_instruction(types.none, 3)
def spread_deck(builder: Any, out: Any, start: Any, cards: Any) -> None:
    """Write 52 bits as 52 bytes."""
    for first, count in _DECK_IN_PARTS:
        bits = builder.trunc(builder.lshr(cards, _INT64(first)), ir.IntType(count))
        spread = builder.zext(builder.bitcast(bits, ir.VectorType(_BIT, count)), ir.VectorType(_BYTE, count))
        builder.store(spread, _address(builder, out, builder.add(start, _INT64(first)), spread.type), align=1)


@_instruction(types.none, 3)
def copy_deck(builder: Any, out: Any, start: Any, values: Any) -> None:
    """Copy 52 bytes."""
    for first, count in _DECK_IN_PARTS:
        part = _load(builder, values, _INT64(first), ir.VectorType(_BYTE, count))
        builder.store(part, _address(builder, out, builder.add(start, _INT64(first)), part.type), align=1)


@_instruction(types.int64, 2)
def gather_deck(builder: Any, values: Any, start: Any) -> Any:
    """Read the low bits of 52 bytes."""
    cards = _INT64(0)
    for first, count in _DECK_IN_PARTS:
        spread = _load(builder, values, builder.add(start, _INT64(first)), ir.VectorType(_BYTE, count))
        bits = builder.bitcast(builder.trunc(spread, ir.VectorType(_BIT, count)), ir.IntType(count))
        cards = builder.or_(cards, builder.shl(builder.zext(bits, _INT64), _INT64(first)))
    return cards


@_instruction(types.none, 4)
def write_seats_from(builder: Any, out: Any, seats: Any, observer: Any, players: Any) -> None:
    """Write 52 seats, which count from 1 with 0 for none, so that they count from the observer."""
    for first, count in _DECK_IN_PARTS:
        given = _load(builder, seats, _INT64(first), ir.VectorType(_BYTE, count))
        own, around = (_filled(builder, builder.trunc(each, _BYTE), count) for each in (observer, players))
        zeros = ir.Constant(given.type, None)
        turned = builder.add(
            builder.sub(given, own), builder.select(builder.icmp_signed(">", given, own), zeros, around)
        )
        counted = builder.select(builder.icmp_signed("==", given, zeros), zeros, turned)
        builder.store(counted, _address(builder, out, _INT64(first), counted.type), align=1)


@_instruction(types.none, 4)
def write_overlaps(builder: Any, out: Any, start: Any, cards: Any, sets: Any) -> None:
    """Write 8 bytes: whether `cards` meets each of 8 sets of cards."""
    each = _load(builder, sets, _INT64(0), ir.VectorType(_INT64, 8))
    meets = builder.icmp_signed(
        "!=", builder.and_(each, _filled(builder, cards, 8)), ir.Constant(each.type, None)
    )
    flags = builder.zext(meets, ir.VectorType(_BYTE, 8))
    builder.store(flags, _address(builder, out, start, flags.type), align=1)


@_instruction(types.int64, 4)
def bytes_outside(builder: Any, values: Any, start: Any, lowest: Any, highest: Any) -> Any:
    """A bit for each of `SPAN` bytes that lies outside its bounds."""
    value, low, high = (
        _load(builder, each, start, ir.VectorType(_BYTE, SPAN)) for each in (values, lowest, highest)
    )
    outside = builder.or_(builder.icmp_signed("<", value, low), builder.icmp_signed(">", value, high))
    return builder.zext(builder.bitcast(outside, ir.IntType(SPAN)), _INT64)


@_instruction(types.int64, 3)
def window_dot(builder: Any, values: Any, start: Any, weights: Any) -> Any:
    """`values[start : start + WINDOW] @ weights`, for int8 values and int16 weights."""
    wide = ir.VectorType(_INT32, WINDOW)
    left = builder.sext(_load(builder, values, start, ir.VectorType(_BYTE, WINDOW)), wide)
    right = builder.sext(_load(builder, weights, _INT64(0), ir.VectorType(ir.IntType(16), WINDOW)), wide)
    return builder.sext(_total(builder, builder.mul(left, right), builder.add), _INT64)


@_instruction(_LANES, 2)
def load_lanes(builder: Any, values: Any, start: Any) -> Any:
    return _load(builder, values, start, _FLOATS)


@_instruction(types.none, 3)
def store_lanes(builder: Any, out: Any, start: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, out, start, _FLOATS), align=1)


@_instruction(_LANES, 1)
def fill_lanes(builder: Any, value: Any) -> Any:
    return _filled(builder, value, LANES)


@_instruction(_LANES, 2)
def add_lanes(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right)


@_instruction(_LANES, 3)
def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=["contract"]), addend, flags=["contract"])


@_instruction(_LANES, 1)
def relu_lanes(builder: Any, lanes: Any) -> Any:
    zeros = ir.Constant(_FLOATS, None)
    return builder.select(builder.fcmp_ordered(">", lanes, zeros), lanes, zeros)


@_instruction(types.int64, 1)
def nonzero_lanes(builder: Any, lanes: Any) -> Any:
    """A bit for each."""
    flags = builder.fcmp_unordered("!=", lanes, ir.Constant(_FLOATS, None))
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), _INT64)


@_instruction(types.float32, 1)
def sum_lanes(builder: Any, lanes: Any) -> Any:
    return _total(builder, lanes, builder.fadd)
