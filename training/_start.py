"""The agent that a run starts from, its weights, and their scale."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import onnx

from sevens_env._agents.formats.agent_file import MAX_AGENT_BYTES
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.onnx_file import read_model
from sevens_env._agents.formats.specs import file_of, parse_spec
from sevens_env._agents.networks.reading_layers import BASE
from sevens_env._agents.player import Player
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import read_bytes
from sevens_env._util.outputs import RUN_WEIGHTS, run_agent
from sevens_env._util.tensors import read_tensors
from sevens_env._util.values import real_number
from sevens_env.training._config import MOVES, READING, Config
from sevens_env.training._models.model import Tensors

LOGIT_SCALE = "logit_scale"


class Start(NamedTuple):
    weights: Tensors
    scale: float = 1.0  # for a module's logits, so that the run's first agent plays as the start did


def starting_point(config: Config) -> tuple[Config, Start]:
    """One of our own networks brings its widths too."""
    if not config.start_from:
        return config, Start({})
    if config.network not in (MOVES, READING):
        weights, played_at = _own_weights(config.start_from)
        return config, Start(weights, played_at / config.sharpness)
    network = stored_network(config.start_from)[0]
    if (config.network, network.shape.kind) == (READING, MOVES):
        return config, Start({BASE + name: values for name, values in network.tensors.items()})
    if network.shape.kind == READING and config.first_stage_steps < config.steps:  # it skips the first stage
        weights = network.sharpened(1 / config.second_stage().sharpness).tensors
        return config.model_copy(update={"widths": network.shape.base_widths}), Start(weights)
    if network.shape.kind != config.network:
        raise SevensError(
            f"cannot start from {config.start_from}: it holds a network of the kind {network.shape.kind}, "
            f"and this run trains {config.network}"
        )
    weights = network.sharpened(1 / config.sharpness).tensors
    return config.model_copy(update={"widths": network.shape.widths}), Start(weights)


def starting_agent(config: Config) -> Player | None:
    """None if there is no start, or if it is bare weights."""
    if not config.start_from:
        return None
    if config.network in (MOVES, READING):
        return load_player(config.start_from)
    path = _own_files(config.start_from)[1]
    return load_player(path) if path else None


def logit_scale_in(origin: dict[str, Any]) -> float:
    """What a module's logits were multiplied by when it was saved."""
    return real_number("its logit_scale", origin.get(LOGIT_SCALE, 1.0), 1e-12)


def _own_files(spec: str) -> tuple[Path, Path | None]:
    """Those of the weights and of the agent, from a run folder, a module's saved weights or an ONNX file."""
    path = Path(spec, RUN_WEIGHTS) if os.path.isdir(spec) else file_of(parse_spec(spec)) or Path(spec)
    agent = run_agent(path.parent) if path.name == RUN_WEIGHTS else path
    return path, agent if agent.suffix.lower() == ".onnx" and agent.exists() else None


def _own_weights(spec: str) -> tuple[Tensors, float]:
    path, agent = _own_files(spec)
    with blaming(f"cannot start from {path}"):
        origin = load_player(agent).origin if agent else {}
        if path.suffix.lower() == ".onnx":
            stored = onnx.load_model_from_string(read_model(path)[0]).graph.initializer
            weights = {each.name.removeprefix("module."): onnx.numpy_helper.to_array(each) for each in stored}
        else:
            metadata, weights = read_tensors(read_bytes(path, MAX_AGENT_BYTES))
            origin = {LOGIT_SCALE: json.loads(metadata[LOGIT_SCALE])} if LOGIT_SCALE in metadata else origin
        return weights, logit_scale_in(origin)
