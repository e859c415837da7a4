"""`BeliefNetwork`: it works out who holds each hidden card, and then chooses a move."""

import torch
from torch import Tensor, nn

from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.cards import ACTIONS, DECK_SIZE
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env.training._evidence import (
    AHEAD,
    ARM_SIZE,
    MOVE_SIZE,
    RIVALS,
    TABLE_SIZE,
    Evidence,
    EvidenceReader,
)

_MOVE_WIDTH, _CLUES = 32, 8
_NO_RIVAL = -30.0


class _Block(nn.Module):
    """The table hears from all arms, and then each arm from the table."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.arm_norm, self.table_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.table = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.to_arms = nn.Linear(width, 2 * width)
        self.arm, self.to_arm = nn.Linear(width, 2 * width, bias=False), nn.Linear(2 * width, width)

    def forward(self, arms: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
        normal = self.arm_norm(arms)
        table = table + self.table(torch.cat([self.table_norm(table), normal.sum(1) / 3, normal.amax(1)], 1))
        return arms + self.to_arm((self.arm(normal) + self.to_arms(table)[:, None]).relu()), table


class BeliefNetwork(nn.Module):
    """On wide `history`, for every rule set. It infers who holds each hidden card, and then chooses a move.

    The `ranking` method also trains that inference, against the true deal.

    Args:
        width: The size of an arm's state and of the table's.
        layers: Residual blocks before the inference, and as many after it.
    """

    observation = "history"
    has_costly_calls = True  # so the trainer makes them few and large

    def __init__(self, width: int = 64, layers: int = 3) -> None:
        super().__init__()
        self.evidence = EvidenceReader()
        self.clues = nn.Sequential(
            nn.Linear(MOVE_SIZE, _MOVE_WIDTH), nn.ReLU(), nn.Linear(_MOVE_WIDTH, _CLUES)
        )
        self.arm = nn.Sequential(nn.Linear(ARM_SIZE + 2 * RIVALS * _CLUES, width), nn.ReLU())
        self.row = nn.Linear(2 * width, 2 * width)
        self.table = nn.Linear(TABLE_SIZE + RIVALS * _CLUES, width)
        self.inferring, self.planning = (
            nn.ModuleList(_Block(width) for _ in range(layers)) for _ in range(2)
        )
        self.holders = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, AHEAD * RIVALS))
        self.believed = nn.Linear(AHEAD * RIVALS + 2 * AHEAD, width)
        self.card_logit, self.pass_logit = nn.Linear(width, 1), nn.Linear(width, 1)
        for last in (self.card_logit, self.pass_logit):
            nn.init.normal_(last.weight, std=0.01)

    def forward(self, observations: Tensor) -> Tensor:
        """Logits [row, 53], from float32 `observations` [row, width]."""
        return self._judge(self.evidence(observations))[0]

    def logits_and_holders(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """From the same `observations`: those, and logits [row, card, seat] for each hidden card's holder."""
        found = self.evidence(observations)
        logits, holders = self._judge(found)
        by_seat = holders.flatten(1, 2) @ found.seats.transpose(1, 2)
        by_seat = by_seat + _NO_RIVAL * (1 - found.seats.sum(2))[:, None]
        cards = found.ahead.flatten(1)[:, :, None].expand(-1, -1, MAX_PLAYERS)
        by_card = by_seat.new_zeros(by_seat.shape[0], ACTIONS, MAX_PLAYERS).scatter_add(1, cards, by_seat)
        return logits, by_card[:, :DECK_SIZE]

    def _judge(self, found: Evidence) -> tuple[Tensor, Tensor]:
        clues = (found.movers[..., None] * self.clues(found.moves)[:, :, None]).flatten(2)
        since, upon = (found.bears_on @ clues).split(ROW_ENDS, 1)
        arms = self.arm(torch.cat([found.arms, since, upon], 2))
        width = arms.shape[2]
        arms = arms + self.row(arms.reshape(-1, 4, 2 * width)).reshape(-1, ROW_ENDS, width)
        table = self.table(torch.cat([found.table, clues.sum(1) / 4], 1))
        for block in self.inferring:
            arms, table = block(arms, table)
        holders = self.holders(arms).reshape(-1, ROW_ENDS, AHEAD, RIVALS)
        holders = holders + _NO_RIVAL * (1 - found.seats.sum(1))[:, None, None]
        beliefs = (holders.softmax(3) * found.hidden[..., None]).flatten(2)
        arms = arms + 4 * self.believed(torch.cat([beliefs, found.arms[:, :, : 2 * AHEAD]], 2))
        for block in self.planning:
            arms, table = block(arms, table)
        scores = self.card_logit(arms)[:, :, 0]
        logits = torch.zeros_like(found.table[:, :ACTIONS]).scatter_add(1, found.ahead[:, :, 0], scores)
        return torch.cat([logits[:, :DECK_SIZE], self.pass_logit(table)], 1), holders
