"""A torch module as an ONNX model, checked against the module before it is trusted."""

import copy
import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch

from sevens_env._agents.batched import ModulePlayer, inputs_taken, module_inputs
from sevens_env._base.errors import SevensError
from sevens_env._formats.agent_file import MAX_AGENT_BYTES
from sevens_env._formats.onnx_export import OPSET, with_metadata
from sevens_env._formats.onnx_player import ONNX_FORMAT_VERSION, OnnxPlayer
from sevens_env._formats.trials import trial_positions

_TRACED_ROWS = 3
_TOLERANCE = 5e-3  # in a probability; rounding stays far below it, even in sharp policies


def module_as_onnx(player: ModulePlayer, rules: list[dict[str, Any]], origin: dict[str, Any]) -> bytes:
    encoding = player.encoding
    observations, masks = trial_positions(encoding)
    expected = player.probabilities(observations, masks)
    try:
        model = _traced(
            copy.deepcopy(player.policy).cpu().eval(), observations[:_TRACED_ROWS], masks[:_TRACED_ROWS]
        )
        stored = {
            "format_version": 1 if encoding.name == "compact" else ONNX_FORMAT_VERSION,
            "observation": encoding.name,
            "observation_version": encoding.version,
        }
        content = with_metadata(model, stored | {"rules": rules, "origin": origin})
        if len(content) > MAX_AGENT_BYTES:
            raise SevensError(f"it is larger than the limit of {MAX_AGENT_BYTES // 2**20} MiB")
        exported = OnnxPlayer(content, player.name)
        found = [
            exported.probabilities(observations[rows], masks[rows]) for rows in (slice(1), slice(1, None))
        ]
    except Exception as error:  # the exporter runs the user's code
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise SevensError(f"{player.name} cannot be exported to ONNX: {reason}") from error
    if np.abs(np.concatenate(found) - expected).max() > _TOLERANCE:
        raise SevensError(
            f"{player.name} cannot be exported to ONNX: the export plays otherwise than the module. "
            "Its forward must use torch operations alone, with no numpy, and no branch on its inputs' values"
        )
    return content


def _traced(module: Any, observations: Any, masks: Any) -> Any:
    names = ["observation", "mask"][: inputs_taken(module)]
    file = io.BytesIO()
    # The tracing exporter takes a tenth of a second, where the newer one takes many and needs more libraries.
    with warnings.catch_warnings(action="ignore"), torch.enable_grad():  # gradients turn off fused kernels
        torch.onnx.export(
            module.requires_grad_(),
            module_inputs(module, observations, masks)[: len(names)],
            file,  # type: ignore[arg-type]
            input_names=names,
            output_names=["logits"],
            dynamic_axes={name: {0: "batch"} for name in (*names, "logits")},
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_model_from_string(file.getvalue())
