"""The actor of a Stable-Baselines3 policy, from observations to logits."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sevens_env._agents.formats.preprocessing import Preprocessing
from sevens_env._agents.networks.mlp import Normalizer
from sevens_env._agents.recurrent.steps import ModuleCell
from sevens_env._agents.trials import trial_positions
from sevens_env._game.observations.encodings import Encoding
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError


class Actor(nn.Module):
    def __init__(self, policy: Any, normalizer: Normalizer | None) -> None:
        super().__init__()
        parts = policy.pi_features_extractor, policy.mlp_extractor, policy.action_net
        self.extractor, self.body, self.head = copy.deepcopy(parts)
        self._statistics = normalizer and [torch.tensor(part) for part in vars(normalizer).values()]

    def forward(self, observations: Tensor) -> Tensor:
        return self.head(self.body.forward_actor(self.features(observations)))

    def features(self, observations: Tensor) -> Tensor:
        if self._statistics:
            mean, scale, clip = (part.to(observations.device) for part in self._statistics)
            observations = ((observations - mean) * scale).clamp(-clip, clip)
        return self.extractor(observations)


class _RecurrentActor(nn.Module):
    """Its state is [row, layer, width] twice, where Stable-Baselines3 has the layers first."""

    def __init__(self, policy: Any, preprocessing: Preprocessing) -> None:
        super().__init__()
        normalizer = preprocessing.function if isinstance(preprocessing.function, Normalizer) else None
        self.actor, self.lstm = Actor(policy, normalizer), copy.deepcopy(policy.lstm_actor)
        self._preprocess = preprocessing if preprocessing.function and not normalizer else None

    def initial_state(self, rows: int) -> tuple[Array, ...]:
        return tuple(np.zeros((2, rows, self.lstm.num_layers, self.lstm.hidden_size), np.float32))

    def forward(self, observations: Tensor, masks: Tensor, state: tuple[Tensor, Tensor]) -> Any:
        if self._preprocess:
            observations = torch.tensor(self._preprocess(observations.numpy()), dtype=torch.float32)
        before = tuple(part.transpose(0, 1).contiguous() for part in state)
        outputs, after = self.lstm(self.actor.features(observations)[None], before)
        logits = self.actor.head(self.actor.body.forward_actor(outputs[0]))
        return logits, tuple(part.transpose(0, 1) for part in after)


def recurrent_cell(policy: Any, name: str, encoding: Encoding, preprocessing: Preprocessing) -> ModuleCell:
    """A frozen copy of a `RecurrentPPO` policy's actor, provided that it plays as the policy does."""
    actor = _RecurrentActor(policy, preprocessing)
    cell = ModuleCell(actor, actor.initial_state, encoding, name)
    cell.adapts, (observations, masks) = False, trial_positions(encoding)
    state, theirs, rows = cell.initial_state(len(masks)), None, np.arange(len(masks))
    for _ in range(3):  # in a made-up order, which only has to be the same for both
        logits, state = cell.step(observations, masks, state)
        predicted, theirs = policy.predict(preprocessing(observations), theirs, deterministic=True)
        gaps = logits[rows, predicted] - logits.max(axis=1), state[0].swapaxes(0, 1) - theirs[0]
        if not all(np.allclose(gap, 0, atol=1e-3) for gap in gaps):
            raise SevensError(
                f"holds a {type(policy).__name__} that does more than its layers show; "
                "wrap it in a function for sevens_env.recurrent_agent"
            )
        observations = np.roll(observations, 1, axis=0)
    return cell
