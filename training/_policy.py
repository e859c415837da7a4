"""The `moves` network in torch, as a MaskablePPO policy."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from sevens_env._base.arrays import Array
from sevens_env._core.cards import PASS
from sevens_env._core.legality import MAX_CHOICES
from sevens_env._networks.compiled_moves import Features
from sevens_env._networks.kinds import network_of
from sevens_env._networks.moves import moves_shape
from sevens_env._networks.network import Network
from sevens_env._networks.probes import probes

_ABSENT = -1e9  # the logit of an empty slot; finite, so that its entropy is zero and not NaN


class Positions(NamedTuple):
    """Features without their padding, as torch's embedding bags take them."""

    rows: Tensor  # a bag for each position, then one for each legal move
    offsets: Tensor
    owners: Tensor  # [move]: its position
    slots: Tensor  # [move]
    weights: Tensor  # [position]: how many decisions it stands for

    @classmethod
    def of(cls, found: Features, weights: Array, device: torch.device) -> "Positions":
        owners, slots = np.nonzero(found.cards != PASS)
        bags = (found.of_position, found.of_moves[owners, slots])
        sizes = np.concatenate([np.count_nonzero(bag, axis=1) for bag in bags])
        rows = np.concatenate([bag[bag != 0] for bag in bags]).astype(np.int64)
        arrays = (rows, sizes.cumsum() - sizes, owners, slots, weights.astype(np.float32))
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))


class MovesNetwork(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.widths = widths
        self.embedding = nn.EmbeddingBag(probes().embedding_rows, widths[0], mode="sum")
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((*widths, 1)))
        with torch.no_grad():
            # Small, so that a rare feature that training has hardly met adds little noise.
            self.embedding.weight.normal_(std=0.03)[0] = 0

    def forward(self, positions: Positions) -> Tensor:
        """Log-probabilities, [position, slot]."""
        count = len(positions.weights)
        of_position, of_move = self.embedding(positions.rows, positions.offsets).split(
            [count, len(positions.owners)]
        )
        values = of_position.index_select(0, positions.owners) + of_move
        for layer in self.layers:
            values = layer(values.relu())
        logits = values.new_full((count, MAX_CHOICES), _ABSENT)
        return logits.index_put((positions.owners, positions.slots), values[:, 0]).log_softmax(dim=1)

    def to_numpy(self) -> Network:
        tensors = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return network_of(moves_shape(self.widths), tensors)

    def load(self, tensors: dict[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})


class MovesPolicy(MaskableActorCriticPolicy):
    """An actor alone: advantages come from playouts, so there is no critic to train."""

    def __init__(self, *arguments: Any, widths: tuple[int, ...]) -> None:
        self._widths = widths
        super().__init__(*arguments)

    def _build(self, lr_schedule: Any) -> None:
        self.network = MovesNetwork(self._widths)
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr_schedule(1), fused=True)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`actions` holds two slots for each position."""
        log_probabilities = self.network(obs)
        entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=1)
        chosen = log_probabilities.gather(1, actions.view(-1, 2)).flatten()
        return torch.zeros_like(chosen), chosen, entropy * obs.weights
