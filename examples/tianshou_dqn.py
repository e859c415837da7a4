"""Masked DQN in Tianshou, one network for all seats: python examples/tianshou_dqn.py [TURNS]"""

import logging
import sys
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from torch import Tensor, nn

import sevens_env

PLAYERS, TABLES = 4, 64


class QNetwork(nn.Module):
    """Suits are interchangeable, so one small network reads each suit's hand and layout."""

    def __init__(self) -> None:
        super().__init__()
        self.suit = nn.Sequential(nn.Linear(26, 64), nn.ReLU(), nn.Linear(64, 13 + 1))
        self.standing = nn.Linear(PLAYERS, 1)

    def forward(self, observations: Any, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        seen = torch.as_tensor(observations).float()
        advantages, values = self.suit(seen[:, :104].view(-1, 2, 4, 13).transpose(1, 2).flatten(2)).split(
            [13, 1], dim=2
        )
        # The position's worth is kept apart, so that the cards' outputs learn only how moves differ.
        sizes = seen[:, sevens_env.OBSERVATION_PARTS["hand_sizes"]][:, :PLAYERS]
        worth = values.sum(dim=1) + self.standing(sizes - sizes.mean(dim=1, keepdim=True))
        return worth + 0.3 * nn.functional.pad(advantages.flatten(1), (0, 1)), state


def make_env() -> PettingZooEnv:
    # Paying for cards left, and not for wins alone, gives a signal that short runs can learn from.
    return PettingZooEnv(sevens_env.env(players=PLAYERS, reward="score"))


def main(turns: str = "80000") -> sevens_env.Result:
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it remarks on every vector of rewards
    torch.manual_seed(0)
    np.random.seed(0)
    env, network = make_env(), QNetwork()
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.3)
    # Every turn is a step, so a return over a multiple of PLAYERS steps ends at the same seat's turn.
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=3e-3),
        gamma=1.0,
        n_step_return_horizon=4 * PLAYERS,
        target_update_freq=20,
    )
    seats = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * PLAYERS, env=env)
    envs = DummyVectorEnv([make_env] * TABLES)
    envs.seed(0)
    collector = Collector(seats, envs, VectorReplayBuffer(30_000, TABLES), exploration_noise=True)
    seats.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=int(turns),
            collection_step_num_env_steps=16 * TABLES,
            update_step_num_gradient_steps_per_sample=1 / (4 * TABLES),
            batch_size=1024,
            show_progress=False,
            verbose=False,
        )
    )

    @torch.no_grad()
    def tianshou_dqn(seen: dict) -> int:
        values = network(seen["observation"][None])[0][0].numpy()
        return int(np.where(seen["action_mask"], values, -np.inf).argmax())

    return sevens_env.evaluate(tianshou_dqn, "random", games=4000)[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
