"""Safetensors content, in memory."""

import json
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError

_TYPES = {"F32": "<f4", "F64": "<f8", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1"}
_TYPES |= {"U8": "u1", "BOOL": "?"}


class TensorFile(NamedTuple):
    metadata: dict[str, str]
    tensors: dict[str, Array]


def tensor_bytes(tensors: dict[str, Array], metadata: dict[str, str]) -> bytes:
    # The library writes an array's memory as it lies, which would shuffle a transposed one.
    return safetensors.numpy.save(
        {name: np.asarray(each, order="C") for name, each in tensors.items()}, metadata
    )


def read_tensors(content: bytes) -> TensorFile:
    try:
        views = safetensors.deserialize(content)
    except safetensors.SafetensorError as error:
        raise SevensError(f"is cut off, or is not a safetensors file ({error})") from None
    tensors = {}
    for name, view in views:
        if view["dtype"] not in _TYPES:
            raise SevensError(f"{name} is {view['dtype']}, a type that numpy lacks; save it as F32")
        tensors[name] = np.frombuffer(view["data"], _TYPES[view["dtype"]]).reshape(view["shape"])
    # The library reads metadata only from a path. The format starts with the length of its JSON header.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return TensorFile(header.get("__metadata__") or {}, tensors)
