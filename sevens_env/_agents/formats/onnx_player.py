"""An ONNX model as a player."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._agents.formats.agent_file import AGENT_VERSION, check_observation_version, sha256_of
from sevens_env._agents.formats.learned import only_rules_in
from sevens_env._agents.formats.migrations import current_agent_facts
from sevens_env._agents.formats.onnx_file import NOT_ONNX, read_model
from sevens_env._agents.formats.preprocessing import Preprocessing
from sevens_env._agents.policies import ForeignPlayer, PolicyPlayer, State
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._game.cards import ACTIONS
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import BatchError, SevensError, blaming
from sevens_env._util.files import check_format_version

_TYPES = {"float": np.float32, "double": np.float64, "float16": np.float16, "bool": np.bool_}
_TYPES |= {"uint8": np.uint8, "int16": np.int16, "int8": np.int8, "int32": np.int32, "int64": np.int64}
_CHUNK = 64  # rows; an exported `moves` network scores all 52 cards of each


def read_onnx_player(path: Path, preprocessing: Preprocessing | None) -> PolicyPlayer:
    with blaming(path):
        model, sha256 = read_model(path)
        player = OnnxPlayer(model, str(path), preprocessing)
    player.sha256 = sha256_of(sha256.encode(), preprocessing.content) if preprocessing else sha256
    return RecurrentPlayer(player) if player.has_state else player


def _session_for(model: bytes) -> Any:
    # Its telemetry starts as it loads, unless this is set.
    is_quiet = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    import onnxruntime

    if is_quiet:
        onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # callers bring their own threads
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise SevensError(f"{NOT_ONNX} ({error})") from None


def _facts_in(session: Any) -> dict[str, Any]:
    facts = {}
    for key, text in session.get_modelmeta().custom_metadata_map.items():
        if (name := key.removeprefix("sevens_env.")) != key:
            facts[name] = text
            with suppress(ValueError):
                facts[name] = json.loads(text)
    return facts


class OnnxPlayer(ForeignPlayer):
    """The first input is [batch, observation], an optional second the mask, and an output [batch, 53].

    A recurrent one of ours also takes state_0, state_1 and so on, and gives next_state_0 and so on.
    """

    adapts = False

    def __init__(self, model: bytes, name: str, preprocessing: Preprocessing | None = None) -> None:
        super().__init__(name, deterministic=False)
        self.model = model
        self._session = _session_for(model)
        self._preprocess = preprocessing or Preprocessing()
        self.thread_safe = not self.is_preprocessed or bool(self._preprocess.content)
        self.facts = facts = current_agent_facts(_facts_in(self._session))
        check_format_version(facts.get("format_version", 1), AGENT_VERSION)
        self._read_state()
        self._read_inputs()
        check_observation_version(facts.get("observation_version", self.encoding.version), self.encoding)
        self._find_output()
        self.deterministic = facts.get("deterministic") is True
        self.origin = origin if isinstance(origin := facts.get("origin"), dict) else {}
        self.made_for = only_rules_in(facts.get("made_for"))
        self.learned = only_rules_in(facts.get("rules")) or self.made_for

    @property
    def is_preprocessed(self) -> bool:
        return self._preprocess.function is not None

    @property
    def observation(self) -> str:
        """Narrow features cannot be made wide, so a network for both widths asks for `history`."""
        return "history" if self.facts.get("asks_for_history") else self.encoding.name

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _session=_session_for(state["model"]))

    def __copy__(self) -> "OnnxPlayer":
        twin = OnnxPlayer.__new__(OnnxPlayer)
        vars(twin).update(vars(self))
        return twin

    def _read_state(self) -> None:
        try:
            parts = self.facts.get("initial_state") or []
            self._initial: list[Array] = [np.array([part["values"]], _TYPES[part["type"]]) for part in parts]
        except (LookupError, TypeError, ValueError, OverflowError):
            raise SevensError("its initial_state is damaged") from None
        self._state_names = [f"state_{index}" for index in range(len(parts))]
        self.has_state, self.forced_moves = bool(parts), self.facts.get("forced_moves") is True

    def initial_state(self, rows: int) -> State:
        return tuple(part.repeat(rows, axis=0) for part in self._initial)

    def _read_inputs(self) -> None:
        inputs = [each for each in self._session.get_inputs() if each.name not in self._state_names]
        shapes = [tuple(given.shape) for given in inputs]
        is_mask = [
            len(shape) == 2 and (shape[1] == ACTIONS or not isinstance(shape[1], int)) for shape in shapes[1:]
        ]
        if not shapes or not shapes[0] or is_mask not in ([], [True]):
            raise SevensError(
                f"takes inputs of shape {shapes}; an agent takes [batch, observation], "
                f"then, if it likes, the mask [batch, {ACTIONS}]. For a model with a state, run it in a "
                "function, and give that to recurrent_agent"
            )
        self.encoding, self.takes_masks = self._preprocess.encoding_for(shapes[0][1:]), len(inputs) > 1
        types = {given.name: given.type.removeprefix("tensor(").removesuffix(")") for given in inputs}
        if not set(types.values()) <= _TYPES.keys():
            raise SevensError(f"takes inputs of type {types}; use one of {', '.join(_TYPES)}")
        self._inputs: dict[str, Any] = {name: _TYPES[kind] for name, kind in types.items()}
        self._fixed_rows = shapes[0][0] if isinstance(shapes[0][0], int) and shapes[0][0] > 0 else None
        example = self._preprocess(self.trials()[0][:8])
        if not np.allclose(example.astype(next(iter(self._inputs.values()))), example, rtol=1e-3, atol=1e-3):
            raise SevensError(
                f"takes inputs of type {types}, which cannot hold the values that it would be given"
            )

    def _find_output(self) -> None:
        """By trying, since a model need not declare its outputs' widths."""
        outputs = sorted(self._session.get_outputs(), key=lambda output: output.name != "logits")
        for output in outputs:
            if len(output.shape) == 2 and isinstance(output.shape[1], int) and output.shape[1] != ACTIONS:
                continue
            self._output = output.name
            observations, masks = self.trials()
            if self._run(observations, masks, self.initial_state(len(masks))) is not None:
                return
        raise SevensError(f"has no output of logits or probabilities, with the shape [batch, {ACTIONS}]")

    def _run(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State] | None:
        """None if an output has another shape."""
        outputs, step = [np.empty(masks.shape), *map(np.empty_like, state)], self._fixed_rows or _CHUNK
        wanted = [self._output, *(f"next_{name}" for name in self._state_names)]
        given = zip(self._inputs.items(), (self._preprocess(observations), masks), strict=False)
        arrays = {name: (values, dtype) for (name, dtype), values in given}
        used = {each.name for each in self._session.get_inputs()} if state else ()
        arrays |= {
            name: (part, part.dtype)
            for name, part in zip(self._state_names, state, strict=True)
            if name in used
        }
        for start in range(0, len(masks), step):
            count = min(step, len(masks) - start)
            is_padded = self._fixed_rows and count < step
            rows = start + np.arange(step) % count if is_padded else slice(start, start + step)
            feed = {name: values[rows].astype(dtype) for name, (values, dtype) in arrays.items()}
            try:
                found = self._session.run(wanted, feed)
            except Exception as error:
                raise BatchError(f"agent {self.name} failed to run: {error}") from None
            for output, values in zip(outputs, found, strict=True):
                if np.shape(values) != (self._fixed_rows or count, *output.shape[1:]):
                    return None
                output[start : start + count] = values[:count]
        return outputs[0], tuple(outputs[1:])

    def step(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State]:
        if (found := self._run(observations, masks, state)) is None:
            raise BatchError(f"agent {self.name} gave an output that is not of the shape {masks.shape}.")
        return found
