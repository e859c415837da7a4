"""Building an ONNX graph, a node at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from sevens_env._util.arrays import Array


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are other nodes' names or constants, and return its name."""
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        name = f"{operation.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [name], f"node_{name}", **attributes))
        return name

    def cast(self, values: str, dtype: type) -> str:
        return self("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def dense(self, values: str, weight: Array, bias: Array) -> str:
        return self("Add", self("MatMul", values, weight.T.copy()), bias)

    def constant(self, values: Any) -> str:
        """Python's integers become int64, and its floats float32."""
        kind = np.int64 if isinstance(values, list | int) else np.float32 if type(values) is float else None
        self.constants.append(
            numpy_helper.from_array(np.asarray(values, kind), f"constant_{len(self.constants)}")
        )
        return self.constants[-1].name


@dataclass(frozen=True)
class Value:
    """A float tensor in a graph, with arithmetic. A comparison gives 1 or 0, and axis 0 is the batch."""

    node: Graph
    name: str

    __array_ufunc__ = None  # so that numpy leaves `array + value` to us

    def apply(self, operation: str, *others: Any, **attributes: Any) -> "Value":
        return Value(self.node, self.node(operation, self.name, *others, **attributes))

    def _with(self, operation: str, other: Any, flipped: bool = False) -> "Value":
        operands = self.name, other.name if isinstance(other, Value) else np.asarray(other, np.float32)
        result = self.node(operation, *operands[:: -1 if flipped else 1])
        return Value(
            self.node, self.node.cast(result, np.float32) if operation in ("Equal", "Greater") else result
        )

    def __add__(self, other: Any) -> "Value":
        return self._with("Add", other)

    def __mul__(self, other: Any) -> "Value":
        return self._with("Mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> "Value":
        return self._with("Sub", other)

    def __rsub__(self, other: Any) -> "Value":
        return self._with("Sub", other, flipped=True)

    def __matmul__(self, other: Any) -> "Value":
        return self._with("MatMul", other)

    def __gt__(self, other: Any) -> "Value":
        return self._with("Greater", other)

    def __lt__(self, other: Any) -> "Value":
        return self._with("Greater", other, flipped=True)

    def equals(self, other: Any) -> "Value":
        return self._with("Equal", other)

    def at_most(self, other: Any) -> "Value":
        return self._with("Min", other)

    def at_least(self, other: Any) -> "Value":
        return self._with("Max", other)

    def dense(self, weight: Array, bias: Array) -> "Value":
        return Value(self.node, self.node.dense(self.name, weight, bias))

    def relu(self) -> "Value":
        return self.apply("Relu")

    def power_of_two(self) -> "Value":
        """For whole numbers up to 15; exact, which Pow need not be."""
        return self.at_least(0).at_most(15).look_up(2 ** np.arange(16))

    def sum(self, axis: int, keepdims: bool = False) -> "Value":
        return self.apply("ReduceSum", [axis], keepdims=int(keepdims))

    def running(self, axis: int) -> "Value":
        return self.apply("CumSum", axis)

    def max(self, axis: int) -> "Value":
        return self.apply("ReduceMax", axes=[axis], keepdims=0)

    def dot(self, vector: "Value") -> "Value":
        """[batch, n, m] with [batch, m]."""
        return (self @ vector.insert(2)).sum(2)

    def insert(self, axis: int) -> "Value":
        return self.apply("Unsqueeze", [axis])

    def swap(self) -> "Value":
        """Transposes [batch, n, m]."""
        return self.apply("Transpose", perm=[0, 2, 1])

    def part(self, start: int, size: int) -> "Value":
        return self.apply("Slice", [start], [start + size], [1])

    def reshape(self, *sizes: int) -> "Value":
        return self.apply("Reshape", [0, *sizes])

    def look_up(self, table: Any) -> "Value":
        """The rows of a table of whole numbers, or of some named weights, at these whole numbers.

        A table is stored as integers, since quantisation would round it like a weight.
        """
        rows = table if isinstance(table, str) else np.asarray(table, np.int32)
        found = self.node("Gather", rows, self.node.cast(self.name, np.int64))
        return Value(self.node, found if isinstance(table, str) else self.node.cast(found, np.float32))
