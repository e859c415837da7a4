"""A GRU over the round's moves: sevens train --network examples.gru_policy:Recurrent --out DIR

It needs no state between moves, since `history` holds them all. The default method for your own network,
`critic`, suits it: that calls the network only once for each decision.
"""

import torch
from torch import nn

from sevens_env.training import decode_moves_tensor


class Recurrent(nn.Module):
    observation = "history"

    def __init__(self, width=32):
        super().__init__()
        self.seat, self.action = nn.Embedding(9, width), nn.Embedding(54, width)
        self.memory = nn.GRU(width, width, batch_first=True)
        self.head = nn.Sequential(nn.Linear(width + 104, 128), nn.ReLU(), nn.Linear(128, 53))

    def forward(self, observations, masks):
        seats, actions = decode_moves_tensor(observations, 72)  # [row, turn], padded with -1
        states, _ = self.memory(self.seat(seats + 1) + self.action(actions + 1))
        is_last = torch.arange(1, 73, device=actions.device) == (actions >= 0).sum(dim=1, keepdim=True)
        summary = (states * is_last[:, :, None]).sum(dim=1)
        return self.head(torch.cat([summary, observations[:, :104]], dim=1))  # with the hand and layout
