"""PPO's loss, and the batch that a user's own loss is given."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


class Loss(NamedTuple):
    total: Tensor
    figures: dict[str, Tensor]  # for the logs


def clipped_loss(
    logits: Tensor,
    slots: Tensor,
    old_log_probabilities: Tensor,
    advantages: Tensor,
    weights: Tensor,
    clip_range: float,
    entropy_bonus: float,
) -> Loss:
    """`slots` holds the moves tried at each position, [position, move], as do the next two.

    `weights` says how many decisions each position stands for, in the entropy bonus.
    """
    log_probabilities = logits.log_softmax(dim=1)
    log_ratios = log_probabilities.gather(1, slots) - old_log_probabilities
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
    entropy = (-(log_probabilities.exp() * log_probabilities).sum(dim=1) * weights).mean()
    figures = {
        "policy_gradient_loss": policy_loss,
        "entropy": entropy / weights.mean(),
        "approx_kl": (ratios - 1 - log_ratios).mean(),
        "clip_fraction": (ratios != clipped).float().mean(),
    }
    return Loss(policy_loss - entropy_bonus * entropy, figures)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """What a loss is given: torch tensors with a row for each decision, and some numbers.

    Attributes:
        logits: The network's now, [row, 53], very negative where illegal. These have a gradient.
        old_logits: The same when it played, as log-probabilities.
        masks: True for each legal action, [row, 53].
        observations: float32 [row, width].
        actions: What was played, int64 [row].
        advantages: How much better that did than expected, [row], scaled to about unit size.
        progress: How far the run, or its stage, has come, from 0 to 1.
        clip_range: The config's.
        entropy_bonus: The config's, at this point of its schedule.
        outputs: The module's auxiliary outputs by name, if it has any, with their gradients.
    """

    logits: Tensor
    old_logits: Tensor
    masks: Tensor
    observations: Tensor
    actions: Tensor
    advantages: Tensor
    progress: float
    clip_range: float
    entropy_bonus: float
    outputs: dict[str, Tensor] | None = None


def ppo_loss(batch: Batch) -> Tensor:
    """The trainer's own loss for a `batch`: PPO's clipped objective, less the entropy bonus."""
    return batch_loss(batch).total


def batch_loss(batch: Batch) -> Loss:
    actions, weights = batch.actions[:, None], torch.ones_like(batch.advantages)
    old = batch.old_logits.log_softmax(dim=1).gather(1, actions)
    return clipped_loss(
        batch.logits, actions, old, batch.advantages[:, None], weights, batch.clip_range, batch.entropy_bonus
    )
