"""`policy_agent`: a user's function or torch module, from rows to logits."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._base.arrays import Array, Bytes, as_array
from sevens_env._base.errors import AgentError, SevensError, shown
from sevens_env._base.locks import Lock
from sevens_env._base.values import true_or_false
from sevens_env._core.encodings import Encoding, ObservationName, encoding_named

_AT_A_MODULE = Lock()  # one for all, since several agents may share a module


def policy_agent(
    policy: Callable[..., Any],
    observation: ObservationName = "compact",
    *,
    name: str | None = None,
    deterministic: bool = False,
    seed: int | None = None,
) -> Agent:
    """An agent that plays from your logits, many rows at a time. It works wherever a spec does.

    Args:
        policy: Takes `(observations, masks)`, or the observations alone, and returns logits [row, 53]. Those
            of illegal actions are ignored. A function gets numpy arrays. A torch module gets float32
            observations and bool masks on its own device, in evaluation mode and without gradients; it is
            not copied, so the agent follows its training.
        observation: The kind that it takes: "compact", "history" or "features".
        name: What results and errors call it; by default, the function's or the class's name.
        deterministic: Take the likeliest move, and do not sample.
        seed: Fixes the agent's luck in calls of its own; fresh if None.

    Raises:
        SevensError: `policy` cannot be called. A bad answer later raises an `AgentError`.
    """
    if not callable(policy) or isinstance(policy, type):
        raise SevensError(f"policy must be a function or a torch module's instance, not {shown(policy)}")
    torch = sys.modules.get("torch")
    kind = ModulePlayer if torch and isinstance(policy, torch.nn.Module) else FunctionPlayer
    player = kind(
        policy, encoding_named(observation), name or getattr(policy, "__name__", type(policy).__name__)
    )
    player.deterministic = true_or_false("deterministic", deterministic)
    return agent_for(player, seed)


def inputs_taken(policy: Any) -> int:
    """2 for the observations and the masks, or 1 if it has no place for the masks."""
    try:
        inspect.signature(getattr(policy, "forward", policy)).bind(None, None)
    except TypeError:
        return 1
    except ValueError:  # compiled code has no signature
        pass
    return 2


class FunctionPlayer(PolicyPlayer):
    thread_safe = False

    def __init__(self, policy: Any, encoding: Encoding, name: str) -> None:
        super().__init__(name, deterministic=False)
        self.policy, self.encoding, self._inputs = policy, encoding, inputs_taken(policy)

    def logits(self, observations: Array, masks: Bytes) -> Array:
        try:
            answer = self._call(observations, masks)
        except Exception as error:
            raise self.failure(error) from error
        if isinstance(answer, tuple | dict):
            raise AgentError(
                f"agent {self.name} must return the logits alone, not a {type(answer).__name__}."
            )
        logits = as_array(answer)
        if logits.shape != masks.shape or logits.dtype.kind not in "iuf":
            raise AgentError(
                f"agent {self.name} must return logits of shape {masks.shape}, not {logits.dtype} of shape "
                f"{logits.shape}."
            )
        return logits

    def _call(self, observations: Array, masks: Bytes) -> Any:
        return self.policy(*(observations.copy(), masks.copy())[: self._inputs])


class ModulePlayer(FunctionPlayer):
    """Threads take turns at the module, and share the rest of the work."""

    thread_safe = True

    def _call(self, observations: Array, masks: Bytes) -> Any:
        import torch

        given = module_inputs(self.policy, observations, masks)[: self._inputs]
        with _AT_A_MODULE, evaluating(self.policy), torch.no_grad():
            answer = self.policy(*given)
            return answer.clone() if isinstance(answer, torch.Tensor) else answer


def module_inputs(module: Any, observations: Array, masks: Bytes) -> tuple[Any, Any]:
    import torch

    device = next((tensor.device for tensor in chain(module.parameters(), module.buffers())), "cpu")
    return torch.from_numpy(observations).to(device, torch.float32, copy=True), torch.from_numpy(
        masks != 0
    ).to(device)


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Dropout would add luck, and batch norm would learn from these games."""
    training = [part for part in module.modules() if part.training]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True
