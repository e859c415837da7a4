"""The `moves` network: it scores each legal card from a sum of embeddings."""

from typing import TYPE_CHECKING

import numpy as np

from sevens_env._agents.networks import house, outlook
from sevens_env._agents.networks import probes as features
from sevens_env._agents.networks.network import Network, Scorer, Shape, Shapes, layer_shapes
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.observations.encodings import Encoding
from sevens_env._game.observations.layout import OBSERVATION_SIZE
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError

if TYPE_CHECKING:
    from sevens_env._agents.networks.graph import Graph, Value
    from sevens_env._agents.networks.outlook_graph import Outlook

_ZERO = np.zeros((), np.float32)


def embedding_size(house_rules: bool) -> int:
    """The probes' rows come first, and then those for house rules."""
    return features.probes().embedding_rows + house.FEATURES.rows * house_rules


def moves_shape(widths: tuple[int, ...], house_rules: bool) -> Shape:
    return Shape(kind="moves", widths=widths, activation="relu", house_rules=house_rules)


class MovesNetwork(Network):
    is_compiled = True

    @classmethod
    def tensor_shapes(cls, shape: Shape) -> Shapes:
        usual = moves_shape(shape.widths, shape.house_rules)
        if not shape.widths or shape.model_copy(update={"kind": "moves"}) != usual:
            raise SevensError(
                "a moves network needs at least one width, the activation relu and the compact observation"
            )
        embedding = (embedding_size(shape.house_rules), shape.widths[0])
        return {"embedding.weight": embedding} | layer_shapes((*shape.widths, 1))

    def check_weights(self) -> None:
        if self.tensors["embedding.weight"][0].any():
            raise SevensError("the embedding's first row is padding, and must be zero")

    def compiled(self) -> Scorer:
        from sevens_env._agents.networks.compiled_moves import CompiledMoves

        return CompiledMoves(self)

    def action_logits(self, observation: Bytes, actions: list[int]) -> Array:
        return self.judge(observation, actions)[1]

    def judge(self, observation: Bytes, actions: list[int]) -> tuple[Array, Array]:
        """For each of one position's actions, the last hidden layer and the logit."""
        *hidden, (last_weight, last_bias) = self.layers
        values = np.maximum(self._first_layer(observation, actions), _ZERO)
        for weight, bias in hidden:
            values = np.maximum(values.dot(weight.T) + bias, _ZERO)
        return values, values.dot(last_weight[0]) + last_bias

    def _first_layer(self, observation: Bytes, actions: list[int]) -> Array:
        embedding, wide_parts = self.tensors["embedding.weight"], self.wide_parts(observation)
        if not wide_parts or not outlook.is_house(seen := observation.tolist(), wide_parts):
            by_probes = features.embedding_rows(observation[:OBSERVATION_SIZE], actions)
            return features.row_sums(len(actions)).dot(embedding.take(by_probes, 0))
        notes, rows, first = [0] * outlook.NOTES, [0] * house.POSITION_ROWS, embedding_size(False)
        outlook.note_outlook(notes, seen, wide_parts)

        def summed(end: int) -> Array:
            return embedding[rows[:end]].sum(axis=0)

        position = summed(house.position_rows(notes, seen, first, rows, 0))
        return position + [summed(house.move_rows(notes, seen, each, first, rows, 0)) for each in actions]

    def graph(self, node: "Graph", encoding: Encoding) -> str:
        from sevens_env._agents.networks.graph import Value
        from sevens_env._agents.networks.outlook_graph import Outlook

        seen = Value(node, "observation")
        return self.judging_graph(seen, Outlook(seen, encoding.house) if encoding.is_wide else None)[1].name

    def judging_graph(self, seen: "Value", at: "Outlook | None") -> tuple["Value", "Value"]:
        """`judge` for all 53 actions at once: [batch, action, width] and [batch, action]."""
        from sevens_env._agents.networks.outlook_graph import HouseRows

        (*hidden, last), weights = self.layers, seen.node.constant(self.tensors["embedding.weight"])
        values = _summed_probes(seen.part(0, OBSERVATION_SIZE), weights)
        if at:
            rows = HouseRows(at, weights, embedding_size(False))
            position = rows.table() + rows.rivals().sum(1).insert(1)
            values = values * (1 - at.is_house.insert(2)) + position + rows.moves()
        for layer in hidden:
            values = values.relu().dense(*layer)
        return values.relu(), values.relu().dense(*last).sum(2)


def _summed_probes(seen: "Value", weights: str) -> "Value":
    """[batch, action, width]. No sum is a product of matrices, which quantisation would round."""
    table = features.probes()

    def weighted_sums(terms: Array) -> "Value":
        """Exact, since every sum is a whole number below 2**24."""
        places = np.argsort(terms == 0, axis=1, kind="stable")[:, : np.count_nonzero(terms, axis=1).max()]
        return (seen.apply("Gather", places, axis=1) * np.take_along_axis(terms, places, axis=1)).sum(2)

    shape, mode = (
        weighted_sums(features.dense_terms(terms)[np.newaxis]).sum(1)
        for terms in (features.SHAPE_TERMS, features.MODE_TERMS)
    )
    modes = table.starts.shape[1]
    mode = (mode + features.MODE_BIAS).at_least(0).at_most(modes - 1)  # house rules lie outside
    starts = (shape * modes + mode).look_up(table.starts.reshape(-1, table.starts.shape[2]))
    distinct, which = np.unique(table.weights.reshape(-1, OBSERVATION_SIZE), axis=0, return_inverse=True)
    picked = seen.node.cast(shape.look_up(which.reshape(table.biases.shape)).name, np.int64)
    sums = weighted_sums(distinct).apply("GatherElements", picked, axis=1) + shape.look_up(table.biases)
    entries = (starts + sums.at_least(0).at_most(shape.look_up(table.highest))) * (starts > features.OFF)
    rows, first = entries.look_up(table.rows), table.position_probes
    of_position = rows.part(0, first).reshape(1, -1).look_up(weights).sum(2)
    of_cards = rows.part(first, table.starts.shape[2] - first).reshape(DECK_SIZE, -1).look_up(weights).sum(2)
    return of_position + of_cards.apply("Pad", [0, 0, 0, 0, 1, 0])
