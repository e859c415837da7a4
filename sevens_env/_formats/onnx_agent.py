"""An ONNX model as an agent."""

from typing import Any

import numpy as np

from sevens_env._agents.policies import PolicyAgent
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import AgentError, SevensError, blaming
from sevens_env._base.files import PathLike, check_format_version, read_bytes
from sevens_env._core.cards import ACTIONS
from sevens_env._core.observation import OBSERVATION_SIZE, OBSERVATION_VERSION
from sevens_env._formats.agent_file import MAX_AGENT_BYTES

ONNX_FORMAT_VERSION = 1
_TYPES = {"float": np.float32, "double": np.float64, "int8": np.int8, "int64": np.int64, "bool": np.bool_}
_CHUNK = 64  # rows; an exported `moves` network scores all 52 cards of each


class OnnxAgent(PolicyAgent):
    """The first input is [batch, observation], an optional second the mask, and an output [batch, 53]."""

    def __init__(self, path: PathLike, deterministic: bool) -> None:
        super().__init__(str(path), deterministic)
        with blaming(path):
            self._model = read_bytes(path, MAX_AGENT_BYTES)
            self._open()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def _open(self) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers bring their own threads
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(self._model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            raise SevensError(f"is cut off, or is not an ONNX model ({error})") from None
        stored = self._session.get_modelmeta().custom_metadata_map
        check_format_version(stored.get("sevens_env.format_version", 1), ONNX_FORMAT_VERSION)
        if stored.get("sevens_env.observation_version", str(OBSERVATION_VERSION)) != str(OBSERVATION_VERSION):
            raise SevensError("was made for another observation version; upgrade sevens-env")

        inputs = self._session.get_inputs()
        shapes = [tuple(given.shape) for given in inputs]
        if [shape[1:] for shape in shapes] not in ([(OBSERVATION_SIZE,)], [(OBSERVATION_SIZE,), (ACTIONS,)]):
            raise SevensError(
                f"takes inputs of shape {shapes}, but an observation's size is [batch, {OBSERVATION_SIZE}]"
            )
        types = {given.name: given.type.removeprefix("tensor(").removesuffix(")") for given in inputs}
        if not set(types.values()) <= _TYPES.keys():
            raise SevensError(f"takes inputs of type {types}; use one of {', '.join(_TYPES)}")
        self._inputs = {name: _TYPES[kind] for name, kind in types.items()}
        self._rows_at_once = 1 if shapes[0][0] == 1 else _CHUNK
        outputs = [given.name for given in self._session.get_outputs() if given.shape[1:] == [ACTIONS]]
        if not outputs:
            raise SevensError(f"has no output of logits, with the shape [batch, {ACTIONS}]")
        self._output = outputs[0]

    def _logits(self, observations: Bytes, masks: Bytes) -> Array:
        logits = np.empty(masks.shape)
        for start in range(0, len(masks), self._rows_at_once):
            rows = slice(start, start + self._rows_at_once)
            given = zip(self._inputs.items(), (observations[rows], masks[rows]), strict=False)
            feed: dict[str, Array] = {name: values.astype(dtype) for (name, dtype), values in given}
            try:
                logits[rows] = self._session.run([self._output], feed)[0]
            except Exception as error:
                raise AgentError(f"agent {self.name} failed to run: {error}") from None
        return logits
