"""Building an ONNX graph, a node at a time."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from sevens_env._base.arrays import Array


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are other nodes' names or constants, and return its name."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        name = f"{operation.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [name], **attributes))
        return name

    def cast(self, values: str, dtype: type) -> str:
        return self("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def dense(self, values: str, weight: Array, bias: Array) -> str:
        return self("Add", self("MatMul", values, weight.T.copy()), bias)

    def _constant(self, values: Any) -> str:
        """Python's integers become int64, and its floats float32."""
        kind = np.int64 if isinstance(values, list | int) else np.float32 if type(values) is float else None
        self.constants.append(
            numpy_helper.from_array(np.asarray(values, kind), f"constant_{len(self.constants)}")
        )
        return self.constants[-1].name
