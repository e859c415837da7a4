"""The actor of a Stable-Baselines3 policy, from observations to logits."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from sevens_env._agents.networks.mlp import Normalizer


class Actor(nn.Module):
    def __init__(self, policy: Any, normalizer: Normalizer | None) -> None:
        super().__init__()
        parts = policy.pi_features_extractor, policy.mlp_extractor, policy.action_net
        self.extractor, self.body, self.head = copy.deepcopy(parts)
        self._statistics = normalizer and [torch.tensor(part) for part in vars(normalizer).values()]

    def forward(self, observations: Tensor) -> Tensor:
        if self._statistics:
            mean, scale, clip = (part.to(observations.device) for part in self._statistics)
            observations = ((observations - mean) * scale).clamp(-clip, clip)
        return self.head(self.body.forward_actor(self.extractor(observations)))
