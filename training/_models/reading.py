"""The `reading` network in torch."""

from itertools import accumulate

import torch
from torch import Tensor, nn

from sevens_env._agents.networks import clues
from sevens_env._agents.networks.bags import Bags, find_clues
from sevens_env._agents.networks.compiled_moves import CompiledMoves
from sevens_env._agents.networks.moves import MovesNetwork
from sevens_env._agents.networks.reading_layers import (
    BASE,
    BASE_SCALE,
    LOWEST_ODDS,
    ODDS_SCALE,
    dense_sizes,
    reading_shape,
)
from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._models.embedding import BagSums
from sevens_env.training._models.model import ABSENT, Judgement, StoredModel, Tensors


class ReadingModel(StoredModel):
    """The base is never trained, so it runs compiled, and stays out of torch."""

    def __init__(self, widths: tuple[int, ...], base: MovesNetwork, sharpness: float = 1.0) -> None:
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
        self.trust = nn.Parameter(torch.tensor([1 / (ODDS_SCALE * sharpness)]))
        self.own_threat = nn.Linear(widths[1], 1)  # completes the guess at the winner, in training alone
        with torch.no_grad():
            self.get_parameter("dense.logit.weight").zero_()  # so that it starts with the base's play

    def tensors(self) -> Tensors:
        return self._base_tensors | super().tensors()

    def load(self, tensors: Tensors) -> None:
        unused_in_play = {
            name: each for name, each in super().tensors().items() if name.startswith("own_threat")
        }
        super().load(
            unused_in_play | {name: each for name, each in tensors.items() if not name.startswith(BASE)}
        )

    def forward(self, observations: Array, masks: Bytes) -> Judgement:
        """Each step is a line of `ReadingNetwork.action_logits`, on flat lists of cells, seats and moves."""
        cards, base_logits, hidden = self._base.judge(observations, masks)
        found = find_clues(observations, cards, self.encoding.house)
        cell, seat, table, move, pair, link = (Bags(*map(self.tensor, bags)) for bags in found)
        count, dense = len(masks), self.dense

        def total(values: Tensor, owners: Tensor, size: int) -> Tensor:
            return values.new_zeros(size, values.shape[1]).index_add(0, owners, values)

        def each(values: Tensor, owners: Tensor) -> Tensor:
            return values.index_select(0, owners)

        def by_slot(values: Tensor, entries: Bags, width: int) -> Tensor:
            return values.new_full((count, width), ABSENT).index_put((entries.first, entries.second), values)

        summed = self.others(*self._joined(seat, table, move)).split(
            [len(seat.first), count, len(move.first)]
        )
        cells, seats = self.cells(cell.rows, cell.offsets).relu(), len(seat.first)
        of_seats = (summed[0] + dense["seat_cells"](total(cells, cell.first, seats))).relu()
        of_arms = dense["cell_arm"](total(cells, cell.second, ROW_ENDS * count))
        around = each(of_arms, cell.second) + each(dense["cell_seat"](of_seats), cell.first)
        cells = (cells + dense["cell_cell"](cells) + around).relu()
        of_seats = (of_seats + dense["seat_again"](total(cells, cell.first, seats))).relu()
        tables = (summed[1] + dense["table_seats"](total(of_seats, seat.first, count))).relu()
        rivals = (dense["rival_seat"](of_seats) + each(dense["rival_table"](tables), seat.first)).relu()
        winners = by_slot(dense["threat"](rivals)[:, 0], seat, MAX_PLAYERS)
        threats = winners.softmax(dim=1)[seat.first, seat.second, None]

        legal = found.moves.first, found.moves.second
        log_odds = by_slot(self.tensor(base_logits[legal]).float(), move, MAX_CHOICES).log_softmax(dim=1)
        log_odds = log_odds[move.first, move.second]
        odds = torch.stack([log_odds.clamp(min=LOWEST_ODDS) * ODDS_SCALE, log_odds.exp()], dim=1)
        at_moves = total(each(cells, link.second), link.first, len(pair.first))
        moves = summed[2] + dense["move_base"](
            self.tensor(hidden[legal][:, : self.shape.base_widths[-1]]) * BASE_SCALE
        )
        moves = moves + dense["move_odds"](odds) + each(dense["move_table"](tables), move.first)
        moves = moves + dense["move_arm"](total(at_moves, pair.first, len(moves)))
        pairs = (
            each(moves, pair.first)
            + dense["pair_cell"](at_moves)
            + each(dense["pair_rival"](rivals), pair.second)
        )
        pooled = total(pairs.relu() * each(threats, pair.second), pair.first, len(moves))
        verdicts = (dense["verdict_pairs"](pooled) + dense["verdict_move"](moves.relu())).relu()
        logits = dense["logit"](verdicts)[:, 0] + self.trust * odds[:, 0]
        return Judgement(
            by_slot(logits, move, MAX_CHOICES), torch.cat([self.own_threat(tables), winners[:, 1:]], dim=1)
        )

    @staticmethod
    def _joined(*kinds: Bags) -> tuple[Tensor, Tensor]:
        """One call, since each costs a whole gradient for the embedding."""
        starts = accumulate((len(bags.rows) for bags in kinds), initial=0)
        offsets = [bags.offsets + start for bags, start in zip(kinds, starts, strict=False)]
        return torch.cat([bags.rows for bags in kinds]), torch.cat(offsets)
