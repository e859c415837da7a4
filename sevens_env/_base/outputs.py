"""Files that a user asks for: checked before long work, and never written over a training run."""

import os
from pathlib import Path

from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike, check_replaceable, write_file

RUN_AGENT, RUN_BEST, RUN_STATE = "agent.safetensors", "best.safetensors", "state.safetensors"
RUN_CONFIG, RUN_VERSIONS, RUN_CHECKPOINTS = "config.toml", "versions.json", "checkpoints"
RUN_EVALUATIONS, RUN_CURVE = "evaluations.json", "learning-curve.png"
_RUN_FILES = (RUN_AGENT, RUN_BEST, RUN_STATE, RUN_CONFIG, RUN_VERSIONS, RUN_EVALUATIONS, RUN_CURVE)


def check_output(path: PathLike) -> None:
    check_replaceable(path)
    target = Path(os.path.realpath(path))
    is_checkpoint = target.parent.name == RUN_CHECKPOINTS and target.name.startswith("step-")
    folder = target.parents[is_checkpoint]
    is_run = os.path.exists(folder / RUN_CONFIG) and any(
        os.path.exists(folder / name) for name in (RUN_STATE, RUN_VERSIONS)
    )
    if is_run and (is_checkpoint or target.name.lower() in _RUN_FILES):
        raise SevensError(f"cannot write {path}: it belongs to the run in {folder}; choose another name")


def write_output(path: PathLike, content: bytes | str) -> None:
    check_output(path)
    write_file(path, content)
