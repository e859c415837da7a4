"""Files that a user asks for: checked before long work, and never written over a training run."""

import os
from pathlib import Path

from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike, check_replaceable, write_file

RUN_AGENT, RUN_BEST, AGENT_SUFFIXES = "agent", "best", (".safetensors", ".onnx")  # ours, and a user's network
RUN_STATE, RUN_WEIGHTS, RUN_CHECKPOINTS = "state.safetensors", "weights.safetensors", "checkpoints"
RUN_CONFIG, RUN_VERSIONS, RUN_STAGES = "config.toml", "versions.json", "stages"
RUN_EVALUATIONS, RUN_CURVE = "evaluations.json", "learning-curve.png"
_RUN_FILES = (RUN_STATE, RUN_CONFIG, RUN_VERSIONS, RUN_EVALUATIONS, RUN_CURVE)


def run_agent(folder: Path) -> Path:
    """The path of a run's latest agent, whether or not it is there."""
    paths = [folder / (RUN_AGENT + suffix) for suffix in AGENT_SUFFIXES]
    return next(filter(os.path.exists, paths), paths[0])


def check_output(path: PathLike) -> None:
    check_replaceable(path)
    target = Path(os.path.realpath(path))
    is_checkpoint = target.parent.name == RUN_CHECKPOINTS and target.name.startswith("step-")
    folder = target.parents[is_checkpoint]
    is_run = os.path.exists(folder / RUN_CONFIG) and (
        folder.parent.name == RUN_STAGES
        or any(os.path.exists(folder / name) for name in (RUN_STATE, RUN_VERSIONS))
    )
    suffix = run_agent(folder).suffix
    own = (*_RUN_FILES, RUN_AGENT + suffix, RUN_BEST + suffix, *[RUN_WEIGHTS] * (suffix == ".onnx"))
    if is_run and (target.suffix == suffix if is_checkpoint else target.name.lower() in own):
        raise SevensError(f"cannot write {path}: it belongs to the run in {folder}; choose another name")


def write_output(path: PathLike, content: bytes | str) -> None:
    check_output(path)
    write_file(path, content)
