"""The text that names an agent, parsed into a value. Parsing looks at files, and runs none of them."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike, note_built_in, shipped_files
from sevens_env._util.outputs import run_agent

AgentSpec = PathLike | Callable[..., Any]

BASELINES = ("random", "greedy", "heuristic")
RULE_PLAYERS = (*BASELINES, "easy", "medium")  # as `baselines.rule_player` knows them
SELF = "self"
FILE_SUFFIXES = (".safetensors", ".onnx", ".zip")
_SEARCH = re.compile(r"(?P<kind>search|reader)(?:@(?P<rollouts>[^:]*))?(?::(?P<base>.+))?", re.IGNORECASE)
_WITH_TEMPERATURE = re.compile(r"(?P<agent>.+?) *@ *(?P<temperature>[\d.]+(?:e-?\d+)?)", re.IGNORECASE)
_IMPORT = re.compile(r"[\w.]+ *: *[\w.]+")
_PREPROCESSED = re.compile(r"(?P<model>.+?\.(?:zip|onnx)) *\+ *(?P<preprocess>.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Spec:
    """Text that names nothing, unless it is one of the kinds below."""

    text: str


class BuiltIn(Spec):
    """A rule player or a shipped network."""


class Import(Spec):
    """module:name"""


@dataclass(frozen=True)
class StoredSpec(Spec):
    """An agent file or a run folder, with any preprocessing."""

    path: str
    preprocess: str | None = None


@dataclass(frozen=True)
class Tempered(Spec):
    agent: Spec
    temperature: str


@dataclass(frozen=True)
class Search(Spec):
    kind: str
    rollouts: str | None
    base: Spec | None


CHAMPION, MASTER = "champion", "master"


def parse_spec(spec: PathLike, folder: Path = Path()) -> Spec:
    """`folder` is where relative paths start. A `Path` is never a name."""
    text = os.fspath(spec).strip()
    located = folder / os.path.expanduser(text)
    is_there = bool(text) and os.path.exists(located)
    if isinstance(spec, str):
        if built_in := _built_in(text, folder):
            if is_there and os.path.exists(run_agent(located)):
                note_built_in(built_in.text, located.absolute())
            return built_in
        if not is_there and (parts := _WITH_TEMPERATURE.fullmatch(text)):
            return Tempered(text, parse_spec(parts["agent"], folder), parts["temperature"])
    if not is_there and (parts := _PREPROCESSED.fullmatch(text)):
        return StoredSpec(text, parts["model"], parts["preprocess"])
    if (is_there and os.path.isdir(located)) or Path(text).suffix.lower() in FILE_SUFFIXES:
        return StoredSpec(text, text)
    return Import(text) if is_import(text) else Spec(text)


def _built_in(text: str, folder: Path) -> Spec | None:
    if (name := text.lower()) in RULE_PLAYERS or name in shipped_agents():
        return BuiltIn(name)
    if not (parts := _SEARCH.fullmatch(text)):
        return None
    base = parse_spec(parts["base"], folder) if parts["base"] else None
    if type(base) is Spec and is_import(text) and find_spec(parts["kind"]):
        return None  # reader:NAME, where NAME is no agent, is in the user's own reader.py
    return Search(text, parts["kind"].lower(), parts["rollouts"], base)


def file_of(spec: Spec) -> Path | None:
    """The file that a spec stands for, if it stands for one."""
    if not isinstance(spec, StoredSpec):
        return shipped_agents().get(spec.text) if isinstance(spec, BuiltIn) else None
    path = Path(os.path.expanduser(spec.path))
    return run_agent(path) if os.path.isdir(path) else path


def with_paths(spec: Spec, change: Callable[[str], str]) -> str:
    """The spec's text, with `change` applied to each part that could be a path."""
    match spec:
        case BuiltIn():
            return spec.text
        case Search(base=None):
            return spec.text.lower()
        case Search(base=Spec() as base):
            return f"{spec.text.partition(':')[0]}:{with_paths(base, change)}"
        case Tempered() if change(spec.text) == spec.text:
            return f"{with_paths(spec.agent, change)}@{spec.temperature}"
        case StoredSpec(preprocess=str(preprocess)):
            return f"{change(spec.path)}+{preprocess if is_import(preprocess) else change(preprocess)}"
    return change(spec.text)


def absolute_spec(spec: str, folder: Path) -> str:
    """A spec that means the same from any working folder, given the folder that it was written in."""

    def located(text: str) -> str:
        path = folder / os.path.expanduser(text)
        is_path = os.path.exists(path) or path.suffix.lower() in FILE_SUFFIXES
        return os.path.abspath(path) if text and is_path else text

    return with_paths(parse_spec(spec, folder), located)


def shipped_agents() -> dict[str, Path]:
    return shipped_files("checkpoints", ".safetensors")


def listed_specs(specs: Any) -> list[Any]:
    """One spec, or several, as a list."""
    return list(specs) if isinstance(specs, list | tuple) else [specs]


def spec_key(spec: Any) -> object:
    """Equal for two mentions of one agent, which need not be hashable."""
    return spec if isinstance(spec, str | os.PathLike) else id(spec)


def is_self(spec: object) -> bool:
    """At a mixed table, it stands for the agent that is measured."""
    return isinstance(spec, str) and spec.strip().lower() == SELF


def is_import(spec: str) -> bool:
    return bool(_IMPORT.fullmatch(spec.strip()))


def imported(spec: str, role: str) -> Any:
    """The object that module:name stands for."""
    module, _, attribute = spec.partition(":")
    try:
        return attrgetter(attribute.strip())(import_module(module.strip()))
    except Exception as error:
        raise SevensError(f"cannot import {role} {spec}: {type(error).__name__}: {error}") from error
