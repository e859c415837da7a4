"""A torch module as an ONNX model, checked against the module before it is trusted."""

import io
import logging
import os
import re
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from sevens_env._agents.batched import ModulePlayer
from sevens_env._agents.formats.agent_file import AGENT_VERSION, MAX_AGENT_BYTES, AgentMetadata
from sevens_env._agents.formats.learned import as_tables
from sevens_env._agents.formats.onnx_export import OPSET, with_metadata
from sevens_env._agents.formats.onnx_player import OnnxPlayer
from sevens_env._agents.modules import module_inputs, plain_copy, unwrapped
from sevens_env._agents.policies import State
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._agents.recurrent.steps import ModuleCell
from sevens_env._game.observations.encodings import WIDE_FEATURES
from sevens_env._game.rules import RULE_FIELDS, is_wide_value
from sevens_env._util.arrays import Array
from sevens_env._util.errors import AgentError, SevensError

_TRACED_ROWS = 3
_TOLERANCE = 5e-3  # in a probability; rounding stays far below it, even in sharp policies
_CURRENT_OPSET = 18  # the lowest that the current exporter writes without converting
_LEAST_PROBABILITY = 1e-30


class Logits(nn.Module):
    """A user's module behind one signature, giving float32 logits divided by a temperature."""

    def __init__(self, player: ModulePlayer, module: nn.Module, temperature: float = 1.0) -> None:
        super().__init__()
        self.module, self._temperature = module, temperature
        self.takes_masks, self._gives_probabilities = player.takes_masks, player.gives_probabilities

    def forward(self, observations: Tensor, masks: Tensor | None = None) -> Tensor:
        return self.as_logits(self.module(*(observations, masks)[: 1 + self.takes_masks]))

    def as_logits(self, outputs: Tensor) -> Tensor:
        outputs = outputs.float()
        logits = outputs.clamp(min=_LEAST_PROBABILITY).log() if self._gives_probabilities else outputs
        return logits / self._temperature


class _Steps(Logits):
    """The same for a recurrent one, with each part of its state as an input and an output."""

    def __init__(self, cell: ModuleCell, module: nn.Module, temperature: float) -> None:
        super().__init__(cell, module, temperature)
        self._in_users_form = cell.in_users_form

    def forward(self, observations: Tensor, masks: Tensor | None = None, *state: Tensor) -> Any:
        outputs, after = self.module(observations, masks, self._in_users_form(state))
        parts = zip(after if isinstance(after, tuple | list) else [after], state, strict=True)
        return self.as_logits(outputs), *(new.to(old.dtype) for new, old in parts)


def in_single_precision(player: ModulePlayer) -> nn.Module:
    """A copy in float32, unless its `forward` insists on the precision that it has."""
    twin = plain_copy(player.policy).float()
    with suppress(AgentError):
        player.with_changes(policy=twin).outputs(*player.trials())
        return twin
    return plain_copy(player.policy)


def module_as_onnx(player: ModulePlayer, metadata: AgentMetadata) -> bytes:
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):  # the caller's, if any
        return _in_full_precision(player, metadata)


