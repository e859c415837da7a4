"""A user's function of one observation, as a player."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sevens_env._agents.player import SLOW_BLOCK, Player
from sevens_env._game.cards import card_name
from sevens_env._game.refusals import checked_action
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError


class CallablePlayer(Player):
    """Calls the function row by row, and checks each answer."""

    thread_safe = False
    block = SLOW_BLOCK

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        super().__init__(name, deterministic=False)
        self._function = function

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        actions = np.empty(len(masks), np.int64)
        for row, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
            try:
                answer = self._function({"observation": observation.copy(), "action_mask": mask.copy()})
            except Exception as error:
                what = f"raised {type(error).__name__}: {error}"
                if hasattr(self._function, "forward"):
                    what += " (a torch module that gives logits plays through sevens_env.policy_agent)"
                raise self.fault(what, observations, masks, row) from error
            try:
                action = checked_action(answer)
            except SevensError as error:
                raise self.fault(f"gave a bad answer: {error}", observations, masks, row) from None
            if not mask[action]:
                raise self.fault(f"chose the illegal action {card_name(action)}", observations, masks, row)
            actions[row] = action
        return actions
