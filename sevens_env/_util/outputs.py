"""Files that a user asks for: checked before long work, and never written over a run or another kind."""

import os
import re
from contextlib import suppress
from pathlib import Path

from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike, check_replaceable, write_file

AGENT, RECORD, TRANSCRIPT = "an agent", "a game record", "a transcript"
RUN_AGENT, RUN_BEST, AGENT_SUFFIXES = "agent", "best", (".safetensors", ".onnx")  # ours, and a user's network
RUN_STATE, RUN_WEIGHTS, RUN_CHECKPOINTS = "state.safetensors", "weights.safetensors", "checkpoints"
RUN_CONFIG, RUN_VERSIONS, RUN_STAGES = "config.toml", "versions.json", "stages"
RUN_EVALUATIONS, RUN_CURVE = "evaluations.json", "learning-curve.png"
RUN_HEADER = "sevens_env_run"  # in the state's metadata
_RUN_FILES = (RUN_STATE, RUN_CONFIG, RUN_VERSIONS, RUN_EVALUATIONS, RUN_CURVE)


def run_agent(folder: Path) -> Path:
    """The path of a run's latest agent, whether or not it is there."""
    paths = [folder / (RUN_AGENT + suffix) for suffix in AGENT_SUFFIXES]
    return next(filter(os.path.exists, paths), paths[0])


def _kind_at(path: Path) -> str | None:
    """By its keys alone, so that one with a slip in it is kept too."""
    with suppress(OSError), path.open("rb") as file:
        if (start := file.read(2**16)) and path.suffix.lower() in (*AGENT_SUFFIXES, ".zip"):
            return AGENT
        key = re.match(rb'(?is)\W*?{.*?"(?:(hands)|luck) *"\s*:', start)
        return key and (RECORD if key[1] else TRANSCRIPT)
    return None


def check_output(path: PathLike, kind: str | None = None) -> None:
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
    if (found := _kind_at(target)) not in (None, kind):
        raise SevensError(f"cannot write {path}: it holds {found}, which would be lost; choose another name")


def write_output(path: PathLike, content: bytes | str, kind: str | None = None) -> None:
    check_output(path, kind)
    write_file(path, content)