def _in_full_precision(player: ModulePlayer, metadata: AgentMetadata) -> bytes:
    encoding, (observations, masks) = player.encoding, player.trials()
    player.probabilities(observations, masks)  # a module that cannot play is told so, and not about ONNX
    stored = metadata._asdict() | {
        "format_version": AGENT_VERSION,
        "observation": encoding.name,
        "observation_version": encoding.version,
        "made_for": as_tables(player.made_for),
    }
    if encoding is WIDE_FEATURES and not all(map(_is_always_wide, metadata.rules)):
        stored["asks_for_history"] = True
    state, causes = _same_initial_state(player), list[str]()
    # The tracer takes a hundredth of the current exporter's time, which counts since a run exports at each
    # save, and it alone takes TorchScript. The current one knows more operations.
    for export in (_traced, _captured):
        with _quietly() as warned:
            try:
                twin = _without_inner_wrappers(in_single_precision(player)).cpu()
                module, reference = _wrapped(player, twin, metadata.temperature)
                expected = reference.probabilities(*reference.trials())
                inputs = module_inputs(module, observations[:_TRACED_ROWS], masks[:_TRACED_ROWS], state)
                model = export(module.eval().requires_grad_(), inputs if player.takes_masks else inputs[:1])
                content = with_metadata(model, stored | _state_metadata(player, inputs[2:]))
                _check_plays_alike(content, player.name, expected)
                return content
            except Exception as error:  # the exporter runs the user's code
                causes += [*warned, (str(error).strip().splitlines() or [type(error).__name__])[0][:300]]
    if _uses_autocast(player):
        causes.insert(0, "its forward turns on torch.autocast; turn it on around the call instead")
    raise SevensError(f"{player.name} cannot be exported to ONNX: {causes[0]}")


def _wrapped(
    player: ModulePlayer, twin: nn.Module, temperature: float
) -> tuple[Logits, ModulePlayer | RecurrentPlayer]:
    """What to export, and a player that the export must agree with."""
    if isinstance(player, ModuleCell):
        reference = RecurrentPlayer(player.with_changes(policy=twin)).with_changes(temperature=temperature)
        return _Steps(player, twin, temperature), reference
    module = Logits(player, twin, temperature)
    return module, ModulePlayer(module, player.encoding, player.name)


def _same_initial_state(player: ModulePlayer) -> State:
    state = player.initial_state(_TRACED_ROWS)
    if any((part != part[0]).any() for part in state):
        raise SevensError(f"{player.name} cannot be exported: a file keeps one initial state for all matches")
    return state


def _state_metadata(player: ModulePlayer, state: tuple[Tensor, ...]) -> dict[str, Any]:
    types = {torch.float32: "float", torch.float64: "double"}  # by ONNX's names
    parts = [
        {"type": types.get(part.dtype, str(part.dtype).removeprefix("torch.")), "values": part[0].tolist()}
        for part in state
    ]
    return {"initial_state": parts, "forced_moves": player.forced_moves} if parts else {}


def _names(inputs: tuple[Tensor, ...]) -> tuple[list[str], list[str]]:
    """Of the inputs, and of the outputs."""
    state = [f"state_{index}" for index in range(len(inputs) - 2)]
    return [*["observation", "mask"][: len(inputs)], *state], ["logits", *(f"next_{name}" for name in state)]


