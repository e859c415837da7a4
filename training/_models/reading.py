"""The `reading` network in torch."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sevens_env._agents.networks import clues
from sevens_env._agents.networks.bags import Bags, Clues, find_clues
from sevens_env._agents.networks.compiled_moves import CompiledMoves
from sevens_env._agents.networks.moves import MovesNetwork
from sevens_env._agents.networks.reading_layers import (
    BASE,
    ODDS_SCALE,
    Backend,
    Inputs,
    Links,
    apply_layers,
    dense_sizes,
    reading_shape,
)
from sevens_env._game.arms import LINES, ROW_ENDS
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.observations.layout import ACE_RULE, BUILD
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._models.embedding import BagSums
from sevens_env.training._models.model import ABSENT, ModelOutput, StoredModel, Tensors

_GUESSED, _NO_RIVAL = 6, -30.0


class _FlatGroups(NamedTuple):
    """Of a flat list of entries. `places` are those within their groups, of which there are `width`."""

    owners: Tensor
    size: int
    places: Tensor | None = None
    width: int = 0

    def total(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.size, values.shape[1]).index_add(0, self.owners, values)

    def each(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.owners)

    def log_softmax(self, values: Tensor) -> Tensor:
        return self.padded(values).log_softmax(dim=1)[self.owners, self.places, None]

    def padded(self, values: Tensor) -> Tensor:
        assert self.places is not None
        blank = values.new_full((self.size, self.width), ABSENT)
        return blank.index_put((self.owners, self.places), values[:, 0])


class ReadingModel(StoredModel):
    """The base is never trained, so it runs compiled, and stays out of torch."""

    def __init__(self, widths: tuple[int, ...], base: MovesNetwork, temperature: float = 1.0) -> None:
        super().__init__()
        self.shape = reading_shape(widths, base.shape.widths, base.shape.house_rules)
        self._base = CompiledMoves(base)
        self._base_tensors = {BASE + name: each for name, each in base.tensors.items()}
        cell_rows, other_rows = clues.embedding_sizes(self.shape.house_rules)
        self.cells = BagSums(cell_rows, widths[0])
        self.others = BagSums(other_rows, widths[1])
        self.dense = nn.ModuleDict(
            {name: nn.Linear(*size[::-1]) for name, size in dense_sizes(self.shape).items()}
        )
        self.trust = nn.Parameter(torch.tensor([temperature / ODDS_SCALE]))
        self.own_threat = nn.Linear(widths[1], 1)  # completes the guess at the winner, in training alone
        self.guess = nn.Linear(widths[0], _GUESSED)
        with torch.no_grad():
            self.get_parameter("dense.logit.weight").zero_()  # so that it starts with the base's play

    def tensors(self) -> Tensors:
        return self._base_tensors | super().tensors()

    def load(self, tensors: Tensors) -> None:
        unused_in_play = {
            name: each for name, each in super().tensors().items() if name.startswith(("own_threat", "guess"))
        }
        super().load(
            unused_in_play | {name: each for name, each in tensors.items() if not name.startswith(BASE)}
        )

    def outputs(self, observations: Array, masks: Bytes, starts: Array | None) -> ModelOutput:
        """On flat lists of cells, seats and moves, with no padding."""
        cards, base_logits, hidden = self._base.judge(observations, masks)
        found = find_clues(observations, cards, self.encoding.house)
        cell, seat, table, move, pair, link = (Bags(*map(self.tensor, bags)) for bags in found)
        count, seats, moves = len(masks), len(seat.first), len(move.first)
        legal = found.moves.first, found.moves.second
        summed = self.others(*self._joined(seat, table, move)).split([seats, count, moves])
        base = hidden[legal][:, : self.shape.base_widths[-1]], base_logits[legal][:, None]
        given = Inputs(
            self.cells(cell.rows, cell.offsets), *summed, *(self.tensor(each).float() for each in base)
        )
        by_seat = _FlatGroups(seat.first, count, seat.second, MAX_PLAYERS)
        by_slot = _FlatGroups(move.first, count, move.second, MAX_CHOICES)
        links = Links(
            _FlatGroups(cell.first, seats),
            _FlatGroups(cell.second, ROW_ENDS * count),
            by_seat,
            by_slot,
            _FlatGroups(pair.first, moves),
            _FlatGroups(pair.second, seats),
            lambda cells: _FlatGroups(link.first, len(pair.first)).total(cells.index_select(0, link.second)),
        )
        backend = Backend(
            lambda name, values: self.dense[name](values),
            torch.relu,
            torch.exp,
            torch.clamp_min,
            lambda *parts: torch.cat(parts, dim=1),
        )
        logits, threats, tables, cells = apply_layers(given, links, self.trust, backend)
        winners = torch.cat([self.own_threat(tables), by_seat.padded(threats)[:, 1:]], dim=1)
        holders = self._holders(observations, found, self.guess(cells))
        return ModelOutput(by_slot.padded(logits), {"winners": winners, "holders": holders})

    def _holders(self, observations: Array, found: Clues, guesses: Tensor) -> Tensor:
        """[position, card, seat], from each cell's logits for the unseen cards of its arm, nearest first."""
        parts, (rows, arms) = self.encoding.parts, np.divmod(found.cells.second, ROW_ENDS)
        is_unseen = np.pad(
            observations[:, parts["hand"]] + observations[:, parts["layout"]] == 0, ((0, 0), (0, 1))
        )
        lines = LINES[observations[rows, ACE_RULE] + 2 * observations[rows, BUILD], arms]
        is_guessed = is_unseen[rows[:, np.newaxis], lines]
        cells, steps = np.nonzero(is_guessed)
        depths = (is_guessed.cumsum(axis=1)[cells, steps] - 1).clip(max=_GUESSED - 1)
        places = (rows[cells] * DECK_SIZE + lines[cells, steps]) * MAX_PLAYERS + found.seats.second[
            found.cells.first[cells]
        ]
        blank = np.full((len(observations), DECK_SIZE, MAX_PLAYERS), _NO_RIVAL, np.float32)
        blank[found.seats.first, :, found.seats.second] = 0
        picked = guesses.flatten().index_select(0, self.tensor(cells * _GUESSED + depths))
        return self.tensor(blank).flatten().index_add(0, self.tensor(places), picked).view(blank.shape)

    @staticmethod
    def _joined(*kinds: Bags) -> tuple[Tensor, Tensor]:
        """One call, since each costs a whole gradient for the embedding."""
        starts = accumulate((len(bags.rows) for bags in kinds), initial=0)
        offsets = [bags.offsets + start for bags, start in zip(kinds, starts, strict=False)]
        return torch.cat([bags.rows for bags in kinds]), torch.cat(offsets)
