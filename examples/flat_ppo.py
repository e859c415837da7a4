"""CleanRL's PettingZoo pattern, through SuperSuit and with masks: python examples/flat_ppo.py [TURNS]"""

import sys

import numpy as np
import supersuit
import torch
from torch.distributions import Categorical

import sevens_env
from sevens_env.training import SuitNetwork

TABLES, HORIZON = 8, 256


def main(turns: str = "80000") -> sevens_env.Result:
    torch.manual_seed(0)
    table = sevens_env.parallel_env(observation="features", flat=True, reward="rank")
    envs = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(table), TABLES, base_class="gymnasium"
    )
    network = SuitNetwork()
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)

    def choices(seen: torch.Tensor, masks: torch.Tensor) -> Categorical:
        return Categorical(logits=network(seen, masks).masked_fill(~masks, -1e9))

    observations, infos = envs.reset(seed=0)
    for _ in range(0, int(turns), TABLES * HORIZON):
        steps = []
        for _ in range(HORIZON):
            seen = torch.tensor(observations)
            masks = torch.tensor(np.stack([info["action_mask"] for info in infos]) != 0)
            with torch.no_grad():
                actions = (policy := choices(seen, masks)).sample()
            observations, rewards, ended, _, infos = envs.step(actions.numpy())
            steps.append(
                (
                    seen,
                    masks,
                    actions,
                    policy.log_prob(actions),
                    torch.tensor(rewards),
                    torch.tensor(ended != 0),
                )
            )

        # Only real choices, from matches that finished within the horizon, are learned from.
        returns, rows = torch.full((envs.num_envs,), torch.nan), []
        for *sample, rewards, ended in reversed(steps):
            returns = torch.where(ended, rewards, returns)
            usable = returns.isfinite() & (sample[1].sum(dim=1) > 1)
            rows.append([part[usable] for part in (*sample, returns)])
        seen, masks, actions, before, returns = map(torch.cat, zip(*rows, strict=True))
        for _ in range(4):
            ratio = (choices(seen, masks).log_prob(actions) - before).exp()
            optimizer.zero_grad()
            (-torch.min(ratio * returns, ratio.clamp(0.8, 1.2) * returns).mean()).backward()
            optimizer.step()

    return sevens_env.evaluate(sevens_env.policy_agent(network, "features"), "random", deterministic=True)[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
