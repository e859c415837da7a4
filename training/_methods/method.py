"""What the trainer asks of a way of learning."""

from abc import ABC, abstractmethod
from typing import Any

from sevens_env.training._config import Config
from sevens_env.training._methods.ppo import Loss
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._models.model import Model, Weighted


class Method(Weighted, ABC):
    """Any weights of its own, such as a critic's, are trained and saved beside the network's."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config

    @abstractmethod
    def gather(self, rollout: Rollout) -> Any:
        """A named tuple of arrays, with a row for each position to learn from, and at least one."""

    @abstractmethod
    def loss(self, model: Model, batch: Any, entropy_bonus: float) -> Loss:
        """For some rows of what was gathered."""
