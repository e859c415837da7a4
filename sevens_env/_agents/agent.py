"""What every agent offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from sevens_env._base.arrays import Array, Bytes, as_array
from sevens_env._base.errors import SevensError
from sevens_env._core.cards import ACTIONS
from sevens_env._core.decoding import checked_observations
from sevens_env._core.legality import MAX_CHOICES


class Agent(ABC):
    """A player, as `load_agent` returns it. It sees observations and masks, and nothing else."""

    _thread_safe = True
    _is_slow = False

    def __init__(self, name: str, deterministic: bool) -> None:
        self.name = name
        self.deterministic = deterministic
        self._sha256: str | None = None
        self._random = np.random.default_rng()

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    def __call__(self, observation: Mapping[str, Any]) -> int:
        """A legal action for a dict with "observation" and "action_mask"."""
        if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
            raise SevensError(f"{self.name} takes a dict with the keys 'observation' and 'action_mask'")
        return int(self.act([observation["observation"]], [observation["action_mask"]])[0])

    def act(self, observations: Any, masks: Any) -> Array:
        """A legal action for each row."""
        rows, legal = self._checked(observations, masks)
        return self._choose_few(rows, legal, self._random.random(len(rows)))

    def probabilities(self, observations: Any, masks: Any) -> Array:
        """[row, 53]: the policy's chance of each action, zero on illegal ones."""
        return self._probabilities(*self._checked(observations, masks))

    @abstractmethod
    def _choose(self, observations: Bytes, masks: Bytes, chances: Array) -> Array:
        """Actions as int64. A row's only luck is its number in [0, 1), so batching changes nothing."""

    def _choose_few(self, observations: Bytes, masks: Bytes, chances: Array) -> Array:
        """`_choose` for a user's call, which may be too small to be worth compiling for."""
        return self._choose(observations, masks, chances)

    def _probabilities(self, observations: Bytes, masks: Bytes) -> Array:
        actions = self._choose(observations, masks, self._random.random(len(masks)))
        return np.eye(ACTIONS)[actions]

    def _likeliest(self) -> "Agent":
        """This agent without a network's sampling, for quieter playouts."""
        return self

    def _checked(self, observations: Any, masks: Any) -> tuple[Bytes, Bytes]:
        rows, legal = checked_observations(observations), as_array(masks)
        if legal.shape != (len(rows), ACTIONS):
            raise SevensError(f"masks must have the shape {(len(rows), ACTIONS)}, not {legal.shape}")
        legal = np.ascontiguousarray(legal != 0).view(np.int8)
        counts = legal.sum(axis=1).tolist()
        if counts and not 1 <= min(counts) <= max(counts) <= MAX_CHOICES:
            row = next(row for row, count in enumerate(counts) if not 1 <= count <= MAX_CHOICES)
            raise SevensError(
                f"{self.name} was given a mask (row {row}) with {counts[row]} legal actions; "
                f"the seat to move has 1 to {MAX_CHOICES}, and other seats have none"
            )
        return rows, legal


def sample(probabilities: Array, chances: Array) -> Array:
    running = probabilities.cumsum(axis=1)
    return (running > chances[:, np.newaxis] * running[:, -1:]).argmax(axis=1)
