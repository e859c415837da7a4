"""The text that names an agent, and the files that it stands for."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike, shipped_files
from sevens_env._base.outputs import run_agent

AgentSpec = PathLike | Callable[..., Any]

BASELINES = ("random", "greedy", "heuristic")
RULE_PLAYERS = (*BASELINES, "easy", "medium")  # each is made by the function of its name in baselines.py
FILE_SUFFIXES = (".safetensors", ".onnx", ".zip")
# Names that came after the first release. A user's own folder or module of such a name still means theirs.
_LATER_NAMES = ("master", "reader", "easy", "medium")
_SEARCH = re.compile(r"(?P<kind>search|reader)(?:@(?P<rollouts>[^:]*))?(?::(?P<base>.+))?", re.IGNORECASE)
_WITH_TEMPERATURE = re.compile(r"(?P<agent>.+?) *@ *(?P<temperature>[\d.]+(?:e-?\d+)?)", re.IGNORECASE)
_IMPORT = re.compile(r"[\w.]+ *: *[\w.]+")
_PREPROCESSED = re.compile(r"(?P<model>.+?\.(?:zip|onnx)) *\+ *(?P<preprocess>.+)", re.IGNORECASE)


def shipped_agents() -> dict[str, Path]:
    return shipped_files("checkpoints", ".safetensors")


def listed_specs(specs: Any) -> list[Any]:
    """One spec, or several, as a list."""
    return list(specs) if isinstance(specs, list | tuple) else [specs]


def built_in_name(spec: PathLike) -> str | None:
    """The name of the baseline or shipped agent that a spec stands for, if it does."""
    name = spec.strip().lower() if isinstance(spec, str) else None
    if name in _LATER_NAMES and _is_run(str(spec).strip()):
        return None
    return name if name in RULE_PLAYERS or name in shipped_agents() else None


def search_in(spec: str) -> re.Match[str] | None:
    """The kind, rollouts and base of a spec that names a search."""
    search = _SEARCH.fullmatch(text := spec.strip())
    if (
        search
        and search["kind"].lower() in _LATER_NAMES
        and (_is_run(text) or _is_importable(text) or os.path.isfile(text))
    ):
        return None
    return search


def _is_run(path: str) -> bool:
    return os.path.exists(run_agent(Path(path)))


def _is_importable(spec: str) -> bool:
    with suppress(SevensError):
        return is_import(spec) and callable(imported(spec, "the agent"))
    return False


def agent_path(spec: PathLike) -> Path | None:
    """The file that a spec stands for, if it stands for one."""
    if name := built_in_name(spec):
        return shipped_agents().get(name)
    text = os.fspath(spec).strip()
    path = Path(os.path.expanduser(text))
    if text and os.path.isdir(path):
        return run_agent(path)
    return path if path.suffix.lower() in FILE_SUFFIXES else None


def split_preprocess(spec: PathLike) -> tuple[PathLike, str | None]:
    """MODEL+PREPROCESS as its two parts, unless a file has that very name."""
    parts = _PREPROCESSED.fullmatch(os.fspath(spec).strip())
    if not parts or os.path.exists(os.path.expanduser(parts[0])):
        return spec, None
    return parts["model"], parts["preprocess"]


def split_temperature(spec: str) -> tuple[str, str | None]:
    """AGENT@TEMPERATURE as its two parts, unless a folder has that very name."""
    parts = _WITH_TEMPERATURE.fullmatch(spec.strip())
    if not parts or os.path.exists(os.path.expanduser(parts[0])):
        return spec, None
    return parts["agent"], parts["temperature"]


def is_import(spec: str) -> bool:
    return bool(_IMPORT.fullmatch(spec.strip()))


def imported(spec: str, role: str) -> Any:
    """The object that module:name stands for."""
    module, _, attribute = spec.partition(":")
    try:
        return attrgetter(attribute.strip())(import_module(module.strip()))
    except Exception as error:
        raise SevensError(f"cannot import {role} {spec}: {type(error).__name__}: {error}") from error


def with_paths(spec: str, change: Callable[[str], str]) -> str:
    """The same spec, with `change` applied to each part that could be a path."""
    if name := built_in_name(spec):
        return name
    if search := search_in(spec):
        return (
            spec[: search.start("base")] + with_paths(search["base"], change)
            if search["base"]
            else spec.lower()
        )
    agent, temperature = split_temperature(spec)
    if temperature and change(spec) == spec:
        return f"{with_paths(agent, change)}@{temperature}"
    model, preprocess = split_preprocess(spec)
    if preprocess is None:
        return change(spec)
    return f"{change(str(model))}+{preprocess if is_import(preprocess) else change(preprocess)}"


def absolute_spec(spec: str, folder: Path) -> str:
    """A spec that means the same from any working folder, given the folder that it was written in."""

    def located(text: str) -> str:
        path = folder / os.path.expanduser(text)
        return os.path.abspath(path) if agent_path(path) or os.path.isfile(path) else text

    is_theirs = spec.lower() in _LATER_NAMES and _is_run(str(folder / spec))
    return located(spec) if is_theirs else with_paths(spec, located)
