"""From a config to its network, and to the weights that it starts from."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch

from sevens_env._base.errors import SevensError, blaming
from sevens_env._base.files import read_bytes
from sevens_env._base.outputs import RUN_WEIGHTS
from sevens_env._base.tensors import read_tensors
from sevens_env._formats.agent_file import MAX_AGENT_BYTES, checked_network
from sevens_env._formats.exporting import stored_network
from sevens_env._formats.onnx_file import read_model
from sevens_env._formats.specs import file_of, imported, parse_spec
from sevens_env._networks.moves import MovesNetwork, moves_shape
from sevens_env._networks.reading_layers import BASE
from sevens_env._observations.encodings import ENCODINGS
from sevens_env.training._config import MOVES, RANKING, READING, Config, sharpness_in
from sevens_env.training._models.model import Model, Tensors
from sevens_env.training._models.moves import MovesModel
from sevens_env.training._models.own import OwnModel, made_network
from sevens_env.training._models.reading import ReadingModel

Maker = Callable[..., Any] | None


def starting_point(config: Config) -> tuple[Config, Tensors]:
    """The weights of `start_from`, if any. One of our own networks brings its widths too."""
    if not config.start_from:
        return config, {}
    if config.network not in (MOVES, READING):
        return config, _own_weights(config.start_from)
    network, header = stored_network(config.start_from)
    if (config.network, network.shape.kind) == (READING, MOVES):
        return config, {BASE + name: values for name, values in network.tensors.items()}
    if network.shape.kind != config.network:
        raise SevensError(
            f"cannot start from {config.start_from}: it holds a network of the kind {network.shape.kind}, "
            f"and this run trains {config.network}"
        )
    if config.method == RANKING:
        network = network.sharpened(1 / sharpness_in(header.origin))
    return config.model_copy(update={"widths": network.shape.widths}), network.tensors


def make_model(config: Config, tensors: Tensors, maker: Maker, device: torch.device) -> Model:
    """With new weights from torch's generator, where `tensors` has none."""
    model: Model
    if config.network == MOVES:
        model = MovesModel(config.widths)
    elif config.network == READING:
        model = ReadingModel(config.widths, _base_in(tensors))
        tensors = tensors if "trust" in tensors else {}
    else:
        model = OwnModel(
            own_network(config, maker), config.network, ENCODINGS[config.observation], config.demands
        )
    if unshown := config.demands.unshown_in(model.encoding):
        raise SevensError(
            f"the network {config.network} cannot play under {unshown}, which its observation cannot show. "
            "The config house has one that plays every rule set"
        )
    model.to(device)
    if tensors:
        model.load(tensors)
    if isinstance(model, OwnModel):
        model.check()
    return model


def own_network(config: Config, maker: Maker) -> torch.nn.Module:
    return made_network(
        maker or imported(config.network, "the network"), config.network_options, config.network
    )


def _own_weights(spec: str) -> Tensors:
    """From a run folder, a module's saved weights, or an ONNX file that has kept them all."""
    path = Path(spec, RUN_WEIGHTS) if os.path.isdir(spec) else file_of(parse_spec(spec)) or Path(spec)
    with blaming(f"cannot start from {path}"):
        if path.suffix.lower() != ".onnx":
            return read_tensors(read_bytes(path, MAX_AGENT_BYTES)).tensors
        stored = onnx.load_model_from_string(read_model(path)[0]).graph.initializer
        return {each.name.removeprefix("module."): onnx.numpy_helper.to_array(each) for each in stored}


def _base_in(tensors: Tensors) -> MovesNetwork:
    base = {name.removeprefix(BASE): values for name, values in tensors.items() if name.startswith(BASE)}
    weights = [base.get(f"layers.{index}.weight") for index in range(len(base) // 2)]
    network = checked_network(
        moves_shape(tuple(each.shape[-1] for each in weights if each is not None)), base
    )
    assert isinstance(network, MovesNetwork)
    return network
