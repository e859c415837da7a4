"""Gymnasium spaces. Each call makes a new one, since a space carries its own random state."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sevens_env._game.cards import ACTIONS
from sevens_env._game.observations.encodings import Encoding, state_encoding
from sevens_env._game.rules import Rules


def action_space() -> "spaces.Discrete[Any]":
    return spaces.Discrete(ACTIONS)


def observation_box(encoding: Encoding) -> spaces.Space[Any]:
    return spaces.Box(*encoding.bounds, dtype=encoding.dtype)


def float_box(encoding: Encoding) -> spaces.Space[Any]:
    """For Gymnasium and Stable-Baselines3, whose buffers keep a space's type for scaled values."""
    low, high = encoding.bounds
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


def masked_observation_space(encoding: Encoding) -> spaces.Dict:
    return spaces.Dict(
        {"observation": observation_box(encoding), "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8)}
    )


def state_box(rules: Rules) -> spaces.Space[Any]:
    return observation_box(state_encoding(rules))
