"""Magnetic mirror descent (Sokota and others, 2023), written as a loss for the trainer."""

import sys

from torch import Tensor

import sevens_env
from sevens_env.training import Batch, ppo_loss, train

MAGNET, PROXIMITY = 0.1, 0.1


def divergence(logits: Tensor, others: Tensor) -> Tensor:
    """The mean KL divergence of one policy from another."""
    own = logits.log_softmax(dim=1)
    return (own.exp() * (own - others.log_softmax(dim=1))).sum(dim=1).mean()


def loss(batch: Batch) -> Tensor:
    """PPO, pulled toward uniform play (the magnet), ever more weakly, and toward the policy that played."""
    uniform = -1e9 * ~batch.masks
    pull = MAGNET * (1 - batch.progress) * divergence(batch.logits, uniform)
    return ppo_loss(batch) + pull + PROXIMITY * divergence(batch.logits, batch.old_logits)


def main(out: str = "runs/mmd", steps: str = "4000000") -> float:
    agent = train("small-deck", out=out, steps=steps, loss=loss, entropy=0, final_entropy=0)
    return sevens_env.exploitability(agent, "small").nash_conv


if __name__ == "__main__":
    print(f"NashConv {main(*sys.argv[1:]):.3f}")