def _uses_autocast(player: ModulePlayer) -> bool:
    found = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, call: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
            found.append(torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"))
            return call(*arguments, **keywords or {})

    with Watching():
        player.outputs(*player.trials())
    return any(found)


def _is_always_wide(mix: dict[str, Any]) -> bool:
    """For an entry of a run's `tables`, which lists each field's choices."""
    return any(all(is_wide_value(name, value) for value in mix[name]) for name in mix.keys() & RULE_FIELDS)


def _without_inner_wrappers(module: nn.Module) -> nn.Module:
    for name, child in list(module.named_children()):
        if (plain := _without_inner_wrappers(unwrapped(child))) is not child:
            setattr(module, name, plain)
    return module


def _traced(module: Logits, inputs: tuple[Tensor, ...]) -> Any:
    (names, outputs), file = _names(inputs), io.BytesIO()
    has_script = any(isinstance(part, torch.jit.ScriptModule) for part in module.modules())
    torch.onnx.export(
        torch.jit.trace(module, inputs, check_trace=False) if has_script else module,
        inputs,
        file,  # type: ignore[arg-type]
        input_names=names,
        output_names=outputs,
        dynamic_axes={name: {0: "batch"} for name in (*names, *outputs)},
        opset_version=OPSET,
        do_constant_folding=False,
        dynamo=False,
    )
    return onnx.load_model_from_string(file.getvalue())


def _captured(module: Logits, inputs: tuple[Tensor, ...]) -> Any:
    (names, outputs), rows = _names(inputs), {0: torch.export.Dim("batch")}
    of_the_state = [(rows,) * len(inputs[2:])] if inputs[2:] else []
    program: Any = torch.onnx.export(
        module,
        inputs,
        input_names=names,
        output_names=outputs,
        dynamic_shapes=(*[rows] * len(inputs[:2]), *of_the_state),
        opset_version=_CURRENT_OPSET,
        dynamo=True,
        verbose=False,
    )
    model = program.model_proto
    if not model.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise SevensError("its forward fixes the number of rows")
    for node in model.graph.node:  # stack traces, with the paths of the user's files
        del node.metadata_props[:]
    return model


@contextmanager
def _without_native_output() -> Iterator[None]:
    """torch's C++ writes past `sys.stdout`."""
    with ExitStack() as undo, open(os.devnull, "wb") as nowhere:
        with suppress(OSError):  # there may be no standard output
            undo.callback(os.close, kept := os.dup(1))
            undo.callback(os.dup2, kept, 1)
            os.dup2(nowhere.fileno(), 1)
        yield


@contextmanager
def _quietly() -> Iterator[list[str]]:
    """Both exporters print whole graphs when they fail. Yields the causes that the tracer warns of."""
    causes: list[str] = []
    level = logging.root.manager.disable
    logging.disable()
    try:
        with (
            warnings.catch_warnings(action="always"),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            _without_native_output(),
            torch.enable_grad(),  # which turns off fused kernels
        ):
            warnings.showwarning = lambda message, *_, **__: causes.extend(_causes_in(str(message)))
            yield causes
    finally:
        logging.disable(level)


def _check_plays_alike(content: bytes, name: str, expected: Array) -> None:
    if len(content) > MAX_AGENT_BYTES:
        raise SevensError(f"it is larger than the limit of {MAX_AGENT_BYTES // 2**20} MiB")
    cell = OnnxPlayer(content, name)
    exported = RecurrentPlayer(cell) if cell.has_state else cell
    observations, masks = exported.trials()
    found = [exported.probabilities(observations[rows], masks[rows]) for rows in (slice(1), slice(1, None))]
    if np.abs(np.concatenate(found) - expected).max() > _TOLERANCE:
        raise SevensError(
            "the export plays otherwise than the module. Its forward must use torch operations alone, with "
            "no luck, no numpy and no branch on its inputs' values"
        )


def _causes_in(warning: str) -> Iterator[str]:
    """The tracer warns where a value leaves torch, which says more than what goes wrong afterwards."""
    if not warning.startswith(("Using len", "Converting a tensor", "Iterating over")):
        return
    # From Python 3.14, the code of `warnings` is not in its own file.
    libraries = (str(Path(torch.__file__).parent) + os.sep, warnings.formatwarning.__code__.co_filename)
    stack = traceback.extract_stack()[-3::-1]
    depth, caller = next(
        (at, each) for at, each in enumerate(stack) if not each.filename.startswith(libraries)
    )
    if any(Path(each.filename).is_relative_to(Path(nn.__file__).parent) for each in stack[:depth]):
        return  # torch's own layers warn of harmless checks
    path, where = Path(caller.filename), f"({Path(caller.filename).name}, line {caller.lineno})"
    if path.parent == Path(__file__).parents[2] / "_util":
        yield (
            "its forward calls decode_moves, or another of our numpy functions; "
            "sevens_env.training.decode_moves_tensor exports"
        )
    elif warning.startswith("Using len"):
        yield f"len(x) fixes the number of rows {where}; write x.shape[0]"
    elif caller.filename != __file__:
        what = re.split(r" might |\. ", warning)[0].lower()
        yield f"{what} {where}; its forward must use torch operations alone"
