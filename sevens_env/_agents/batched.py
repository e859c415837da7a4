"""`policy_agent`: a user's function or torch module, from rows to logits."""

import sys
from collections.abc import Callable
from typing import Any

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._agents.modules import (
    declared_observation,
    evaluating,
    inputs_taken,
    module_inputs,
    unwrapped,
)
from sevens_env._agents.player import Player
from sevens_env._agents.policies import ForeignPlayer, State
from sevens_env._game.observations.encodings import Encoding, ObservationName, Requirements, encoding_named
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import BatchError, SevensError, shown
from sevens_env._util.locks import Lock
from sevens_env._util.values import true_or_false

AT_A_MODULE = Lock()  # one for all, since several agents may share a module


def policy_agent(
    policy: Callable[..., Any],
    observation: ObservationName | None = None,
    *,
    name: str | None = None,
    deterministic: bool = False,
    seed: int | None = None,
) -> Agent:
    """An agent that plays from your logits, many rows at a time. It works wherever a spec does.

    Args:
        policy: Takes `(observations, masks)`, or the observations alone, and returns logits [row, 53]. Those
            of illegal actions are ignored, and a softmax's probabilities are recognised and read as such. A
            function gets numpy arrays. A torch module gets float observations in its own precision and bool
            masks, on its own device, in evaluation mode and without gradients; it is not copied, so the
            agent follows its training.
        observation: The encoding that it takes: "compact", "history" or "features". By default, that of its
            `observation` attribute, or else "compact".
        name: What results and errors call it; by default, the function's or the class's name.
        deterministic: Take the most likely move, and do not sample.
        seed: Fixes its random choices when you call it; random if None.

    Raises:
        SevensError: `policy` cannot be called. A bad answer later raises an `AgentError`.
    """
    if not callable(policy) or isinstance(policy, type):
        raise SevensError(f"policy must be a function or a torch module's instance, not {shown(policy)}")
    encoding = encoding_named(observation or declared_observation(policy) or "compact")
    kind = ModulePlayer if is_module(policy) else FunctionPlayer
    player = kind(policy, encoding, name or usual_name(policy))
    player.deterministic = true_or_false("deterministic", deterministic)
    return agent_for(player, seed)


def is_module(policy: Any) -> bool:
    return "torch" in sys.modules and isinstance(policy, sys.modules["torch"].nn.Module)


def usual_name(policy: Any) -> str:
    return getattr(unwrapped(policy), "__name__", type(unwrapped(policy)).__name__)


class FunctionPlayer(ForeignPlayer):
    thread_safe = False

    def __init__(self, policy: Any, encoding: Encoding, name: str) -> None:
        super().__init__(name, deterministic=False)
        self.policy, self.encoding, self._inputs = policy, encoding, inputs_taken(policy)
        self.takes_masks = self._inputs > 1
        if isinstance(made_for := getattr(unwrapped(policy), "made_for", None), Rules):
            self.learned = self.made_for = made_for

    def under(self, requirements: Requirements) -> Player:
        """It may have been written for one width alone, which only a trial can show."""
        wanted = self.encoding.in_width(requirements.is_wide)
        other = self.encoding.in_width(not requirements.is_wide)
        is_in_doubt = self.adapts and (requirements.is_wide or isinstance(self, ModulePlayer))
        if not is_in_doubt or self.runs_on(wanted) or not self.runs_on(other):
            return super().under(requirements)
        return self.with_changes(encoding=other, adapts=False).under(requirements)

    def runs_on(self, encoding: Encoding) -> bool:
        trials: dict[Encoding, bool] = vars(self).setdefault("_trials", {})
        if encoding not in trials:
            try:
                self._call(*self.trials(encoding))
                trials[encoding] = True
            except Exception:
                trials[encoding] = False
        return trials[encoding]

    def step(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State]:
        answer = self.answer_of(lambda rows: self._call(observations[rows], masks[rows]), observations, masks)
        return self.checked_outputs(answer, masks), state

    def checked_outputs(self, answer: Any, masks: Bytes) -> Array:
        if isinstance(answer, tuple | dict):
            raise BatchError(
                f"agent {self.name} must return the logits alone, not a {type(answer).__name__}."
            )
        outputs = as_array(answer)
        if outputs.shape != masks.shape or outputs.dtype.kind not in "iuf":
            raise BatchError(
                f"agent {self.name} must return logits of shape {masks.shape}, not {outputs.dtype} of shape "
                f"{outputs.shape}."
            )
        return outputs

    def _call(self, observations: Array, masks: Bytes) -> Any:
        return self.policy(*(observations.copy(), masks.copy())[: self._inputs])


class ModulePlayer(FunctionPlayer):
    """Threads take turns at the module, and share the rest of the work."""

    thread_safe = True

    def _call(self, observations: Array, masks: Bytes) -> Any:
        import torch

        given = module_inputs(self.policy, observations, masks)[: self._inputs]
        with AT_A_MODULE, evaluating(self.policy), torch.no_grad():
            answer = self.policy(*given)
            return answer.clone() if isinstance(answer, torch.Tensor) else answer
