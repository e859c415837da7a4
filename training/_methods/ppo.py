"""PPO's loss."""

from typing import NamedTuple

import torch
from torch import Tensor


class Loss(NamedTuple):
    total: Tensor
    figures: dict[str, Tensor]  # for the logs


def ppo_loss(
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
