"""The agent that a stage starts from."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from sevens_env._agents.formats.agent_file import HEADER_KEY, MAX_AGENT_BYTES
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.learned import as_tables
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.migrations import temperature_in
from sevens_env._agents.formats.onnx_player import OnnxPlayer
from sevens_env._agents.formats.specs import file_of, parse_spec
from sevens_env._agents.networks.reading_layers import BASE
from sevens_env._agents.player import Player
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import read_bytes
from sevens_env._util.outputs import RUN_WEIGHTS, run_agent
from sevens_env._util.tensors import read_tensors
from sevens_env._util.values import real_number
from sevens_env.training._config import MOVES, OBSERVATIONS, OWN, READING, Config, Settings
from sevens_env.training._methods import METHODS
from sevens_env.training._models.model import Tensors
from sevens_env.training._rule_mix import RuleMix
from sevens_env.training._runs.state import LearnerState, named


class Start(NamedTuple):
    kind: str
    weights: Tensors
    temperature: float
    player: Player | None  # bare weights have none
    widths: tuple[int, ...] = ()


def start_of(spec: str) -> Start:
    """From one of our agents, or for a module from a run folder, its saved weights or an ONNX file."""
    path = Path(spec, RUN_WEIGHTS) if os.path.exists(Path(spec, RUN_WEIGHTS)) else file_of(parse_spec(spec))
    agent = run_agent(path.parent) if path and path.name == RUN_WEIGHTS else spec
    with blaming(f"cannot start from {spec}"):
        if path and path.suffix.lower() == ".safetensors":
            metadata, weights = read_tensors(read_bytes(path, MAX_AGENT_BYTES))
            if HEADER_KEY not in metadata:
                player = load_player(agent) if agent != spec and os.path.exists(agent) else None
                facts = getattr(player, "facts", {}) | temperature_in(metadata)
                return Start(OWN, weights, temperature_of(facts), player)
        if isinstance(cell := getattr(player := load_player(spec), "cell", player), OnnxPlayer):
            stored = onnx.load_model_from_string(cell.model).graph.initializer
            weights = {each.name.removeprefix("module."): onnx.numpy_helper.to_array(each) for each in stored}
            return Start(OWN, weights, temperature_of(cell.facts) * getattr(player, "temperature", 1), player)
        network, header = stored_network(player)
        return Start(network.shape.kind, network.tensors, header.temperature, player, network.shape.widths)


def temperature_of(facts: Settings) -> float:
    return real_number("its temperature, or logit_scale,", facts.get("temperature", 1.0), 1e-12)


def carried_by(spec: str) -> Settings:
    """The settings that a run takes from its start, unless it has its own."""
    start, carried = start_of(spec), dict[str, object]()
    if start.kind in OBSERVATIONS:
        carried |= {"network": start.kind, "widths": start.widths}
    if start.player:
        carried |= {
            "observation": getattr(start.player, "cell", start.player).encoding.name,
            "deterministic": start.player.deterministic,
        }
    if start.player and start.player.learned:
        carried["tables"] = list(map(RuleMix.parse, as_tables(start.player.learned)))
    return carried


def first_state(config: Config) -> LearnerState:
    """A network gets its temperature when it is made, and keeps it, so a run begins with its start's play."""
    temperature = config.temperature if "temperature" in METHODS[config.method].reads else 1.0
    if not config.start_from:
        return LearnerState(temperature=temperature)
    start = start_of(config.start_from)
    if start.kind == config.kind:
        return LearnerState(tensors=named("network", start.weights), temperature=start.temperature)
    if (start.kind, config.kind) != (MOVES, READING):
        held = "a torch module or an ONNX model" if start.kind == OWN else f"a {start.kind} network"
        raise SevensError(
            f"cannot start from {config.start_from}: it holds {held}, and this run trains {config.network}. "
            "To learn from another kind of network, make it the teacher of the method distillation"
        )
    # A base never trains, so it holds the logits that it plays with.
    last = f"layers.{len(start.widths) - 1}."
    base = {
        BASE + name: values / np.float32(start.temperature if name.startswith(last) else 1)
        for name, values in start.weights.items()
    }
    return LearnerState(tensors=named("network", base), temperature=temperature)
