"""A table of moves as one .safetensors file: what `solve` and `exploitability` find."""

from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError
from sevens_env._base.schema import Document
from sevens_env._base.tensors import Stored
from sevens_env._core.legality import MAX_CHOICES
from sevens_env._core.rules import Rules
from sevens_env._observations.encodings import WIDE_HISTORY

if TYPE_CHECKING:
    from sevens_env._agents.tabular import TabularPlayer

SOLUTION_KEY = "sevens_env_solution"


class _Header(Document):
    format_version: int = 1
    observation_version: int
    rules: dict[str, Any]
    origin: dict[str, Any]


def solution_bytes(player: "TabularPlayer") -> bytes:
    header = _Header(
        observation_version=player.encoding.version, rules=vars(player.rules), origin=player.origin
    )
    return safetensors.numpy.save(
        {"keys": player.keys, "probabilities": player.weights}, {SOLUTION_KEY: header.model_dump_json()}
    )


def solution_in(stored: Stored) -> tuple[Rules, Array, Array, dict[str, Any]]:
    header = _Header.parse_json(stored.metadata[SOLUTION_KEY])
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
    return Rules(**header.rules), keys, weights, header.origin
