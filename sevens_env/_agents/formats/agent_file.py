"""The exported agent: one .safetensors file, with a JSON header that says what it holds."""

import hashlib
import json
import os
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import numpy as np
import safetensors
from pydantic import Field

from sevens_env._agents.formats.learned import only_rules_in
from sevens_env._agents.formats.migrations import with_current_rows
from sevens_env._agents.formats.solution_file import MAX_SOLUTION_BYTES, SOLUTION_KEY, solution_in
from sevens_env._agents.networks.kinds import kind_of, network_of
from sevens_env._agents.networks.network import MAX_WEIGHT, Network, Shape, Shapes, has_sound_weights
from sevens_env._agents.player import Player
from sevens_env._agents.policies import NetworkPlayer
from sevens_env._game.observations.encodings import ENCODINGS, Encoding
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import PathLike, read_bytes
from sevens_env._util.schema import Document
from sevens_env._util.tensors import read_tensors, tensor_bytes

AGENT_VERSION = 4  # of .safetensors and .onnx files alike
MAX_AGENT_BYTES = 256 * 2**20
HEADER_KEY = "sevens_env"


class Header(Document):
    format_version: int = AGENT_VERSION
    observation_version: int
    network: Shape
    rules: list[dict[str, Any]]
    origin: dict[str, Any]
    deterministic: bool = False
    temperature: Annotated[float, Field(ge=1e-12, le=1e12)] = 1.0

    def as_stored(self) -> dict[str, Any]:
        network = self.network.model_dump(mode="json", exclude_defaults=True)
        return self.model_dump(mode="json") | {"network": network}


class StoredPlayer(NetworkPlayer):
    def __init__(self, network: Network, name: str, header: Header, sha256: str) -> None:
        super().__init__(network, name, header.deterministic, header.temperature)
        self.header, self.sha256, self.learned = header, sha256, only_rules_in(header.rules)
        self.origin = header.origin


class AgentMetadata(NamedTuple):
    """What an agent's file says beside its network."""

    rules: list[dict[str, Any]]  # the tables that it was trained at
    origin: dict[str, Any]
    deterministic: bool = False
    temperature: float = 1.0  # divides the network's logits


def header_for(network: Network, metadata: AgentMetadata) -> Header:
    stored = {"observation_version": network.encoding.version, "network": network.shape}
    return Header.parse(stored | metadata._asdict())


def agent_bytes(network: Network, header: Header) -> bytes:
    text = json.dumps(header.as_stored(), separators=(",", ":"), ensure_ascii=False)
    return tensor_bytes(network.tensors, {HEADER_KEY: text})


def sha256_of(*contents: bytes) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content)
    return digest.hexdigest()


def check_observation_version(found: object, encoding: Encoding) -> None:
    if str(found) != str(encoding.version):
        raise SevensError(
            f"was made for observation version {found}, but this release has version {encoding.version} "
            f"of {encoding.name!r}; upgrade sevens-env"
        )


def _is_solution(path: PathLike) -> bool:
    """Told from the header alone, since a solution may be far larger than any other agent."""
    with suppress(OSError, ValueError, safetensors.SafetensorError):
        if os.path.getsize(path) > MAX_AGENT_BYTES:
            with safetensors.safe_open(path, "numpy") as file:
                return SOLUTION_KEY in (file.metadata() or {})
    return False


def read_agent(path: PathLike) -> Player:
    with blaming(path):
        content = read_bytes(path, MAX_SOLUTION_BYTES if _is_solution(path) else MAX_AGENT_BYTES)
        metadata, tensors = stored = read_tensors(content)
        if SOLUTION_KEY in metadata:
            solution = solution_in(stored, str(path))
            solution.sha256 = sha256_of(content)
            return solution
        if HEADER_KEY not in metadata:
            raise SevensError(
                "is not an exported agent: it has no sevens_env header; make one with sevens export"
            )
        header = Header.parse_json(metadata[HEADER_KEY])
        check_observation_version(header.observation_version, ENCODINGS[header.network.observation])
        network = checked_network(header.network, with_current_rows(tensors))
        return StoredPlayer(network, str(path), header, sha256_of(content))


def checked_network(shape: Shape, tensors: dict[str, Array]) -> Network:
    _check_tensors(tensors, kind_of(shape).tensor_shapes(shape))
    network = network_of(shape, tensors)
    network.check_weights()
    return network


def _check_tensors(tensors: dict[str, Array], shapes: Shapes) -> None:
    if missing := sorted(shapes.keys() - tensors.keys()):
        raise SevensError(f"lacks the weights {', '.join(missing)}")
    if extra := sorted(tensors.keys() - shapes.keys()):
        raise SevensError(f"has weights that its network does not use: {extra[0]!r}")
    for name, shape in shapes.items():
        found = tensors[name]
        if found.shape != shape or found.dtype != np.float32:
            raise SevensError(
                f"{name} is {found.dtype.kind.upper()}{8 * found.itemsize} of shape {found.shape}, "
                f"but the network and the observation's size need F32 of shape {shape}"
            )
        if not has_sound_weights(found):
            raise SevensError(f"{name} has weights that are non-finite, or beyond {MAX_WEIGHT:g}")
