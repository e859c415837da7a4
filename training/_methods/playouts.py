"""The method `playouts`: PPO, with each decision's worth found by playing it out both ways.

The gap between two moves is small beside the luck of the deal. So at each decision two moves are drawn
from the policy, and both are played out on the same deal. Their difference is an estimate of the advantage
with the luck cancelled, and it costs nothing where the two draws agree.
"""

from typing import NamedTuple

import numpy as np

from sevens_env._agents.player import sample
from sevens_env._agents.search.playouts import movers_returns
from sevens_env._engine import batch
from sevens_env._engine.records import take
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._methods.method import OF_PPO, Method
from sevens_env.training._methods.ppo import Loss
from sevens_env.training._methods.rollouts import Rollout, unit_scales
from sevens_env.training._models.model import Model

_TIES_KEPT = 1 / 16  # a decision without a gain feeds only the entropy bonus, so a few stand for all


class PlayoutBatch(NamedTuple):
    observations: Array
    masks: Bytes
    slots: Array  # [position, 2]: the two moves
    log_probabilities: Array  # [position, slot]
    advantages: Array  # [position, 2]: each move's return minus the other's, scaled
    weights: Array  # how many decisions each position stands for


class Playouts(Method):
    reads = (*OF_PPO, "playout_agent", "behaviour_agent")

    def gather(self, rollout: Rollout) -> PlayoutBatch:
        (tables, lineups), count, random = rollout.positions(), rollout.decisions, rollout.random
        observations, masks = batch.observe(tables, np.arange(count), rollout.learner.encoding)
        legal, log_probabilities = rollout.policy(observations, masks)
        probabilities = np.exp(log_probabilities)
        slots = np.stack([sample(probabilities, random.random(count)) for _ in range(2)], axis=1)

        differing = np.flatnonzero(slots[:, 0] != slots[:, 1])
        moves = np.take_along_axis(legal[differing], slots[differing], axis=1).ravel()
        returns = movers_returns(tables, differing.repeat(2), moves, rollout.playout_players, lineups)
        gains, gaps = np.zeros(count), returns[0::2] - returns[1::2]
        gains[differing] = gaps * unit_scales(gaps**2, take(tables, differing))

        ties_kept = 1 if self.own_loss else _TIES_KEPT  # a user's rows have no weights
        kept = (gains != 0) | (random.random(count) < ties_kept)
        kept[0] = True  # never none
        return PlayoutBatch(
            observations[kept],
            masks[kept],
            slots[kept],
            log_probabilities[kept].astype(np.float32),
            np.outer(gains[kept], [1, -1]).astype(np.float32),
            np.where(gains[kept] != 0, 1, 1 / _TIES_KEPT).astype(np.float32),
        )

    def loss(self, model: Model, batch: PlayoutBatch, progress: float) -> Loss:
        return self.policy_loss(model, batch, progress, model.tensor(batch.weights))
