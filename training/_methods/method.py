"""What the trainer asks of a way of learning."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from sevens_env._agents.networks.slots import actions_by_slot
from sevens_env._game.cards import ACTIONS
from sevens_env.training._config import Config
from sevens_env.training._methods.own_loss import OwnLoss
from sevens_env.training._methods.ppo import Batch, Loss, clipped_loss
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._models.model import ABSENT, Model, Weighted

OF_PPO = ("loss", "clip_range", "entropy", "final_entropy")


class Method(Weighted, ABC):
    """Any weights of its own, such as a critic's, are trained and saved beside the network's."""

    reads: ClassVar[tuple[str, ...]]  # its settings, among those that not every method has
    trains: ClassVar[tuple[str, ...]] = ()  # a module's auxiliary outputs
    takes_memory: ClassVar[bool] = False

    def __init__(self, config: Config, own_loss: OwnLoss | None) -> None:
        super().__init__()
        self.config, self.own_loss = config, own_loss

    @abstractmethod
    def gather(self, rollout: Rollout) -> Any:
        """A named tuple of arrays, with a row for each position to learn from, and at least one."""

    @abstractmethod
    def loss(self, model: Model, batch: Any, progress: float) -> Loss:
        """For some rows of what was gathered."""

    def minibatches(self, batch: Any, random: np.random.Generator, count: int) -> Iterator[Any]:
        """One pass over the batch. A fixed number of them keeps ranks in step."""
        firsts = np.flatnonzero(getattr(batch, "starts", np.ones(len(batch.masks))))  # episodes stay whole
        lengths, order = np.diff(firsts, append=len(batch.masks)), random.permutation(len(firsts))
        for some in np.array_split(
            np.resize(order, max(len(order), 2 * count)), count
        ):  # two, for batch norm
            ends = lengths[some].cumsum()
            rows = np.arange(ends[-1]) + np.repeat(firsts[some] + lengths[some] - ends, lengths[some])
            yield batch._make(part[rows] for part in batch)

    def policy_loss(self, model: Model, tried: Any, progress: float, weights: Tensor | None = None) -> Loss:
        """PPO's or the user's. `tried` has `slots` and `advantages` as [position, move]."""
        logits, outputs = model(tried.observations, tried.masks, getattr(tried, "starts", None))
        bonus = self.config.scheduled("entropy", progress)
        slots, old, advantages = map(model.tensor, (tried.slots, tried.log_probabilities, tried.advantages))
        if self.own_loss is None:
            weights = logits.new_ones(len(logits)) if weights is None else weights
            return clipped_loss(
                logits, slots, old.gather(1, slots), advantages, weights, self.config.clip_range, bonus
            )
        legal = model.tensor(actions_by_slot(tried.masks))

        def by_action(by_slot: Tensor) -> Tensor:
            spread = by_slot.new_full((len(legal), ACTIONS + 1), ABSENT)  # empty slots go to the extra column
            return spread.scatter(1, legal % (ACTIONS + 1), by_slot.clamp(min=ABSENT))[:, :ACTIONS]

        def for_each_move(values: Tensor) -> Tensor:
            return values.repeat_interleave(slots.shape[1], dim=0)

        return self.own_loss(
            Batch(
                logits=for_each_move(by_action(logits)),
                old_logits=for_each_move(by_action(old)),
                masks=for_each_move(model.tensor(tried.masks != 0)),
                observations=for_each_move(model.tensor(tried.observations).float()),
                actions=legal.gather(1, slots).flatten(),
                advantages=advantages.flatten(),
                progress=progress,
                clip_range=self.config.clip_range,
                entropy_bonus=bonus,
                outputs={name: for_each_move(each) for name, each in outputs.items()} or None,
            )
        )
