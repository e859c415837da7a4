"""Serves compared moves to MaskablePPO's update."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from sevens_env._networks.compiled_moves import Features
from sevens_env.training._policy import Positions
from sevens_env.training._rollouts import Comparisons


class ComparisonBuffer(MaskableRolloutBuffer):
    """Each position gives two samples: each of its moves, with the other's return as the baseline."""

    def fill(self, comparisons: Comparisons, minibatches: int, random: np.random.Generator) -> None:
        self._comparisons, self._minibatches, self._random = comparisons, minibatches, random

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        """A fixed number of minibatches, none empty, so that distributed ranks stay in step."""
        compared = self._comparisons
        order = self._random.permutation(len(compared.gains))
        for rows in np.array_split(np.resize(order, max(len(order), self._minibatches)), self._minibatches):
            found = Features(*(part[rows] for part in compared.features))
            advantages = self._tensor(np.outer(compared.gains[rows], [1, -1]))
            unused = torch.zeros_like(advantages)
            positions: Any = Positions.of(found, compared.weights[rows], self.device)
            yield MaskableRolloutBufferSamples(
                observations=positions,
                actions=self._tensor(compared.slots[rows]),
                old_values=unused,
                old_log_prob=self._tensor(compared.log_probabilities[rows]),
                advantages=advantages,
                returns=unused,
                action_masks=unused,
            )

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values.ravel(), dtype=torch.float32, device=self.device)
