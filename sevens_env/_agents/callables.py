"""A user's own function as an agent."""

from collections.abc import Callable
from importlib import import_module
from operator import attrgetter
from typing import Any

import numpy as np

from sevens_env._agents.agent import Agent
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import AgentError, SevensError
from sevens_env._core.cards import card_name, card_names
from sevens_env._core.decoding import decode_observation
from sevens_env._core.refusals import checked_action


class CallableAgent(Agent):
    """Calls the function row by row, and checks each answer."""

    _thread_safe = False
    _is_slow = True

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        super().__init__(name, deterministic=False)
        self._function = function

    def _choose(self, observations: Bytes, masks: Bytes, chances: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        for row, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
            try:
                answer = self._function({"observation": observation.copy(), "action_mask": mask.copy()})
            except Exception as error:
                raise self._fault(
                    f"raised {type(error).__name__}: {error}", observation, mask, row
                ) from error
            try:
                action = checked_action(answer)
            except SevensError as error:
                raise self._fault(f"gave a bad answer: {error}", observation, mask, row) from None
            if not mask[action]:
                raise self._fault(f"chose the illegal action {card_name(action)}", observation, mask, row)
            actions[row] = action
        return actions

    def _fault(self, what: str, observation: Bytes, mask: Bytes, row: int) -> AgentError:
        seen = decode_observation(observation)
        error = AgentError(
            f"agent {self.name} {what}. Hand: {card_names(seen.hand)}. "
            f"Layout: {card_names(seen.layout) or 'empty'}. Legal: {card_names(np.flatnonzero(mask))}."
        )
        error._row = row
        return error


def import_callable(spec: str) -> Callable[..., Any]:
    module, _, attribute = spec.partition(":")
    try:
        function = attrgetter(attribute.strip())(import_module(module.strip()))
    except Exception as error:
        raise SevensError(f"cannot import the agent {spec}: {type(error).__name__}: {error}") from error
    if not callable(function) or isinstance(function, type):
        raise SevensError(f"the agent {spec} must be a function, or an instance that can be called")
    return function
