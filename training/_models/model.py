"""What the trainer asks of a network."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sevens_env._agents.formats.agent_file import AgentMetadata, agent_bytes, header_for
from sevens_env._agents.networks.kinds import kind_of, network_of
from sevens_env._agents.networks.network import Network, Shape, has_sound_weights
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
    auxiliary: dict[str, Tensor]


class Weighted(nn.Module):
    """A module whose weights are saved as numpy arrays."""

    def tensors(self) -> Tensors:
        return {name: np.array(as_array(tensor)) for name, tensor in self.state_dict().items()}

    def load(self, tensors: Tensors) -> None:
        own = {name: tuple(tensor.shape) for name, tensor in self.state_dict().items()}
        for name in sorted(own.keys() | tensors.keys()):
            if own.get(name) != (found := getattr(tensors.get(name), "shape", None)):
                fault = f"has the shape {found}, and must have {own.get(name)}"
                fault = "is missing" if found is None else fault if name in own else "is not among its own"
                raise SevensError(f"the weights do not fit the network: {name} {fault}")
        self.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=next(self.parameters()).device)


class Model(Weighted, ABC):
    encoding: Encoding
    suffix: ClassVar[str]
    has_memory = False
    temperature = 1.0  # as in its agent's file

    def forward(self, observations: Array, masks: Bytes, starts: Array | None = None) -> ModelOutput:
        """With the logits that its agent plays with. For a memory, `starts` marks episodes' first rows."""
        logits, auxiliary = self.outputs(observations, masks, starts)
        return ModelOutput(logits / self.temperature, auxiliary)

    @abstractmethod
    def outputs(self, observations: Array, masks: Bytes, starts: Array | None) -> ModelOutput: ...

    @abstractmethod
    def player(self, tensors: Tensors, name: str) -> PolicyPlayer:
        """With these weights, which later training leaves as they are."""

    @abstractmethod
    def agent_file(self, tensors: Tensors, metadata: AgentMetadata) -> bytes: ...

    def are_sound(self, tensors: Tensors) -> bool:
        return all(map(has_sound_weights, tensors.values()))


class StoredModel(Model):
    """One of our own kinds, which play compiled and are exported as .safetensors."""

    suffix = ".safetensors"
    shape: Shape

    def player(self, tensors: Tensors, name: str) -> PolicyPlayer:
        return NetworkPlayer(self._network(tensors), name, temperature=self.temperature).taking(self.encoding)

    def agent_file(self, tensors: Tensors, metadata: AgentMetadata) -> bytes:
        return agent_bytes(network := self._network(tensors), header_for(network, metadata))

    def _network(self, tensors: Tensors) -> Network:
        played = kind_of(self.shape).tensor_shapes(self.shape)
        return network_of(self.shape, {name: tensors[name] for name in played})
