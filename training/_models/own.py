"""A user's own torch module in the trainer."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from sevens_env._agents.batched import ModulePlayer
from sevens_env._agents.formats.agent_file import AgentMetadata
from sevens_env._agents.formats.module_export import Logits, in_single_precision, module_as_onnx
from sevens_env._agents.formats.onnx_player import OnnxPlayer
from sevens_env._agents.modules import module_inputs, plain_copy, unwrapped
from sevens_env._agents.networks.slots import EMPTY, actions_by_slot
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._agents.trials import trial_positions
from sevens_env._game.observations.encodings import COMPACT, ENCODINGS, Encoding, Requirements
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import AgentError, SevensError
from sevens_env.training._belief_network import BeliefNetwork
from sevens_env.training._config import Config
from sevens_env.training._models.model import ABSENT, NAN_GRADIENT, Model, ModelOutput, Tensors

_PREFIX = "module."
_ROWS_IN_THE_CACHE, _ROWS_ON_A_GPU = 512, 65_536
_SAME_PLAY = 1e-4  # in a probability, between two exports


def made_network(make: Callable[..., Any], options: dict[str, Any], name: str) -> nn.Module:
    try:
        module = make(**options)
    except Exception as error:
        raise SevensError(f"cannot make the network {name}: {type(error).__name__}: {error}") from error
    if not isinstance(module, nn.Module):
        raise SevensError(f"the network {name} must return a torch module, not a {type(module).__name__}")
    return unwrapped(module)


def observation_taken(module: nn.Module, requirements: Requirements) -> str:
    """The first encoding that it runs on."""
    player = ModulePlayer(module, COMPACT, "")
    for is_wide in (requirements.is_wide, not requirements.is_wide):
        for name, encoding in ENCODINGS.items():
            if player.runs_on(encoding.in_width(is_wide)):
                return name
    return COMPACT.name


def check_sees(module: nn.Module, config: Config) -> None:
    try:
        ModulePlayer(module, COMPACT, f"the network {config.network}").check_sees(config.requirements)
    except SevensError as error:
        fields = ",".join(
            f"{name}={json.dumps(value)}"
            for name, value in vars(config.main_rules).items()
            if value != getattr(Rules, name)
        )
        raise SevensError(
            f"{error}. Give it these rules: --set 'network_options={{rules={{{fields}}}}}'"
        ) from None


class OwnModel(Model):
    suffix = ".onnx"

    def __init__(
        self, module: nn.Module, name: str, kind: Encoding, requirements: Requirements, scale: float
    ) -> None:
        super().__init__()
        self.scale, player = scale, ModulePlayer(module, kind, f"the network {name}")
        player.made_for = None  # a new run has been checked, and a stored one goes on
        player = cast(ModulePlayer, player.under(requirements))
        self.encoding = encoding = player.encoding
        self._name, player.name = name, name
        try:
            player.probabilities(*trial_positions(encoding))  # sizes lazy layers too
        except AgentError as error:
            raise SevensError(
                f"the network fails on {encoding.name!r} rows, {encoding.size} wide: {error}"
            ) from error
        if not any(parameter.requires_grad for parameter in module.parameters()):
            raise SevensError(f"the network {name} has no weights to train")
        # Adam's small steps would be lost in half precision.
        is_half = any(parameter.element_size() < 4 for parameter in module.parameters())
        self.module = in_single_precision(player) if is_half else module
        for parameter in self.module.parameters():  # fused Adam reads memory as it lies
            parameter.data = parameter.data.contiguous()
        self._as_logits = partial(Logits, player)

    def check(self) -> None:
        """All that could go wrong later, before any work is spent."""
        self.agent_file(self.tensors(), 1.0, AgentMetadata([], {}))
        twin = plain_copy(self.module)
        logits = self._judge(twin, *trial_positions(self.encoding)).logits
        if not logits.requires_grad:
            raise SevensError(f"the logits of the network {self._name} have no gradient, so it cannot learn")
        # Not backward(): a copy of a TorchScript module keeps no gradients.
        trained = [each for each in twin.parameters() if each.requires_grad]
        gradients = torch.autograd.grad(logits.log_softmax(dim=1)[:, 0].sum(), trained, allow_unused=True)
        if any(each is not None and not each.isfinite().all() for each in gradients):
            raise SevensError(f"the network {self._name} cannot learn: {NAN_GRADIENT}")

    def plays_as(self, agent: PolicyPlayer, tensors: Tensors, logit_scale: float) -> bool:
        own = OnnxPlayer(self.agent_file(tensors, logit_scale / self.scale, AgentMetadata([], {})), "")
        trials = trial_positions(self.encoding)
        return bool(np.abs(own.probabilities(*trials) - agent.probabilities(*trials)).max() < _SAME_PLAY)

    def tensors(self) -> Tensors:
        """Under the module's own names, so that its `load_state_dict` takes them."""
        return {name.removeprefix(_PREFIX): values for name, values in super().tensors().items()}

    def load(self, tensors: Tensors) -> None:
        super().load({_PREFIX + name: values for name, values in tensors.items()})

    def forward(self, observations: Array, masks: Bytes) -> ModelOutput:
        return self._judge(self.module, observations, masks)

    def _judge(self, module: nn.Module, observations: Array, masks: Bytes) -> ModelOutput:
        inputs = module_inputs(module, observations, masks)
        if isinstance(module, BeliefNetwork):
            logits, holders = module.logits_and_holders(inputs[0])
        else:
            logits, holders = self._as_logits(module)(*inputs), None
        legal = self.tensor(actions_by_slot(masks))
        by_slot = (logits.gather(1, legal.clamp(min=0)) * self.scale).clamp(min=ABSENT)
        return ModelOutput(by_slot.masked_fill(legal == EMPTY, ABSENT), holders=holders)

    def player(self, tensors: Tensors, sharpness: float, name: str) -> PolicyPlayer:
        player = ModulePlayer(
            self._as_logits(self._frozen(tensors), sharpness * self.scale), self.encoding, name
        )
        is_on_gpu = next(self.parameters()).is_cuda
        player.rows_at_once = _ROWS_ON_A_GPU if is_on_gpu else _ROWS_IN_THE_CACHE
        player.has_costly_calls = is_on_gpu or isinstance(self.module, BeliefNetwork)
        return player

    def agent_file(self, tensors: Tensors, sharpness: float, metadata: AgentMetadata) -> bytes:
        player = ModulePlayer(self._frozen(tensors), self.encoding, f"the network {self._name}")
        return module_as_onnx(player, metadata, sharpness * self.scale)

    def _frozen(self, tensors: Tensors) -> nn.Module:
        module = plain_copy(self.module).eval()
        module.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
        return module
