"""Torch networks as a researcher might write them, sound and otherwise."""

import torch
from torch import nn


class Small(nn.Module):
    def __init__(self, inputs=266, width=8):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Dropout(0.1), nn.Linear(width, 53)
        )

    def forward(self, observations, masks):
        return self.layers(observations)


class Narrow(Small):
    def forward(self, observations, masks):
        return self.layers(observations)[:, :52]


class WithValue(Small):
    def forward(self, observations, masks):
        return self.layers(observations), observations.sum(dim=1)


class ThroughNumpy(Small):
    def forward(self, observations, masks):
        return self.layers(torch.from_numpy(observations.numpy().cumsum(axis=1) / 9))


class Detached(Small):
    def forward(self, observations, masks):
        return self.layers(observations).detach()
