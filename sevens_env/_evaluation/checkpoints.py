"""The checkpoints of a run folder."""

import os
import re
from pathlib import Path

from sevens_env._agents.formats.specs import AgentSpec, StoredSpec, parse_spec
from sevens_env._util.outputs import RUN_CHECKPOINTS, run_agent

_CHECKPOINT = re.compile(r"step-(\d+)\.(?:safetensors|onnx)")


def steps_of(name: str) -> int | None:
    match = _CHECKPOINT.fullmatch(Path(name).name)
    return int(match[1]) if match else None


def checkpoints_of(spec: AgentSpec) -> dict[int, Path]:
    """By steps, in order; none for anything but a run folder."""
    if not isinstance(spec, str | os.PathLike) or not isinstance(parse_spec(spec), StoredSpec):
        return {}
    folder = Path(os.path.expanduser(spec))
    # Stages may differ in their suffix. Beside a user's export of a checkpoint, the run's own counts.
    suffix = run_agent(folder).suffix
    paths = sorted((folder / RUN_CHECKPOINTS).glob("step-*"), key=lambda path: path.suffix == suffix)
    return dict(sorted({steps: path for path in paths if (steps := steps_of(path.name)) is not None}.items()))
