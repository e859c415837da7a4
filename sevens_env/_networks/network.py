"""The networks that an agent file can hold, in numpy."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._core.cards import ACTIONS, DECK_SIZE
from sevens_env._core.observation import OBSERVATION_SIZE
from sevens_env._networks.probes import embedding_rows, probes

MAX_WIDTH, MAX_LAYERS = 2048, 8
MAX_WEIGHT = 1e6  # far above any trained value
KINDS = ("moves", "mlp")
ACTIVATIONS = ("relu", "tanh")


@dataclass(frozen=True)
class Network:
    """`moves` scores each legal card from a sum of embeddings; `mlp` maps an observation to 53 logits."""

    kind: str
    widths: tuple[int, ...]
    activation: str
    tensors: dict[str, Array]

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        """Each dense layer's weight [out, in] and bias."""
        count = len(self.widths) + (self.kind == "mlp")
        return [(self.tensors[f"layers.{i}.weight"], self.tensors[f"layers.{i}.bias"]) for i in range(count)]

    @property
    def is_sound(self) -> bool:
        return all(map(has_sound_weights, self.tensors.values()))

    def logits(self, observations: Bytes, masks: Bytes) -> Array:
        """[row, 53]; only the legal actions' values mean anything."""
        if self.kind == "mlp":
            return self._dense(observations.astype(np.float64))
        logits, embedding = np.zeros(masks.shape), self.tensors["embedding.weight"]
        for row, mask in enumerate(masks):
            cards = np.flatnonzero(mask[:DECK_SIZE])
            of_position, of_moves = embedding_rows(observations[row], cards)
            summed = embedding[of_position].sum(axis=0) + embedding[of_moves].sum(axis=1)
            logits[row, cards] = self._dense(np.maximum(summed, 0))[:, 0]
        return logits

    def _dense(self, values: Array) -> Array:
        *hidden, (weight, bias) = self.layers
        for hidden_weight, hidden_bias in hidden:
            values = values @ hidden_weight.T + hidden_bias
            values = np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0)
        return values @ weight.T + bias


def has_sound_weights(tensor: Array) -> bool:
    return bool(np.abs(tensor).max() <= MAX_WEIGHT)  # false for NaN too


def tensor_shapes(kind: str, widths: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    if kind == "moves":
        shapes["embedding.weight"] = (probes().embedding_rows, widths[0])
    sizes = (*widths, 1) if kind == "moves" else (OBSERVATION_SIZE, *widths, ACTIONS)
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        shapes[f"layers.{index}.weight"] = (outputs, inputs)
        shapes[f"layers.{index}.bias"] = (outputs,)
    return shapes
