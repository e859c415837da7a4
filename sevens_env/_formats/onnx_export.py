"""A network as an ONNX model: float observations [batch, 266] in, logits [batch, 53] out."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sevens_env._core.cards import ACTIONS, DECK_SIZE
from sevens_env._core.observation import OBSERVATION_SIZE
from sevens_env._formats.agent_file import Header
from sevens_env._formats.onnx_agent import ONNX_FORMAT_VERSION
from sevens_env._networks import probes as features
from sevens_env._networks.network import Network

_OPSET, _IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are other nodes' names or constants, and return its name."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        name = f"{operation.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [name], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        array = np.asarray(values, np.int64) if isinstance(values, list | int) else np.asarray(values)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def onnx_model(network: Network, header: Header) -> bytes:
    node = _Graph()
    values = _summed_embeddings(node, network) if network.kind == "moves" else "observation"
    for index, (weight, bias) in enumerate(network.layers):
        if index or network.kind == "moves":
            values = node(network.activation.capitalize(), values)
        values = node("Add", node("MatMul", values, weight.T.copy()), bias)
    if network.kind == "moves":
        values = node("Pad", node("Squeeze", values, [2]), [0, 0, 0, 1])  # the pass is never a choice
    node.nodes.append(helper.make_node("Identity", [values], ["logits"]))

    graph = helper.make_graph(
        node.nodes,
        "sevens_agent",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", OBSERVATION_SIZE])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", ACTIONS])],
        node.constants,
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="sevens-env")
    stored = header.model_dump() | {"format_version": ONNX_FORMAT_VERSION}
    helper.set_model_props(model, {f"sevens_env.{key}": json.dumps(value) for key, value in stored.items()})
    return model.SerializeToString()


def _summed_embeddings(node: _Graph, network: Network) -> str:
    """[batch, card, width]: `probes.embedding_rows`, for all 52 cards at once."""
    table = features.probes()
    shapes, count = table.biases.shape

    def weighted_sum(weights: Any, bias: Any) -> str:
        # Exact, since every sum is a whole number below 2**24.
        total = node("MatMul", "observation", np.asarray(weights, np.float32))
        return node("Cast", node("Add", total, np.asarray(bias, np.float32)), to=TensorProto.INT32)

    def indices(values: str) -> str:
        return node("Cast", values, to=TensorProto.INT64)

    shape = indices(weighted_sum(features.dense_terms(features.SHAPE_TERMS)[:, np.newaxis], 0))
    mode = indices(weighted_sum(features.dense_terms(features.MODE_TERMS)[:, np.newaxis], features.MODE_BIAS))
    every = weighted_sum(table.weights.reshape(-1, OBSERVATION_SIZE).T, table.biases.ravel())
    sums = node("GatherND", node("Reshape", every, [0, shapes, count]), shape, batch_dims=1)
    sums = node("Min", node("Max", sums, np.int32(0)), node("GatherND", table.highest, shape))
    starts = node("GatherND", table.starts, node("Concat", shape, mode, axis=1))
    entries = node(
        "Where", node("Equal", starts, np.int32(features.OFF)), np.int32(0), node("Add", starts, sums)
    )
    rows = node("Gather", table.rows, entries)

    embedding = node("Identity", network.tensors["embedding.weight"])

    def summed(first: int, last: int, groups: int) -> str:
        part = node("Reshape", node("Slice", rows, [first], [last], [1]), [0, groups, -1])
        return node("ReduceSum", node("Gather", embedding, part), [2], keepdims=0)

    return node("Add", summed(0, table.position_probes, 1), summed(table.position_probes, count, DECK_SIZE))
