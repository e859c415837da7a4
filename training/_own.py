"""A user's own torch module in the trainer."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from sevens_env._agents.batched import ModulePlayer, inputs_taken, module_inputs
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import AgentError, SevensError
from sevens_env._core.cards import PASS
from sevens_env._core.encodings import Encoding
from sevens_env._formats.module_export import module_as_onnx
from sevens_env._formats.trials import trial_positions
from sevens_env._networks.slots import legal_cards_by_slot
from sevens_env.training._model import ABSENT, Judgement, Model, Tensors

_PREFIX = "module."


class _Sharpened(nn.Module):
    def __init__(self, module: nn.Module, sharpness: float) -> None:
        super().__init__()
        self.module, self._sharpness, self._inputs = module, sharpness, inputs_taken(module)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self.module(*(observations, masks)[: self._inputs]) * self._sharpness


class OwnModel(Model):
    suffix = ".onnx"

    def __init__(
        self, make: Callable[..., Any], options: dict[str, Any], name: str, encoding: Encoding
    ) -> None:
        super().__init__()
        try:
            module = make(**options)
        except Exception as error:
            raise SevensError(f"cannot make the network {name}: {type(error).__name__}: {error}") from error
        if not isinstance(module, nn.Module):
            raise SevensError(f"the network {name} must return a torch module, not a {type(module).__name__}")
        self.module, self.encoding, self._name, self._inputs = module, encoding, name, inputs_taken(module)
        try:
            ModulePlayer(module, encoding, name).probabilities(
                *trial_positions(encoding)
            )  # sizes lazy layers too
        except AgentError as error:
            raise SevensError(
                f"the network fails on {encoding.name!r} rows, {encoding.size} wide: {error}"
            ) from error
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise SevensError(f"the network {name} has no weights to train")

    def check(self) -> None:
        """All that could go wrong later, before any work is spent."""
        self.agent_file(self.tensors(), 1.0, [], {})
        if not copy.deepcopy(self)(*trial_positions(self.encoding)).logits.requires_grad:
            raise SevensError(f"the logits of the network {self._name} have no gradient, so it cannot learn")

    def tensors(self) -> Tensors:
        """Under the module's own names, so that its `load_state_dict` takes them."""
        return {name.removeprefix(_PREFIX): values for name, values in super().tensors().items()}

    def load(self, tensors: Tensors) -> None:
        super().load({_PREFIX + name: values for name, values in tensors.items()})

    def forward(self, observations: Array, masks: Bytes) -> Judgement:
        logits = self.module(*module_inputs(self.module, observations, masks)[: self._inputs])
        cards = self.tensor(legal_cards_by_slot(masks))
        return Judgement(logits.float().gather(1, cards).clamp(min=ABSENT).masked_fill(cards == PASS, ABSENT))

    def player(self, tensors: Tensors, sharpness: float, name: str) -> PolicyPlayer:
        return self._player(tensors, sharpness, name)

    def agent_file(
        self, tensors: Tensors, sharpness: float, rules: list[Any], origin: dict[str, Any]
    ) -> bytes:
        return module_as_onnx(self._player(tensors, sharpness, f"the network {self._name}"), rules, origin)

    def _player(self, tensors: Tensors, sharpness: float, name: str) -> ModulePlayer:
        module = copy.deepcopy(self.module).eval()
        module.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
        return ModulePlayer(module if sharpness == 1 else _Sharpened(module, sharpness), self.encoding, name)
