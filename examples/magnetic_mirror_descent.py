"""Magnetic mirror descent (Sokota and others, 2023), written as a loss for the trainer."""

import sys

from torch import Tensor

import sevens_env
from sevens_env.training import Batch, ppo_loss, train

PROXIMITY = 0.1


def loss(batch: Batch) -> Tensor:
    """PPO, pulled toward the policy that played. Its entropy bonus is the pull toward the uniform magnet."""
    own, played = batch.logits.log_softmax(dim=1), batch.old_logits.log_softmax(dim=1)
    return ppo_loss(batch) + PROXIMITY * (own.exp() * (own - played)).sum(dim=1).mean()


def main(out: str = "runs/mmd", steps: str = "4000000") -> float:
    agent = train("small-deck", out=out, steps=steps, loss=loss, entropy=0.1, final_entropy=0)
    return sevens_env.exploitability(agent, "small").nash_conv


if __name__ == "__main__":
    print(f"NashConv {main(*sys.argv[1:]):.3f}")
