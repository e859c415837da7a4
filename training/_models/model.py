"""What the trainer asks of a network."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sevens_env._agents.formats.agent_file import AgentMetadata, agent_bytes, header_for
from sevens_env._agents.networks.kinds import kind_of, network_of
from sevens_env._agents.networks.network import Network, Shape
from sevens_env._agents.policies import NetworkPlayer, PolicyPlayer
from sevens_env._game.observations.encodings import Encoding
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import SevensError

ABSENT = -1e9  # the logit of an empty slot; finite, so that its entropy is zero and not NaN

NAN_GRADIENT = (
    "its gradient is NaN although its loss is finite. The usual cause is softmax().log(), which meets a "
    "probability of zero; write log_softmax(), or return the logits as they are"
)
Tensors = dict[str, Array]


class ModelOutput(NamedTuple):
    logits: Tensor  # [position, slot]: the legal actions in order, then ABSENT
    winners: Tensor | None = None  # [position, seat]: logits for who wins, if the network has a view
    holders: Tensor | None = None  # [position, card, seat]: logits for who holds each, likewise


class Weighted(nn.Module):
    """A module whose weights are saved as numpy arrays."""

    def tensors(self) -> Tensors:
        return {name: np.array(as_array(tensor)) for name, tensor in self.state_dict().items()}

    def load(self, tensors: Tensors) -> None:
        own = {name: tuple(tensor.shape) for name, tensor in self.state_dict().items()}
        for name in sorted(own.keys() | tensors.keys()):
            if own.get(name) != (found := getattr(tensors.get(name), "shape", None)):
                raise SevensError(
                    f"its weights do not fit the network: {name} is {found}, and must be {own.get(name)}"
                )
        self.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=next(self.parameters()).device)


class Model(Weighted, ABC):
    """`sharpness` multiplies the logits of what it plays and exports."""

    encoding: Encoding
    suffix: ClassVar[str]
    scale = 1.0  # of its logits, in training too, where that cannot be put into its weights

    @abstractmethod
    def forward(self, observations: Array, masks: Bytes) -> ModelOutput: ...

    @abstractmethod
    def player(self, tensors: Tensors, sharpness: float, name: str) -> PolicyPlayer:
        """With these weights, which later training leaves as they are."""

    @abstractmethod
    def agent_file(self, tensors: Tensors, sharpness: float, metadata: AgentMetadata) -> bytes: ...


class StoredModel(Model):
    """One of our own kinds, which play compiled and are exported as .safetensors."""

    suffix = ".safetensors"
    shape: Shape

    def player(self, tensors: Tensors, sharpness: float, name: str) -> PolicyPlayer:
        return NetworkPlayer(self.network(tensors, sharpness), name).taking(self.encoding)

    def agent_file(self, tensors: Tensors, sharpness: float, metadata: AgentMetadata) -> bytes:
        network = self.network(tensors, sharpness)
        return agent_bytes(network, header_for(network, metadata))

    def network(self, tensors: Tensors, sharpness: float) -> Network:
        played = {name: tensors[name] for name in kind_of(self.shape).tensor_shapes(self.shape)}
        return network_of(self.shape, played).sharpened(sharpness)
