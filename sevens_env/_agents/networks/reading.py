"""The `reading` network: a fixed `moves` network, corrected by what the order of play shows."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from sevens_env._agents.networks import clues, outlook
from sevens_env._agents.networks.moves import MovesNetwork, moves_shape
from sevens_env._agents.networks.network import Network, Scorer, Shape, Shapes
from sevens_env._agents.networks.reading_layers import (
    BASE,
    Backend,
    Inputs,
    apply_layers,
    dense_layer,
    dense_sizes,
    padded_links,
    reading_shape,
)
from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.observations.encodings import Encoding
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError

if TYPE_CHECKING:
    from sevens_env._agents.networks.graph import Graph


class ReadingNetwork(Network):
    is_compiled = True

    @classmethod
    def tensor_shapes(cls, shape: Shape) -> Shapes:
        usual = reading_shape(shape.widths, shape.base_widths, shape.house_rules)
        if (
            len(shape.widths) != 2
            or not shape.base_widths
            or shape.model_copy(update={"kind": "reading"}) != usual
        ):
            raise SevensError(
                "a reading network needs two widths, base_widths, the activation relu and the history "
                "observation"
            )
        of_the_base = MovesNetwork.tensor_shapes(moves_shape(shape.base_widths, shape.house_rules))
        shapes = {BASE + name: size for name, size in of_the_base.items()}
        shapes["cells.weight"], shapes["others.weight"] = zip(
            clues.embedding_sizes(shape.house_rules), shape.widths, strict=True
        )
        for name, size in dense_sizes(shape).items():
            shapes |= {f"dense.{name}.weight": size, f"dense.{name}.bias": size[:1]}
        return shapes | {"trust": (1,)}

    @cached_property
    def base(self) -> MovesNetwork:
        tensors = {
            name.removeprefix(BASE): values for name, values in self.tensors.items() if name.startswith(BASE)
        }
        return MovesNetwork(moves_shape(self.shape.base_widths, self.shape.house_rules), tensors)

    @property
    def stand_in(self) -> Network:
        return self.base

    def check_weights(self) -> None:
        self.base.check_weights()

    def compiled(self) -> Scorer:
        from sevens_env._agents.networks.compiled_reading import CompiledReading

        return CompiledReading(self)

    def graph(self, node: "Graph", encoding: Encoding) -> str:
        from sevens_env._agents.networks.reading_graph import reading_graph

        return reading_graph(node, self, self.base, encoding.house)

    def action_logits(self, observation: Bytes, actions: list[int]) -> Array:
        seen, notes, rows = observation.tolist(), [0] * clues.NOTES, [0] * clues.MOST_ROWS
        clues.note_round(notes, seen, self.wide_parts(observation))
        seats = range(1, notes[outlook.IN_PLAY])
        arms = [arm for arm in range(ROW_ENDS) if clues.is_live(notes, arm)]

        def summed(end: int, embedding: str = "others") -> Array:
            return self.tensors[f"{embedding}.weight"][rows[:end]].sum(axis=0)

        def dense(name: str, values: Array) -> Array:
            weight, bias = dense_layer(self.tensors, name)
            return values @ weight.T + bias

        cells = np.zeros((len(seats), len(arms), self.shape.widths[0]), np.float32)
        for seat, arm in np.ndindex(cells.shape[:2]):
            cells[seat, arm] = summed(clues.cell_rows(notes, seen, seats[seat], arms[arm], rows, 0), "cells")
        hidden, base_logits = self.base.judge(observation, actions)
        given = Inputs(
            cells,
            np.array([[summed(clues.rival_rows(notes, seen, seat, rows, 0))] for seat in seats]),
            summed(clues.table_rows(notes, seen, rows, 0)),
            np.array([summed(clues.move_rows(notes, seen, each, rows, 0)) for each in actions]),
            hidden,
            base_logits[:, np.newaxis],
        )
        opens = np.equal.outer(actions, [notes[outlook.NEXT + arm] for arm in arms]).astype(np.float32)
        backend = Backend(dense, partial(np.maximum, 0), np.exp, np.maximum, lambda *parts: np.hstack(parts))
        links = padded_links(opens, _log_softmax)
        return apply_layers(given, links, self.tensors["trust"], backend).logits.ravel()


def _log_softmax(values: Array, axis: int) -> Array:
    shifted = values - values.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
