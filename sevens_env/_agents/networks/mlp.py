"""The `mlp` network: dense layers from an observation to 53 logits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sevens_env._agents.networks.network import Network, Shape, Shapes, layer_shapes
from sevens_env._game.cards import ACTIONS
from sevens_env._game.observations.encodings import ENCODINGS, Encoding
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError

if TYPE_CHECKING:
    from sevens_env._agents.networks.graph import Graph


@dataclass(frozen=True)
class Normalizer:
    """What `VecNormalize` does to observations."""

    mean: Array
    scale: Array
    clip: Array

    def __call__(self, observations: Array) -> Array:
        return ((observations - self.mean) * self.scale).clip(-self.clip, self.clip)

    @property
    def tensors(self) -> dict[str, Array]:
        return {f"input.{name}": values for name, values in vars(self).items()}


class MlpNetwork(Network):
    @classmethod
    def tensor_shapes(cls, shape: Shape) -> Shapes:
        if shape.house_rules:
            raise SevensError("an mlp network takes a narrow observation, so it has no house_rules")
        size = ENCODINGS[shape.observation].size
        statistics: Shapes = {"input.mean": (size,), "input.scale": (size,), "input.clip": (1,)}
        return layer_shapes((size, *shape.widths, ACTIONS)) | (statistics if shape.normalized else {})

    @property
    def _normalizer(self) -> Normalizer:
        return Normalizer(*(self.tensors[f"input.{name}"] for name in ("mean", "scale", "clip")))

    def action_logits(self, observation: Bytes, actions: list[int]) -> Array:
        return self._dense(observation[np.newaxis])[0, actions]

    def logits(self, observations: Array, masks: Bytes) -> Array:
        return self._dense(observations)

    def _dense(self, observations: Array) -> Array:
        values = observations.astype(np.float64)
        if self.shape.normalized:
            values = self._normalizer(values)
        *hidden, (last_weight, last_bias) = self.layers
        for weight, bias in hidden:
            values = values @ weight.T + bias
            values = np.tanh(values) if self.shape.activation == "tanh" else np.maximum(values, 0)
        return values @ last_weight.T + last_bias

    def graph(self, node: "Graph", encoding: Encoding) -> str:
        values = "observation"
        if self.shape.normalized:
            mean, scale, clip = vars(self._normalizer).values()
            values = node("Clip", node("Mul", node("Sub", values, mean), scale), -clip[0], clip[0])
        for index, layer in enumerate(self.layers):
            values = node.dense(node(self.shape.activation.capitalize(), values) if index else values, *layer)
        return values
