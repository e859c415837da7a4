"""The exported agent: one .safetensors file, with a JSON header that says what it holds."""

import hashlib
from typing import Annotated, Any

import safetensors
import safetensors.numpy
from pydantic import Field

from sevens_env._base.errors import SevensError, blaming
from sevens_env._base.files import PathLike, read_bytes, write_file
from sevens_env._base.schema import Document, choice, whole
from sevens_env._core.observation import OBSERVATION_VERSION
from sevens_env._networks.network import (
    ACTIVATIONS,
    KINDS,
    MAX_LAYERS,
    MAX_WEIGHT,
    MAX_WIDTH,
    Network,
    has_sound_weights,
    tensor_shapes,
)

MAX_AGENT_BYTES = 256 * 2**20
_HEADER_KEY = "sevens_env"

Widths = Annotated[tuple[Annotated[int, whole(1, MAX_WIDTH)], ...], Field(max_length=MAX_LAYERS)]


class Shape(Document):
    kind: Annotated[str, choice(*KINDS)]
    widths: Widths
    activation: Annotated[str, choice(*ACTIVATIONS)]


class Header(Document):
    format_version: int = 1
    observation_version: int
    network: Shape
    rules: list[dict[str, Any]]
    origin: dict[str, Any]


def header_for(network: Network, rules: list[dict[str, Any]], origin: dict[str, Any]) -> Header:
    shape = {"kind": network.kind, "widths": network.widths, "activation": network.activation}
    return Header.parse(
        {"observation_version": OBSERVATION_VERSION, "network": shape, "rules": rules, "origin": origin}
    )


def write_agent(path: PathLike, network: Network, header: Header) -> None:
    write_file(path, safetensors.numpy.save(network.tensors, {_HEADER_KEY: header.model_dump_json()}))


def file_sha256(path: PathLike) -> str:
    with blaming(path):
        return hashlib.sha256(read_bytes(path, MAX_AGENT_BYTES)).hexdigest()


def read_agent(path: PathLike) -> tuple[Network, Header]:
    with blaming(path):
        read_bytes(path, MAX_AGENT_BYTES)  # refuses a missing or oversized file
        try:
            with safetensors.safe_open(path, framework="numpy") as file:
                header = _read_header(file)
                shape = header.network
                tensors = _read_tensors(file, tensor_shapes(shape.kind, shape.widths))
        except safetensors.SafetensorError as error:
            raise SevensError(f"is cut off, or is not a safetensors file ({error})") from None
        if shape.kind == "moves" and tensors["embedding.weight"][0].any():
            raise SevensError("the embedding's first row is padding, and must be zero")
    return Network(shape.kind, shape.widths, shape.activation, tensors), header


def _read_header(file: Any) -> Header:
    text = (file.metadata() or {}).get(_HEADER_KEY)
    if text is None:
        raise SevensError(
            "is not an exported agent: it has no sevens_env header; make one with sevens export"
        )
    header = Header.parse_json(text)
    if header.observation_version != OBSERVATION_VERSION:
        raise SevensError(
            f"was made for observation version {header.observation_version}, "
            f"but this release has version {OBSERVATION_VERSION}; upgrade sevens-env"
        )
    if header.network.kind == "moves" and (not header.network.widths or header.network.activation != "relu"):
        raise SevensError("a moves network needs at least one width, and the activation relu")
    return header


def _read_tensors(file: Any, shapes: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    stored = set(file.keys())
    if missing := sorted(shapes.keys() - stored):
        raise SevensError(f"lacks the weights {', '.join(missing)}")
    if extra := sorted(stored - shapes.keys()):
        raise SevensError(f"has weights that its network does not use: {extra[0]!r}")
    for name, shape in shapes.items():
        found = file.get_slice(name)
        if (tuple(found.get_shape()), found.get_dtype()) != (shape, "F32"):
            raise SevensError(
                f"{name} is {found.get_dtype()} of shape {tuple(found.get_shape())}, "
                f"but the network and the observation's size need F32 of shape {shape}"
            )
    tensors = {name: file.get_tensor(name) for name in shapes}
    for name, values in tensors.items():
        if not has_sound_weights(values):
            raise SevensError(f"{name} has weights that are non-finite, or beyond {MAX_WEIGHT:g}")
    return tensors
