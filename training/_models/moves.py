"""The `moves` network in torch."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from sevens_env._agents.networks.compiled_moves import features
from sevens_env._agents.networks.moves import embedding_size, moves_shape
from sevens_env._agents.networks.slots import EMPTY
from sevens_env._game.legality import MAX_CHOICES
from sevens_env._util.arrays import Array, Bytes
from sevens_env.training._models.embedding import BagSums
from sevens_env.training._models.model import ABSENT, ModelOutput, StoredModel


class MovesModel(StoredModel):
    def __init__(self, widths: tuple[int, ...], house_rules: bool) -> None:
        super().__init__()
        self.shape = moves_shape(widths, house_rules)
        self.embedding = BagSums(embedding_size(house_rules), widths[0])
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((*widths, 1)))
        with torch.no_grad():
            self.embedding.weight[0] = 0  # padding

    def outputs(self, observations: Array, masks: Bytes, starts: Array | None) -> ModelOutput:
        found = features(observations, masks, self.encoding.house)
        legal = np.nonzero(found.cards != EMPTY)
        bags = (found.of_position, found.of_moves[legal])
        sizes = np.concatenate([np.count_nonzero(bag, axis=1) for bag in bags])
        rows = np.concatenate([bag[bag != 0] for bag in bags]).astype(np.int64)
        owners, slots = map(self.tensor, legal)
        summed = self.embedding(self.tensor(rows), self.tensor(sizes.cumsum() - sizes))
        of_position, of_move = summed.split([len(masks), len(owners)])
        values = of_position.index_select(0, owners) + of_move
        for layer in self.layers:
            values = layer(values.relu())
        blank = values.new_full((len(masks), MAX_CHOICES), ABSENT)
        return ModelOutput(blank.index_put((owners, slots), values[:, 0]), {})
