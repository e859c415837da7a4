"""Sums of an embedding's rows, with a quicker gradient on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sevens_env._agents.networks.bags import add_to_rows


class BagSums(nn.Module):
    """`nn.EmbeddingBag`, whose gradient sorts the rows, and so takes two fifths of a training step."""

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        # Small, so that a rare feature that training has hardly met adds little noise.
        self.weight = nn.Parameter(torch.randn(rows, width) * 0.03)

    def forward(self, rows: Tensor, offsets: Tensor) -> Tensor:
        if self.weight.is_cuda:
            return functional.embedding_bag(rows, self.weight, offsets, mode="sum")
        return _OnTheCpu.apply(self.weight, rows, offsets)  # type: ignore[no-untyped-call]


class _OnTheCpu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, rows: Tensor, offsets: Tensor) -> Tensor:
        context.bags, context.shape = (rows.numpy(), np.append(offsets.numpy(), len(rows))), weight.shape
        return functional.embedding_bag(rows, weight.detach(), offsets, mode="sum")

    @staticmethod
    def backward(context: Any, by_bag: Tensor) -> Any:
        gradient = torch.zeros(context.shape)
        add_to_rows(gradient.numpy(), *context.bags, by_bag.contiguous().numpy())
        return gradient, None, None
