"""Reading an ONNX model whole, with any weights that it keeps in files beside it."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from sevens_env._agents.formats.agent_file import MAX_AGENT_BYTES, sha256_of
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import read_bytes
from sevens_env._util.values import whole_number

NOT_ONNX = "is cut off, or is not an ONNX model"
_TOO_LARGE = f"is larger, with its weights, than the limit of {MAX_AGENT_BYTES // 2**20} MiB"


def read_model(path: Path) -> tuple[bytes, str]:
    """The model as one piece, and the hash of all its files.

    Given bytes, onnxruntime would look for the weights in the working folder, and find another model's.
    """
    import onnx

    content = read_bytes(path, MAX_AGENT_BYTES)
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:  # protobuf's own
        raise SevensError(f"{NOT_ONNX} ({error})") from None
    files: dict[str, bytes] = {}
    size = len(content)
    for tensor in _tensors_in(model):
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = entries.get("location", "")
        if name not in files:
            files[name] = _weights_beside(path, name)
        start = whole_number("an offset in its weights", entries.get("offset", 0), 0, 2**62)
        length = whole_number(
            "a length in its weights", entries.get("length", max(len(files[name]) - start, 0)), 0, 2**62
        )
        if start + length > len(files[name]):
            raise SevensError(f"its weights, {name}, are cut off")
        size += length
        if max(size, len(content) + sum(map(len, files.values()))) > MAX_AGENT_BYTES:
            raise SevensError(_TOO_LARGE)
        tensor.raw_data, tensor.data_location = files[name][start : start + length], onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return model.SerializeToString() if files else content, sha256_of(content, *files.values())


def _weights_beside(path: Path, name: str) -> bytes:
    location = PureWindowsPath(name)  # which knows both kinds of separator, and drives such as D:
    if location.anchor or ".." in location.parts:
        raise SevensError(f"keeps its weights in {name!r}, outside its own folder")
    # A link to the model may stand alone, with the weights beside its target.
    folder = path.parent if (path.parent / name).exists() else path.resolve().parent
    with blaming(f"its weights, {folder / name}"):
        return read_bytes(folder / name, MAX_AGENT_BYTES)


def _tensors_in(message: Any) -> Iterator[Any]:
    """Initializers and constants, in subgraphs and functions too."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors_in(inner)
