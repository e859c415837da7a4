"""Gymnasium spaces. Each call makes a new one, since a space carries its own random state."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sevens_env._core.cards import ACTIONS
from sevens_env._observations.encodings import Encoding
from sevens_env._observations.layout import STATE_LAYOUT


def action_space() -> "spaces.Discrete[Any]":
    return spaces.Discrete(ACTIONS)


def observation_box(encoding: Encoding) -> spaces.Space[Any]:
    return spaces.Box(*encoding.bounds, dtype=encoding.dtype)


def masked_observation_space(encoding: Encoding) -> spaces.Dict:
    return spaces.Dict(
        {"observation": observation_box(encoding), "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8)}
    )


def state_box() -> spaces.Box:
    return spaces.Box(
        np.array(STATE_LAYOUT.low, np.int8), np.array(STATE_LAYOUT.high, np.int8), dtype=np.int8
    )
