"""A user's own torch module in the trainer."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from sevens_env._agents.batched import ModulePlayer
from sevens_env._agents.formats.agent_file import AgentMetadata
from sevens_env._agents.formats.module_export import Logits, in_single_precision, module_as_onnx
from sevens_env._agents.formats.specs import imported
from sevens_env._agents.modules import declared_observation, module_inputs, plain_copy, unwrapped
from sevens_env._agents.networks.slots import EMPTY, actions_by_slot
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._agents.recurrent.player import RecurrentPlayer, turns_in
from sevens_env._agents.recurrent.steps import ModuleCell
from sevens_env._game.observations.encodings import COMPACT, ENCODINGS, encoding_named
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import AgentError, SevensError
from sevens_env.training._config import Config
from sevens_env.training._models.model import ABSENT, Model, ModelOutput, Tensors

_PREFIX = "module."
_ROWS_IN_THE_CACHE, _ROWS_ON_A_GPU = 512, 65_536


def _module_player(config: Config, supplied: dict[str, Any]) -> ModulePlayer:
    name = config.network
    make = supplied.get(name) or imported(name, "the network")
    try:
        module = make(**config.network_options)
    except Exception as error:
        raise SevensError(f"cannot make the network {name}: {type(error).__name__}: {error}") from error
    if not isinstance(module, nn.Module):
        raise SevensError(f"the network {name} must return a torch module, not a {type(module).__name__}")
    module, named = unwrapped(module), (ENCODINGS[config.observation], f"the network {name}")
    if hasattr(module, "initial_state"):
        return ModuleCell(module, module.initial_state, *named)
    return ModulePlayer(module, *named)


def observations_of(config: Config, supplied: dict[str, Any]) -> tuple[str | None, str]:
    """The encoding that the module declares, if any, and the first that it runs on."""
    with torch.random.fork_rng(devices=[]):
        player, is_wide = _module_player(config, supplied), config.requirements.is_wide
        tried = (each.in_width(wide) for wide in (is_wide, not is_wide) for each in ENCODINGS.values())
        declared = declared_observation(player.policy)
        return declared and encoding_named(declared).name, next(filter(player.runs_on, tried), COMPACT).name


class OwnModel(Model):
    suffix = ".onnx"

    def __init__(self, config: Config, supplied: dict[str, Any]) -> None:
        super().__init__()
        # The rehearsal holds a new run against `made_for`, and a stored one goes on.
        made = _module_player(config, supplied)
        player = cast(ModulePlayer, made.with_changes(made_for=None).under(config.requirements))
        self.has_memory = player.has_state
        self.encoding, self._player = player.encoding, player.with_changes(made_for=made.made_for)
        try:
            self._player.with_changes(name=config.network).probabilities(
                *player.trials()
            )  # sizes lazy layers
        except AgentError as error:
            rows = f"{self.encoding.name!r} rows, {self.encoding.size} wide"
            raise SevensError(f"the network fails on {rows}: {error}") from error
        if not any(parameter.requires_grad for parameter in player.policy.parameters()):
            raise SevensError(f"{player.name} has no weights to train")
        # Adam's small steps would be lost in half precision.
        is_half = any(parameter.element_size() < 4 for parameter in player.policy.parameters())
        self.module: Any = in_single_precision(player) if is_half else player.policy
        self._as_logits = Logits(self._player, self.module).as_logits
        for parameter in self.module.parameters():  # fused Adam reads memory as it lies
            parameter.data = parameter.data.contiguous()

    def tensors(self) -> Tensors:
        """Under the module's own names, so that its `load_state_dict` takes them."""
        return {name.removeprefix(_PREFIX): values for name, values in super().tensors().items()}

    def load(self, tensors: Tensors) -> None:
        super().load({_PREFIX + name: values for name, values in tensors.items()})

    def are_sound(self, tensors: Tensors) -> bool:
        """A module may keep a mask of infinities."""
        return not any(np.isnan(values).any() for values in tensors.values())

    def outputs(self, observations: Array, masks: Bytes, starts: Array | None) -> ModelOutput:
        inputs = module_inputs(self.module, observations, masks)
        if self.has_memory:
            starts = np.ones(len(masks), bool) if starts is None else starts
            found = {"logits": self._replayed(inputs[0], inputs[1], starts)}
        elif hasattr(self.module, "named_outputs"):
            found = dict(self.module.named_outputs(*inputs))
        elif hasattr(self.module, "logits_and_holders"):  # BeliefNetwork's way to say the same
            found = dict(zip(("logits", "holders"), self.module.logits_and_holders(inputs[0]), strict=True))
        else:
            found = {"logits": self.module(*inputs[: 1 + self._player.takes_masks])}
        legal = self.tensor(actions_by_slot(masks))
        by_slot = self._as_logits(found.pop("logits")).gather(1, legal.clamp(min=0)).clamp(min=ABSENT)
        return ModelOutput(by_slot.masked_fill(legal == EMPTY, ABSENT), found)

    def _replayed(self, observations: Tensor, masks: Tensor, starts: Array) -> Tensor:
        """Each episode from the initial state on, so that the gradient runs through all its moves."""
        cell, turns = cast(ModuleCell, self._player), turns_in(starts)
        state, logits = self.module.initial_state(len(turns[0])), []
        for rows in map(self.tensor, turns):
            given = map(self.tensor, state if isinstance(state, tuple | list) else [state])
            parts = (part.to(observations.dtype) if part.is_floating_point() else part for part in given)
            before = cell.in_users_form([part[: len(rows)] for part in parts])
            found, state = self.module(observations[rows], masks[rows], before)
            logits.append(found)
        return torch.cat(logits)[self.tensor(np.argsort(np.concatenate(turns)))]

    def player(self, tensors: Tensors, name: str) -> PolicyPlayer:
        frozen, is_on_gpu = self._frozen(tensors, name), next(self.parameters()).is_cuda
        return (RecurrentPlayer(frozen) if self.has_memory else frozen).with_changes(
            temperature=self.temperature,
            rows_at_once=_ROWS_ON_A_GPU if is_on_gpu else _ROWS_IN_THE_CACHE,
            has_costly_calls=is_on_gpu or bool(getattr(self.module, "has_costly_calls", False)),
        )

    def agent_file(self, tensors: Tensors, metadata: AgentMetadata) -> bytes:
        return module_as_onnx(self._frozen(tensors, self._player.name), metadata)

    def _frozen(self, tensors: Tensors, name: str) -> ModulePlayer:
        module = plain_copy(self.module).eval()
        module.load_state_dict({key: torch.tensor(values) for key, values in tensors.items()})
        own = {"_initial_state": module.initial_state} if self.has_memory else {}
        return self._player.with_changes(policy=module, name=name, temperature=self.temperature, **own)
