"""The `moves` network: it scores each legal card from a sum of embeddings."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._core.cards import DECK_SIZE
from sevens_env._networks import probes as features
from sevens_env._networks.network import Network, Scorer, Shape, Shapes, layer_shapes
from sevens_env._observations.layout import OBSERVATION_SIZE

if TYPE_CHECKING:
    from sevens_env._networks.graph import Graph

_ZERO = np.zeros((), np.float32)


def moves_shape(widths: tuple[int, ...]) -> Shape:
    return Shape(kind="moves", widths=widths, activation="relu")


class MovesNetwork(Network):
    is_compiled = True

    @classmethod
    def tensor_shapes(cls, shape: Shape) -> Shapes:
        if not shape.widths or shape.model_copy(update={"kind": "moves"}) != moves_shape(shape.widths):
            raise SevensError(
                "a moves network needs at least one width, the activation relu and the compact observation"
            )
        embedding = (features.probes().embedding_rows, shape.widths[0])
        return {"embedding.weight": embedding} | layer_shapes((*shape.widths, 1))

    def check_weights(self) -> None:
        if self.tensors["embedding.weight"][0].any():
            raise SevensError("the embedding's first row is padding, and must be zero")

    def scorer(self) -> Scorer:
        from sevens_env._networks.compiled_moves import CompiledMoves

        return CompiledMoves(self)

    def card_logits(self, observation: Bytes, cards: list[int]) -> Array:
        return self.judge(observation, cards)[1]

    def judge(self, observation: Bytes, cards: list[int]) -> tuple[Array, Array]:
        """For each of one position's cards, the last hidden layer and the logit."""
        (*hidden, (last_weight, last_bias)), embedding = self.layers, self.tensors["embedding.weight"]
        rows = features.embedding_rows(observation[:OBSERVATION_SIZE], cards)
        values = np.maximum(features.row_sums(len(cards)).dot(embedding.take(rows, 0)), _ZERO)
        for weight, bias in hidden:
            values = np.maximum(values.dot(weight.T) + bias, _ZERO)
        return values, values.dot(last_weight[0]) + last_bias

    def graph(self, node: "Graph") -> str:
        return node("Pad", self.judging_graph(node, "observation")[1], [0, 0, 0, 1])  # the pass is no choice

    def judging_graph(self, node: "Graph", observation: str) -> tuple[str, str]:
        """`judge` for all 52 cards at once: [batch, card, width] and [batch, card]."""
        *hidden, last = self.layers
        values = node("Relu", self._summed_embeddings(node, observation))
        for layer in hidden:
            values = node("Relu", node.dense(values, *layer))
        return values, node("Squeeze", node.dense(values, *last), [2])

    def _summed_embeddings(self, node: "Graph", observation: str) -> str:
        table = features.probes()
        shapes, count = table.biases.shape

        def weighted_sum(weights: Any, bias: Any, dtype: type) -> str:
            # Exact, since every sum is a whole number below 2**24.
            total = node("MatMul", observation, np.asarray(weights, np.float32))
            return node.cast(node("Add", total, np.asarray(bias, np.float32)), dtype)

        shape = weighted_sum(features.dense_terms(features.SHAPE_TERMS)[:, np.newaxis], 0, np.int64)
        mode = weighted_sum(
            features.dense_terms(features.MODE_TERMS)[:, np.newaxis], features.MODE_BIAS, np.int64
        )
        every = weighted_sum(table.weights.reshape(-1, OBSERVATION_SIZE).T, table.biases.ravel(), np.int32)
        sums = node("GatherND", node("Reshape", every, [0, shapes, count]), shape, batch_dims=1)
        sums = node("Min", node("Max", sums, np.int32(0)), node("GatherND", table.highest, shape))
        starts = node("GatherND", table.starts, node("Concat", shape, mode, axis=1))
        entries = node(
            "Where", node("Equal", starts, np.int32(features.OFF)), np.int32(0), node("Add", starts, sums)
        )
        rows = node("Gather", table.rows, entries)
        embedding = node("Identity", self.tensors["embedding.weight"])

        def summed(first: int, last: int, groups: int) -> str:
            part = node("Reshape", node("Slice", rows, [first], [last], [1]), [0, groups, -1])
            return node("ReduceSum", node("Gather", embedding, part), [2], keepdims=0)

        return node(
            "Add", summed(0, table.position_probes, 1), summed(table.position_probes, count, DECK_SIZE)
        )
