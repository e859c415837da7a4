"""Gymnasium spaces. Each call makes a new one, since a space carries its own random state."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sevens_env._core import observation as layout
from sevens_env._core.cards import ACTIONS


def action_space() -> "spaces.Discrete[Any]":
    return spaces.Discrete(ACTIONS)


def observation_box() -> spaces.Space[Any]:
    return spaces.Box(layout.OBSERVATION_LOW, layout.OBSERVATION_HIGH, dtype=np.int8)


def masked_observation_space() -> spaces.Dict:
    return spaces.Dict(
        {"observation": observation_box(), "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8)}
    )


def state_box() -> spaces.Box:
    return spaces.Box(layout.STATE_LOW, layout.STATE_HIGH, dtype=np.int8)
