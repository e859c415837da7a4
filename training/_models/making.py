"""From a config to its network."""

from typing import Any

import numpy as np
import torch

from sevens_env._agents.formats.agent_file import checked_network
from sevens_env._agents.networks.moves import MovesNetwork, embedding_size, moves_shape
from sevens_env._agents.networks.reading_layers import BASE
from sevens_env._game.observations.encodings import ENCODINGS
from sevens_env._util.arrays import Array
from sevens_env.training._config import MOVES, OWN, READING, Config
from sevens_env.training._models.model import Model, StoredModel, Tensors
from sevens_env.training._models.moves import MovesModel
from sevens_env.training._models.own import OwnModel
from sevens_env.training._models.reading import ReadingModel

_EMBEDDINGS = {"embedding.weight", "cells.weight", "others.weight"}


def make_model(
    config: Config, tensors: Tensors, temperature: float, supplied: dict[str, Any], device: torch.device
) -> Model:
    """With new weights from torch's generator, where `tensors` has none."""
    model = OwnModel(config, supplied) if config.kind == OWN else _stored_model(config, tensors, temperature)
    model.temperature = temperature
    if config.kind == OWN and tensors:
        model.load(tensors)
    return model.to(device)


def _stored_model(config: Config, tensors: Tensors, temperature: float) -> StoredModel:
    """It has rows for house rules if its tables need them, or if it comes with them."""
    encoding = ENCODINGS[config.observation]
    known = tensors.get(BASE * (config.network == READING) + "embedding.weight", ())
    house_rules = bool(config.requirements.unshown_in(encoding)) or len(known) > embedding_size(False)
    model: StoredModel
    if config.network == MOVES:
        model = MovesModel(config.widths, house_rules)
    else:
        model = ReadingModel(config.widths, _base_in(tensors, house_rules), temperature)
    model.encoding = encoding.in_width(house_rules and config.requirements.is_wide)
    if not all(name.startswith(BASE) for name in tensors):
        fresh = model.tensors()
        grown = {
            name: _grown(tensors[name], fresh[name]) for name in _EMBEDDINGS & tensors.keys() & fresh.keys()
        }
        model.load(tensors | grown)
    return model


def _grown(known: Array, fresh: Array) -> Array:
    """An embedding that was trained without house rules takes new rows for them."""
    return np.concatenate([known, fresh[len(known) :]]) if known.shape[1:] == fresh.shape[1:] else known


def _base_in(tensors: Tensors, house_rules: bool) -> MovesNetwork:
    base = {name.removeprefix(BASE): values for name, values in tensors.items() if name.startswith(BASE)}
    weights = [base.get(f"layers.{index}.weight") for index in range(len(base) // 2)]
    shape = moves_shape(tuple(each.shape[-1] for each in weights if each is not None), house_rules)
    if (known := base.get("embedding.weight")) is not None:
        base["embedding.weight"] = _grown(
            known, np.zeros((embedding_size(house_rules), known.shape[-1]), np.float32)
        )
    network = checked_network(shape, base)
    assert isinstance(network, MovesNetwork)
    return network
