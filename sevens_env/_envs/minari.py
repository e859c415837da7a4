"""`collect`'s rows as a Minari dataset."""

from collections.abc import Iterator, Mapping
from typing import Any

import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from sevens_env._game.cards import ACTIONS
from sevens_env._game.observations.encodings import BY_SIZE
from sevens_env._util.arrays import Array


def write_dataset(data: Mapping[str, Array], dataset_id: str, details: dict[str, Any]) -> Any:
    encoding = BY_SIZE[data["observations"].shape[1]]
    return minari.create_dataset_from_buffers(
        dataset_id,
        list(_episodes(data)),
        observation_space=spaces.Box(*encoding.bounds, dtype=encoding.dtype),
        action_space=spaces.Discrete(ACTIONS),
        **details,
    )


def _episodes(data: Mapping[str, Array]) -> Iterator[Any]:
    order = np.lexsort((data["seats"], data["games"]))
    is_new = (np.diff(data["games"][order]) != 0) | (np.diff(data["seats"][order]) != 0)
    for number, rows in enumerate(np.split(order, np.flatnonzero(is_new) + 1)):
        with_last_again = np.append(rows, rows[-1])
        yield EpisodeBuffer(
            id=number,
            observations=data["observations"][with_last_again],
            actions=data["actions"][rows],
            rewards=(-np.diff(data["returns"][rows], append=0)).tolist(),
            terminations=(rows == rows[-1]).tolist(),
            truncations=[False] * len(rows),
            infos={
                "action_mask": data["masks"][with_last_again],
                "holders": data["holders"][with_last_again],
            },
        )
