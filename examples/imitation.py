"""Imitate the champion, from data gathered in pieces: python examples/imitation.py [GAMES]"""

import sys

import torch
from torch import nn

import sevens_env
from sevens_env.training import SuitNetwork

PIECE = 2000  # games


def main(games: str = "40000") -> sevens_env.Result:
    torch.manual_seed(0)
    network = SuitNetwork()
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for first in range(0, int(games), PIECE):
        data = sevens_env.collect("champion", games=PIECE, first_game=first, observation="features")
        seen, masks, actions = map(torch.from_numpy, (data.observations, data.masks != 0, data.actions))
        for rows in torch.randperm(len(actions)).split(256):
            logits = network(seen[rows], masks[rows]).masked_fill(~masks[rows], -torch.inf)
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimizer.step()

    student = sevens_env.policy_agent(network, observation="features", deterministic=True)
    return sevens_env.evaluate(student, "champion")[0]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
