"""Two torch networks to copy and change. Each is a module as `policy_agent` takes it."""

import torch
from torch import Tensor, nn

from sevens_env._observations.encodings import observation_parts

_FEATURES, _HISTORY = observation_parts("features"), observation_parts("history")
_BY_CARD = ("hand", "layout", "legal", "freed", "needed", "released")
_TABLE = ("hand_sizes", "standings", "players", "scoring", "reward", "house_rules", "rounds_left")


class SuitNetwork(nn.Module):
    """On `features`. Suits are interchangeable, so one small network reads each suit's 13 cards.

    Args:
        width: The size of each hidden layer.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.suit = nn.Linear(13 * len(_BY_CARD) + 16, width)
        self.table = nn.Linear(sum(_FEATURES[name].stop - _FEATURES[name].start for name in _TABLE), width)
        self.others = nn.Linear(width, width, bias=False)
        self.cards = nn.Sequential(nn.ReLU(), nn.Linear(width, 13))
        self.outlook = nn.Linear(len(_BY_CARD), 1, bias=False)  # a card's own features, wherever it lies
        for last in (self.outlook, self.cards[1]):  # random first logits would be a bias to unlearn
            for weights in last.parameters():
                nn.init.zeros_(weights)

    def read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """From float32 `observations`: logits [row, 53], and a summary [row, width] for a value head."""
        by_card = torch.stack([observations[:, _FEATURES[name]][:, :52] for name in _BY_CARD], dim=2)
        by_arm = observations[:, _FEATURES["waited"].start : _FEATURES["interest"].stop].reshape(-1, 8, 4, 2)
        suits = self.suit(
            torch.cat([by_card.reshape(-1, 4, 13 * len(_BY_CARD)), by_arm.transpose(1, 2).flatten(2)], dim=2)
        )
        table = self.table(torch.cat([observations[:, _FEATURES[name]] for name in _TABLE], dim=1))
        summary = table + self.others(suits.relu().mean(dim=1))
        logits = self.cards(suits + summary[:, None]).flatten(1) + 8 * self.outlook(by_card)[:, :, 0]
        return nn.functional.pad(logits, (0, 1)), summary

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """Logits [row, 53], from float32 `observations` [row, width]. The `masks` are among the features."""
        return self.read(observations)[0]


class MoveTransformer(nn.Module):
    """On `history`. Each card is a token, which says who played it and when, or that it is ours or unseen.

    Args:
        width: The size of a token.
        layers: Encoder layers.
        heads: Attention heads, which must divide `width`.
    """

    def __init__(self, width: int = 32, layers: int = 1, heads: int = 2) -> None:
        super().__init__()
        self.rank, self.whose = nn.Parameter(torch.randn(13, width) / 4), nn.Embedding(10, width)
        self.when, self.rules = nn.Embedding(53, width), nn.Linear(8 + 3, width)
        self.suit = nn.Linear(13 * 2, 13 * width)  # the rest of a card's row, which attention is slow to find
        layer = nn.TransformerEncoderLayer(
            width, heads, 2 * width, dropout=0.0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.logit = nn.Linear(width, 1)
        for embedding in (self.whose, self.when):
            nn.init.normal_(embedding.weight, std=0.1)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """Logits [row, 53], from float32 `observations` [row, 318]. The caller applies the `masks`."""
        hand, laid, played_by, order = (
            observations[:, _HISTORY[name]] for name in ("hand", "layout", "played_by", "order")
        )
        plays_ago = (order.amax(dim=1, keepdim=True) + 1 - order) * laid
        rules = torch.cat(
            [observations[:, _HISTORY[name]] for name in ("sevens_first", "ace", "build")], dim=1
        )
        rows = torch.cat([hand.reshape(-1, 4, 13), laid.reshape(-1, 4, 13)], dim=2)
        tokens = (
            self.rank.repeat(4, 1) + self.whose((played_by + 9 * hand).long()) + self.when(plays_ago.long())
        )
        tokens = tokens + self.suit(rows).reshape(-1, 52, self.rank.shape[1])
        tokens = (
            tokens
            + self.rules(torch.cat([observations[:, _HISTORY["hand_sizes"]] / 8, rules], dim=1))[:, None]
        )
        return nn.functional.pad(self.logit(self.encoder(tokens))[:, :, 0], (0, 1))
