"""A recurrent agent beside a stateless module that does the same arithmetic."""

import torch
from torch import Tensor, nn

import sevens_env
from benchmarks.research import evaluating
from benchmarks.timing import print_races


class Lstm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cell, self.head = nn.LSTMCell(410, width), nn.Linear(width, 53)

    def initial_state(self, rows: int) -> tuple[Tensor, ...]:
        return tuple(torch.zeros(2, rows, self.cell.hidden_size))

    def forward(self, observations: Tensor, masks: Tensor, state: tuple[Tensor, ...]):
        state = self.cell(observations, state)
        return self.head(state[0]), state


class Forgetful(Lstm):
    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        return super().forward(observations, masks, self.initial_state(len(masks)))[0]


def run() -> None:
    torch.set_num_threads(1)
    races = [
        (
            f"games: an LSTM of width {width}",
            evaluating(sevens_env.recurrent_agent(module := Lstm(width), module.initial_state)),
            "the same, with no state",
            evaluating(sevens_env.policy_agent(Forgetful(width), "features")),
        )
        for width in (32, 256)
    ]
    print_races("Recurrent agents", "a second", races)
