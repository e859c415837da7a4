"""A GRU that reads the moves, and learns who holds each card: python examples/who_holds_it.py [GAMES]"""

import sys

import torch
from torch import Tensor, nn

import sevens_env

OTHERS, TURNS = 3, 24
PARTS = sevens_env.observation_parts("history")


class Guesser(nn.Module):
    """Suits are interchangeable, so one GRU reads the latest turns once for each suit."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.turn = nn.Embedding(15 * (OTHERS + 1) + 1, width)
        self.gru, self.holders = nn.GRU(width, width, batch_first=True), nn.Linear(width, 13 * OTHERS)

    def forward(self, seats: Tensor, actions: Tensor, even: Tensor) -> Tensor:
        """Logits [row, card, seat], as corrections to the even guess."""
        # To a suit, a move is one of its 13 ranks, a card of another suit, or a pass.
        suits, actions = torch.arange(4)[:, None], actions[:, None]
        moves = torch.where(actions // 13 == suits, actions % 13, 13 + (actions == sevens_env.PASS))
        read, _ = self.gru(
            self.turn(torch.where(actions < 0, 0, 1 + 15 * seats[:, None] + moves)).flatten(0, 1)
        )
        latest = (seats >= 0).sum(dim=1).repeat_interleave(4) - 1  # before the padding
        return even + self.holders(read[torch.arange(len(read)), latest]).view(-1, 52, OTHERS)


def labelled(games: int, seed: int) -> list[Tensor]:
    data = sevens_env.collect("champion", games=games, seed=seed, observation="history")
    seen, holders = data.observations[::4], data.holders[::4]
    # The even guess: in proportion to the sizes of the other hands.
    sizes = torch.tensor(seen[:, PARTS["hand_sizes"]][:, None, 1 : OTHERS + 1]).float()
    labels = torch.tensor(holders).long().clamp(min=0) - 1  # -1 for our own cards, and for those played
    return [*map(torch.tensor, sevens_env.decode_moves(seen, TURNS)), sizes.log().expand(-1, 52, -1), labels]


def log_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=-1)


def main(games: str = "20000") -> dict[str, float]:
    torch.manual_seed(0)
    guesser, training = Guesser(), labelled(int(games), seed=0)
    optimizer = torch.optim.Adam(guesser.parameters(), 1e-2)
    for rows in torch.randperm(len(training[0])).split(128):
        *inputs, labels = (part[rows] for part in training)
        optimizer.zero_grad()
        log_loss(guesser(*inputs), labels).backward()
        optimizer.step()

    *inputs, labels = labelled(1000, seed=1)
    with torch.no_grad():
        return {"gru": log_loss(guesser(*inputs), labels).item(), "even": log_loss(inputs[2], labels).item()}


if __name__ == "__main__":
    print("log loss for each hidden card:", main(*sys.argv[1:]))
