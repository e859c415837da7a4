"""A table of moves as one .safetensors file: what `solve` and `exploitability` find."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sevens_env._game.legality import MAX_CHOICES
from sevens_env._game.observations.encodings import WIDE_HISTORY
from sevens_env._game.rules import Rules
from sevens_env._util.errors import SevensError
from sevens_env._util.schema import Document
from sevens_env._util.tensors import TensorFile, tensor_bytes

if TYPE_CHECKING:
    from sevens_env._agents.tabular import TabularPlayer

SOLUTION_KEY = "sevens_env_solution"
MAX_SOLUTION_BYTES = 2**31  # a view takes 44 bytes, and at most half of 50 million histories are choices


class _SolutionHeader(Document):
    format_version: int = 2
    observation_version: int
    rules: dict[str, Any]
    origin: dict[str, Any]
    deterministic: bool = False


def solution_bytes(player: "TabularPlayer") -> bytes:
    header = _SolutionHeader(
        observation_version=player.encoding.version,
        rules=vars(player.rules),
        origin=player.origin,
        deterministic=player.deterministic,
    )
    return tensor_bytes(
        {"keys": player.keys, "probabilities": player.weights}, {SOLUTION_KEY: header.model_dump_json()}
    )


def solution_in(stored: TensorFile, name: str) -> "TabularPlayer":
    from sevens_env._agents.tabular import TabularPlayer  # which loads numba

    header = _SolutionHeader.parse_json(stored.metadata[SOLUTION_KEY])
    if header.observation_version != WIDE_HISTORY.version:
        raise SevensError(
            f"was made for observation version {header.observation_version}; upgrade sevens-env"
        )
    keys, weights = (stored.tensors.get(part, np.empty((0, 0, 0))) for part in ("keys", "probabilities"))
    is_typed = keys.dtype == np.int64 and weights.dtype == np.float32
    if not (
        is_typed
        and weights.shape == (*keys.shape, MAX_CHOICES) == (keys.size, MAX_CHOICES)
        and (np.diff(keys) > 0).all()
        and (weights >= 0).all()
        and np.allclose(weights.sum(axis=1), 1, atol=1e-4)
    ):
        raise SevensError(
            "is damaged: it needs sorted keys, and for each a row of probabilities that add up to 1"
        )
    player = TabularPlayer(name, Rules(**header.rules), keys, weights, header.origin)
    player.deterministic = header.deterministic
    return player
