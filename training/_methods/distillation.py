"""The method `distillation`: the network learns to choose as a teacher does.

Both policies are softened by the config's temperature, so that the order of the teacher's lesser moves is
learned too. The network plays the matches itself, so it is taught where its own faults lead it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sevens_env._agents.networks.slots import EMPTY, by_slot
from sevens_env._agents.player import Player
from sevens_env._agents.policies import NOT_FINITE, PolicyPlayer
from sevens_env._engine import batch
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._methods.method import Method
from sevens_env.training._methods.ppo import Loss
from sevens_env.training._methods.rollouts import Rollout
from sevens_env.training._models.model import Model


class DistillationBatch(NamedTuple):
    observations: Array
    masks: Bytes
    targets: Array  # [position, slot]: the teacher's softened probabilities


class Distillation(Method):
    reads = ("teacher", "temperature", "behaviour_agent")

    def gather(self, rollout: Rollout) -> DistillationBatch:
        tables, every, teacher = rollout.positions()[0], np.arange(rollout.decisions), rollout.league.teacher
        assert teacher
        seen = batch.observe(tables, every, teacher.encoding)
        legal, logits = _logits_of(teacher, *seen, rollout.random.random(len(every)))
        targets = softmax(np.where(legal == EMPTY, -np.inf, logits * self.config.temperature), axis=1)
        if not (is_sound := np.isfinite(targets).all(axis=1)).all():
            raise teacher.fault(NOT_FINITE, *seen, int(is_sound.argmin()))
        return DistillationBatch(
            *batch.observe(tables, every, rollout.learner.encoding), targets.astype(np.float32)
        )

    def loss(self, model: Model, batch: DistillationBatch, progress: float) -> Loss:
        logits = model(batch.observations, batch.masks).logits * self.config.temperature
        targets = model.tensor(batch.targets)
        divergence = (targets.xlogy(targets) - targets * logits.log_softmax(dim=1)).sum(dim=1).mean()
        agreement = (logits.argmax(dim=1) == targets.argmax(dim=1)).float().mean()
        return Loss(divergence, {"kl_from_teacher": divergence, "agreement": agreement})


def _logits_of(teacher: Player, observations: Array, masks: Bytes, chances: Array) -> tuple[Array, Array]:
    """By slot. A sharp network's logits say more than its probabilities, which underflow."""
    if isinstance(teacher, PolicyPlayer) and not teacher.deterministic:
        return teacher.scores(observations, masks)
    ask = Player.probabilities if teacher.deterministic else type(teacher).probabilities
    with np.errstate(divide="ignore"):
        return by_slot(np.log(ask(teacher, observations, masks, chances)), masks)
