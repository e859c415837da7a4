"""What every kind of stored network offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol

import numpy as np
from pydantic import Field

from sevens_env._game.observations.encodings import BY_SIZE, ENCODINGS, Encoding
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.schema import Document, choice, whole

if TYPE_CHECKING:
    from sevens_env._agents.networks.graph import Graph

MAX_WIDTH, MAX_LAYERS = 2048, 8
MAX_WEIGHT = 1e6  # far above any trained value
ACTIVATIONS = ("relu", "tanh")

Widths = Annotated[tuple[Annotated[int, whole(1, MAX_WIDTH)], ...], Field(max_length=MAX_LAYERS)]
Shapes = dict[str, tuple[int, ...]]


class Shape(Document):
    """A network without its weights."""

    kind: str
    widths: Widths
    activation: Annotated[str, choice(*ACTIVATIONS)]
    observation: Annotated[str, choice(*ENCODINGS)] = "compact"
    normalized: bool = False
    base_widths: Widths = ()
    house_rules: bool = False  # its embeddings go on with rows for them, and it takes either width


class Scorer(Protocol):
    def scores(self, observations: Bytes, masks: Bytes) -> tuple[Array, Array]:
        """[row, slot]: each row's legal actions in order, padded with -1, and their logits."""


@dataclass(frozen=True)
class Network(ABC):
    shape: Shape
    tensors: dict[str, Array]

    is_compiled: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def tensor_shapes(cls, shape: Shape) -> Shapes:
        """Raises a `SevensError` for a shape that this kind cannot have."""

    @abstractmethod
    def action_logits(self, observation: Bytes, actions: list[int]) -> Array:
        """For some of one position's actions, on numpy alone."""

    def logits(self, observations: Array, masks: Bytes) -> Array:
        """[row, 53], on numpy alone; only the legal actions' values mean anything."""
        logits = np.zeros(masks.shape)
        for row, mask in enumerate(masks):
            if len(actions := np.flatnonzero(mask).tolist()) > 1:
                logits[row, actions] = self.action_logits(observations[row], actions)
        return logits

    @abstractmethod
    def graph(self, node: "Graph", encoding: Encoding) -> str:
        """Add the ONNX nodes from "observation" to logits [batch, 53], and return the last."""

    def compiled(self) -> Scorer:
        """If `is_compiled`."""
        raise NotImplementedError

    @cached_property
    def scorer(self) -> Scorer:
        return self.compiled()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.shape, self.tensors)

    def wide_parts(self, observations: Bytes) -> int:
        """Where they start in these rows; 0 if there are none, or no weights to read them with."""
        return BY_SIZE[observations.shape[-1]].house * self.shape.house_rules

    def check_weights(self) -> None:  # noqa: B027 (most kinds take any finite weights)
        """Raises a `SevensError` for weights that this kind cannot have."""

    @property
    def stand_in(self) -> "Network | None":
        """A quicker network inside this one, if there is one."""
        return None

    @property
    def encoding(self) -> Encoding:
        """The narrow one."""
        return ENCODINGS[self.shape.observation]

    @cached_property
    def layers(self) -> list[tuple[Array, Array]]:
        """The weight [out, in] and bias of layers.0, layers.1 and so on."""
        count = sum(name.startswith("layers.") for name in self.tensors) // 2
        return [(self.tensors[f"layers.{i}.weight"], self.tensors[f"layers.{i}.bias"]) for i in range(count)]


def has_sound_weights(tensor: Array) -> bool:
    return bool(np.abs(tensor).max() <= MAX_WEIGHT)  # false for NaN too


def layer_shapes(sizes: tuple[int, ...]) -> Shapes:
    shapes: Shapes = {}
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        shapes |= {f"layers.{index}.weight": (outputs, inputs), f"layers.{index}.bias": (outputs,)}
    return shapes
