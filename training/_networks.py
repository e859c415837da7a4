"""Torch networks to copy and change. Each is a module as `policy_agent` takes it."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from sevens_env._game.cards import ACE, SEVEN, cards_in
from sevens_env._game.observations.encodings import observation_parts
from sevens_env._game.rules import Rules, RulesLike, deck_in, resolve_rules

_FEATURES, _HISTORY = observation_parts("features"), observation_parts("history")
_BY_CARD = ("hand", "layout", "legal", "freed", "needed", "released")
_TABLE = ("hand_sizes", "standings", "players", "scoring", "reward", "house_rules", "rounds_left")


# Each part that `ArmNetwork` reads, with a scale that brings it near unit size.
_WIDE = observation_parts("features", "shichinarabe")
_BY_ARM = {
    "ours_ahead": 1,
    "others_ahead": 1,
    "arm_outlook": 4,
    "waited": 4,
    "interest": 4,
    "lacks": 1,
    "declined": 2,
    "ignored": 2,
}
_WHOLE_TABLE = dict.fromkeys(_TABLE, 1) | {
    "hand_sizes": 4,
    "passes_left": 4,
    "in_play": 1,
    "seats_out": 4,
    "courts": 1,
    "new_rules": 1,
}


class SuitNetwork(nn.Module):
    """On `features`. Suits are interchangeable, so one small network reads each suit's 13 cards.

    Args:
        width: The size of each hidden layer.
    """

    observation = "features"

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
        by_card, suits, summary = self._parts(observations)
        return self._logits(by_card, suits, summary), summary

    def _parts(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        by_card = torch.stack([observations[:, _FEATURES[name]][:, :52] for name in _BY_CARD], dim=2)
        by_arm = observations[:, _FEATURES["waited"].start : _FEATURES["interest"].stop].reshape(-1, 8, 4, 2)
        suits = self.suit(
            torch.cat([by_card.reshape(-1, 4, 13 * len(_BY_CARD)), by_arm.transpose(1, 2).flatten(2)], dim=2)
        )
        table = self.table(torch.cat([observations[:, _FEATURES[name]] for name in _TABLE], dim=1))
        return by_card, suits, table + self.others(suits.relu().mean(dim=1))

    def _logits(self, by_card: Tensor, suits: Tensor, summary: Tensor) -> Tensor:
        logits = self.cards(suits + summary[:, None]).flatten(1) + 8 * self.outlook(by_card)[:, :, 0]
        return nn.functional.pad(logits, (0, 1))

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """Logits [row, 53], from float32 `observations` [row, width]. The `masks` are among the features."""
        return self.read(observations)[0]


class LstmNetwork(SuitNetwork):
    """On `features`, with memory: `SuitNetwork`, with an LSTM that all four suits share.

    Args:
        width: The size of each hidden layer, and of a suit's memory.
    """

    def __init__(self, width: int = 32) -> None:
        super().__init__(width)
        self.memory = nn.LSTMCell(width, width)

    def initial_state(self, rows: int) -> tuple[Tensor, ...]:
        """For so many `rows`. Having this method is what gives a network memory."""
        return tuple(torch.zeros(rows, 4, self.memory.hidden_size) for _ in range(2))

    def forward(self, observations: Tensor, masks: Tensor, state: Any) -> Any:  # type: ignore[override]
        """Logits [row, 53] and the next `state`. The `masks` are among the float32 `observations`."""
        by_card, suits, summary = self._parts(observations)
        inputs = (suits + summary[:, None]).relu().flatten(0, 1)
        state = tuple(
            part.view_as(suits) for part in self.memory(inputs, tuple(each.flatten(0, 1) for each in state))
        )
        return self._logits(by_card, suits + state[0], summary), state


class MoveTransformer(nn.Module):
    """On `history`. Each card is a token, which says who played it and when, or that it is ours or unseen.

    Args:
        width: The size of a token.
        layers: Encoder layers.
        heads: Attention heads, which must divide `width`.
    """

    observation = "history"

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
        sizes = observations[:, _HISTORY["hand_sizes"]] / 8
        tokens = tokens + self.rules(torch.cat([sizes, rules], dim=1))[:, None]
        return nn.functional.pad(self.logit(self.encoder(tokens))[:, :, 0], (0, 1))


class ArmNetwork(nn.Module):
    """On wide `features`, for every rule set. One small network reads each arm, and scores its next card.

    Args:
        width: The size of an arm's hidden layers; the table's are twice that.
    """

    observation = "features"

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.arm = nn.Linear(sum(_size(name) for name in _BY_ARM) // 8, width)
        self.table = nn.Linear(sum(map(_size, _WHOLE_TABLE)), 2 * width)
        self.arm_from_table, self.sides = nn.Linear(2 * width, 2 * width), nn.Linear(width, width)
        self.summary = nn.Sequential(
            nn.Linear(4 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 2 * width), nn.ReLU()
        )
        self.move, self.move_from_summary = nn.Linear(width, width), nn.Linear(2 * width, width)
        self.card_logit, self.pass_logit = nn.Linear(width, 1), nn.Linear(2 * width, 1)
        for last in (self.card_logit, self.pass_logit):
            nn.init.normal_(last.weight, std=0.01)

    def forward(self, observations: Tensor) -> Tensor:
        """Logits [row, 53], from float32 `observations` [row, width]."""
        by_arm, whole = (
            torch.cat([observations[:, _WIDE[name]] * scale for name, scale in parts.items()], dim=1)
            for parts in (_BY_ARM, _WHOLE_TABLE)
        )
        width, table = self.arm.out_features, self.table(whole).relu()
        # Each side of a row has its own bias, since the cards above the seven cost more pips.
        arms = self.arm(by_arm.reshape(-1, self.arm.in_features, 8).transpose(1, 2)).reshape(-1, 4, 2, width)
        arms = (arms + self.arm_from_table(table).reshape(-1, 1, 2, width)).relu()
        rows = self.sides(arms.sum(dim=2))[:, :, None]
        playable = observations[:, _WIDE["arm_outlook"]][:, :8].reshape(-1, 4, 2, 1)
        pooled = [each.sum(dim=(1, 2)) / 3 for each in (arms, arms * playable)]
        summary = self.summary(torch.cat([*pooled, table], dim=1))
        scores = self.card_logit(
            (self.move(arms) + rows + self.move_from_summary(summary)[:, None, None]).relu()
        )
        return torch.cat(
            [(scores[..., 0] @ _arms_of_ranks(observations)).flatten(1), self.pass_logit(summary)], dim=1
        )


class DeckNetwork(nn.Module):
    """On wide `history`, for one short deck: an MLP that is told, one-hot, who played each card and when.

    Args:
        rules: A preset, a rules file or a dict of rule fields. It reads the cards and seats of these rules
            alone, and refuses to play with others.
        width: The size of its two hidden layers.
    """

    observation = "history"

    def __init__(self, rules: RulesLike | dict[str, Any] = "small", width: int = 128) -> None:
        super().__init__()
        self.made_for = known = Rules(**rules) if isinstance(rules, dict) else resolve_rules(rules, {})
        cards, seats = cards_in(deck_in(known)), range(known.players)
        turns = range(1, -(-len(cards) // known.players) + known.passes + 1)
        asked: dict[str, tuple[Sequence[int], Sequence[int]]] = {
            "hand": (cards, [1]),
            "played_by": (cards, range(known.players + 1)),
            "order": (cards, range(1, len(cards))),
            "lacks": (range(8 * known.players), [1]),
            "hand_sizes": (seats, turns),
            "passes": (seats, [0, *turns]),
            "dealer": ([0], seats),
        }
        parts = observation_parts("history", "small")
        pairs = [(parts[name].start + at, value) for name in asked for at, value in product(*asked[name])]
        self.columns, self.values = (nn.Buffer(each.clone()) for each in torch.tensor(pairs).T)
        self.layers = nn.Sequential(
            nn.Linear(len(pairs), width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 53)
        )

    def forward(self, observations: Tensor) -> Tensor:
        """Logits [row, 53], from float32 `observations` [row, width]."""
        logits: Tensor = self.layers((observations[:, self.columns] == self.values.float()).float())
        return logits


def _size(part: str) -> int:
    return _WIDE[part].stop - _WIDE[part].start


def _arms_of_ranks(observations: Tensor) -> Tensor:
    """[row, side, rank]: whether a rank is laid below the seven, and above it. The seven counts as both."""
    ranks, rules = torch.arange(13, device=observations.device), observations[:, _WIDE["house_rules"]]
    is_below = ((ranks < SEVEN) + (ranks == ACE) * rules[:, 1:2]) * (1 - rules[:, 2:3])
    return torch.stack([is_below + (ranks == SEVEN) * (1 - rules[:, 2:3]), 1 - is_below], dim=1)
