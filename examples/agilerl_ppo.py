"""AgileRL's PPO, which finds the masks in the infos: python examples/agilerl_ppo.py [STEPS]"""

import sys

import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts

import sevens_env

TABLES, BATCH = 256, 8192


class Learned(sevens_env.Agent):
    observation = "features"

    def __init__(self, learner: PPO) -> None:
        self.learner = learner

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.learner.get_action(observations, masks)[0].reshape(-1)


def main(steps: str = "400000") -> sevens_env.Result:
    torch.manual_seed(0)
    envs = gymnasium.make_vec(
        "sevens_env:Sevens-v0", TABLES, opponents="random", observation="features", autoreset_mode="SameStep"
    )
    envs.reset(seed=0)
    learner = PPO(
        envs.single_observation_space,
        envs.single_action_space,
        num_envs=TABLES,
        learn_step=BATCH,
        batch_size=1024,
        lr=2e-3,
        update_epochs=3,
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.001,
    )
    for _ in range(0, int(steps), BATCH):
        collect_rollouts(learner, envs)
        learner.learn()
    return sevens_env.evaluate(Learned(learner), "random")[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
