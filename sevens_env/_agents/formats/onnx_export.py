"""Networks and torch modules as ONNX models: float observations in, logits [batch, 53] out."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from sevens_env._agents.formats.agent_file import Header
from sevens_env._agents.networks.graph import Graph
from sevens_env._agents.networks.network import Network
from sevens_env._game.cards import ACTIONS
from sevens_env._game.observations.encodings import Encoding

OPSET, _IR_VERSION = 17, 8


def onnx_model(network: Network, header: Header, encoding: Encoding) -> bytes:
    node = Graph()
    inputs = [network.graph(node, encoding), node.constant(np.float32(header.temperature))]
    node.nodes.append(helper.make_node("Div", inputs, ["logits"], "node_logits"))
    graph = helper.make_graph(
        node.nodes,
        "sevens_agent",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", encoding.size])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", ACTIONS])],
        node.constants,
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="sevens-env")
    return with_metadata(
        model, header.as_stored() | {"observation": encoding.name, "observation_version": encoding.version}
    )


def with_metadata(model: Any, stored: dict[str, Any]) -> bytes:
    ours = {f"sevens_env.{key}": json.dumps(value) for key, value in stored.items()}
    helper.set_model_props(model, {each.key: each.value for each in model.metadata_props} | ours)
    return model.SerializeToString()
