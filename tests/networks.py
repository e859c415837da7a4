"""Torch networks as a researcher might write them, sound and otherwise."""

import torch
from scipy.special import expit
from torch import nn


class Small(nn.Module):
    def __init__(self, inputs=266, width=8, dropout=0.1):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Dropout(dropout), nn.Linear(width, 53)
        )

    def forward(self, observations, masks):
        return self.layers(observations)


class Transposed(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(53, 266).T / 20)

    def forward(self, observations):
        return observations @ self.weight


class Narrow(Small):
    def forward(self, observations, masks):
        return self.layers(observations)[:, :52]


class WithValue(Small):
    def forward(self, observations, masks):
        return self.layers(observations), observations.sum(dim=1)


class ThroughNumpy(Small):
    def forward(self, observations, masks):
        return self.layers(torch.from_numpy(expit(observations.numpy())))


class Detached(Small):
    def forward(self, observations, masks):
        return self.layers(observations).detach()


class Convolutional(nn.Module):
    """Along each suit's row, over the hand and the layout."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(2, 16, 13, padding=6), nn.ReLU(), nn.Conv1d(16, 1, 13, padding=6)
        )

    def forward(self, observations):
        suits = observations[:, :104].reshape(-1, 2, 4, 13).transpose(1, 2).reshape(-1, 2, 13)
        return nn.functional.pad(self.layers(suits).reshape(-1, 52), (0, 1))


class Lstm(nn.Module):
    """As the manual has it."""

    observation = "features"

    def __init__(self, width=12):
        super().__init__()
        self.cell, self.head = nn.LSTMCell(410, width), nn.Linear(width, 53)

    def initial_state(self, rows):
        return torch.zeros(rows, self.head.in_features), torch.zeros(rows, self.head.in_features)

    def forward(self, observations, masks, state):
        state = self.cell(observations, state)
        return 20 * self.head(state[0]), state


class Gru(nn.Module):
    """Its state is one tensor, and it learns the first."""

    def __init__(self):
        super().__init__()
        self.cell, self.head, self.first = nn.GRUCell(266, 8), nn.Linear(8, 53), nn.Parameter(torch.randn(8))

    def initial_state(self, rows):
        return self.first.expand(rows, 8)

    def forward(self, observations, masks, state):
        state = self.cell(observations, state)
        return 20 * self.head(state), state
