"""What users stored, in today's terms. What is not valid is left for its reader to refuse."""

import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from sevens_env._game.cards import card_id
from sevens_env._game.rules import PRESETS
from sevens_env._util.files import tidy_keys
from sevens_env._util.values import whole_number

_SUCCESSORS = dict.fromkeys(
    ("all-rounder", "veteran", "indian-specialist", "fan-tan-specialist", "points-specialist"), "champion"
) | {"sleuth": "master"}
_TORCH_NETWORKS = ("all-rounder", "veteran", "sleuth")  # no shipped weights fit a run from these
SINGLE_AGENTS = ("start_from", "playout_agent", "behaviour_agent", "teacher")  # config keys with one spec
_NAME_IN_A_SPEC = re.compile(r"((?:(?:search|reader)(?:@[^:]*)?:)?) *([\w-]+)( *@.*)?", re.IGNORECASE)
_PRIVATE_MODULE = re.compile(r"^sevens_env\.training\._[\w.]+(?=:)")

# The keys that each version of a run added, with the values that say what runs did until then.
_RUN_STEPS: dict[int, dict[str, Any]] = {
    2: {"network": "moves", "network_options": {}, "observation": "compact", "method": "playouts"}
    | {"max_gradient_norm": 0.5, "gae_lambda": 0.7, "temperature": 0.02},
    3: {"playout_agent": "", "loss": ""},
    4: {"mixed_tables": False},
    5: {"optimizer": "adam", "behaviour_agent": ""},
    6: {"teacher": "", "deterministic": False, "reading_share": 0.0},
}
_UNWRITTEN_RULES = {
    "courts": ["ten"],
    "passes": [0],
    "knockout": [False],
    "suits": ["CDHS"],
    "ranks": ["all"],
}
_ROWS_BEFORE_SHED, _SHED_ROWS = {"embedding.weight": 10_086, "others.weight": 7538}, 16
_STAGED = 7  # the first version of runs and configs to write their stages


def _version_of(fields: dict[str, Any], unwritten: int) -> int:
    return whole_number("format_version", fields.get("format_version", unwritten), 1, 10**9)


def current_config(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Before stages, a final value did not follow its first, and `method` seldom reached the second stage."""
    fields = with_current_names(fields, folder)
    if _version_of(fields, _STAGED) >= _STAGED:
        return fields
    for name, final in (("learning_rate", 0.0001), ("entropy", 0.001)):
        if isinstance(fields.get(name), int | float) and fields[name] >= final:
            fields = {f"final_{name}": final} | fields
    method = str(fields.get("method", "")).strip().lower()
    if method == "playouts":
        return {name: value for name, value in fields.items() if name != "method"}
    is_staged = fields.get("reading_share") and str(fields.get("network", "moves")).strip().lower() == "moves"
    if is_staged and method == "critic" and not fields.get("loss"):
        return {"stages": {"reading": {"method": "ranking"}}} | fields
    return fields


def current_run(
    fields: dict[str, Any], info: dict[str, Any], tensors: dict[str, Any], folder: Path
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A run's config and its state's header. Before stages, only its tensors told which one it was in."""
    if (version := _version_of(info, 1)) >= _STAGED:
        return fields, info
    fixed = info.get("settings") and current_run_settings(
        info["settings"] | {"format_version": version}, folder
    )
    begun = fields | {name: (fixed or {})[name] for name in info.get("settings") or ()}
    share = begun["reading_share"] if begun["network"] == "moves" else 0
    is_reading, start = "network/trust" in tensors, int(tensors.get("second_stage_start", 0))
    is_second = is_reading and begun["network"] == "moves"
    method = "ranking" if is_second and not (begun["teacher"] or begun["loss"]) else begun["method"]

    def staged(flat: dict[str, Any]) -> dict[str, Any]:
        if not is_second:
            return current_config(flat, folder)
        widths = [tensors[f"network/{name}.weight"].shape[-1] for name in ("cells", "others")]
        reading = {"network": "reading", "observation": "history", "widths": widths, "method": method}
        stages = {"moves": {"steps": start}, "reading": reading | {"steps": flat["steps"] - start}}
        return flat | {"reading_share": 0} | ({"stages": stages} if start else reading)

    is_written = _version_of(fields, 1) >= _STAGED  # a resume got as far as the config
    temperature = begun["temperature"] if method in ("ranking", "distillation") else 1
    name = "reading" if is_reading else "moves" if begun["network"] == "moves" else "own"
    return fields if is_written else staged(fields), info | {
        "format_version": _STAGED,
        "settings": fields if is_written else staged(begun),
        "stage": int(start > 0),
        "changes": [f"an earlier release took the first {info['steps']:,} steps, whose CPU time is unknown"],
        "reading_share": share,
        "temperature": temperature / float(tensors.get("logit_scale", 1)),
        "code": {name: info.get("code", {})},
    }


def with_current_rows(tensors: dict[str, Any]) -> dict[str, Any]:
    """Before agent version 4, house rules had no rows for a move's own pips. Zeros change no move."""
    return tensors | {
        name: np.pad(values, ((0, _SHED_ROWS), (0, 0)))
        for name, values in tensors.items()
        for embedding, rows in _ROWS_BEFORE_SHED.items()
        if embedding in name and values.shape[:-1] == (rows,)
    }


def current_run_settings(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the keys that a run's config.toml lacked in its day."""
    fields = {"format_version": (stored := _version_of(fields, 1))} | fields
    for version, added in _RUN_STEPS.items():
        fields = added | fields if stored < version else fields
    if "tables" in fields:
        fields = fields | {"tables": current_tables(fields["tables"])}
    return with_current_names(fields, folder)


def current_tables(tables: Any) -> Any:
    """Runs used to leave out the house rules that a table did not use."""
    if not isinstance(tables, list):
        return tables
    return [_UNWRITTEN_RULES | tidy_keys(each) if isinstance(each, dict) else each for each in tables]


def with_current_names(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config's fields, with retired agents replaced, and our own classes under their public names."""

    def current(key: str, spec: Any) -> Any:
        if not isinstance(spec, str):
            return spec
        found = (_current_start if key == "start_from" else current_spec)(spec, folder)
        if found != spec:
            logging.getLogger("sevens_env").warning("%s: %s is retired, so this is now %r", key, spec, found)
        return found

    migrated = _with_public_code(fields)
    if isinstance(stages := fields.get("stages"), dict) and all(
        isinstance(each, dict) for each in stages.values()
    ):
        migrated["stages"] = {
            name: with_current_names(tidy_keys(each), folder) for name, each in stages.items()
        }
    for key in fields.keys() & {*SINGLE_AGENTS, "evaluate_against"}:
        given = fields[key]
        migrated[key] = (
            [current(key, each) for each in given] if isinstance(given, list) else current(key, given)
        )
    if isinstance(shares := fields.get("opponents"), dict):
        joined: dict[Any, Any] = {}
        migrated["opponents"] = joined
        for spec, share in shares.items():
            name = current("opponents", spec)
            is_repeated = isinstance(joined.get(name), int | float) and isinstance(share, int | float)
            joined[name] = joined[name] + share if is_repeated else share
    return migrated


def current_spec(spec: str, folder: Path = Path()) -> str:
    """With a retired agent's successor in its place. A user's own folder of that name stays theirs."""
    parts = _NAME_IN_A_SPEC.fullmatch(spec.strip())
    if not parts or parts[2].lower() not in _SUCCESSORS or (folder / parts[2]).exists():
        return spec
    return f"{parts[1]}{_SUCCESSORS[parts[2].lower()]}{parts[3] or ''}"


def current_agent_facts(facts: dict[str, Any]) -> dict[str, Any]:
    """An ONNX agent's metadata. At first, only its origin told its temperature and its deck."""
    origin = facts.get("origin")
    if not isinstance(origin, dict) or not isinstance(config := origin.get("config"), dict):
        return facts
    origin = origin | {"config": (config := _with_public_code(config))}
    is_ranked = config.get("method") == "ranking"
    facts = {"temperature": config.get("temperature") if is_ranked else 1} | temperature_in(origin) | facts
    with suppress(KeyError, TypeError, AttributeError):
        if not facts.get("made_for") and config["network"] == "sevens_env.training:DeckNetwork":
            facts = facts | {"made_for": [PRESETS[config["network_options"].get("rules", "small")]]}
    return facts | {"origin": origin}


def temperature_in(stored: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, an agent's origin and a module's weights held its inverse."""
    with suppress(TypeError, ValueError, ArithmeticError):
        if "logit_scale" in stored:
            return {"temperature": 1 / float(stored["logit_scale"])}
        return {"temperature": float(stored["temperature"])} if "temperature" in stored else {}
    return {"temperature": None}


def _with_public_code(config: dict[str, Any]) -> dict[str, Any]:
    named = (key for key in ("network", "loss") if isinstance(config.get(key), str))
    return config | {key: _PRIVATE_MODULE.sub("sevens_env.training", config[key]) for key in named}


def specs_in_names(names: list[str], is_spec: Callable[[str], bool]) -> list[str | None]:
    """Before version 3, a record named an agent by its spec and its seat. None is a person."""
    specs = [current_spec(name.removesuffix(f" {seat}")) for seat, name in enumerate(names)]
    return [
        spec if is_spec(spec) and (seat or names[0].endswith(" 0")) else None
        for seat, spec in enumerate(specs)
    ]


def guessed_move(entry: dict[str, Any], only_move_in: Callable[[str], int | None]) -> int | None:
    """Version 1 of a transcript guessed at moves. Its guess stands where the reply names no other."""
    guess = card_id(entry["move"]) if entry["format_version"] == 1 and entry.get("move") else None
    return guess if guess == only_move_in(entry["reply"]) else None


def open_stored_entry_points(package: ModuleType) -> None:
    """A Minari dataset stores Gymnasium's entry points, and those of release 0.1 lay in `_adapters`."""
    stored = ModuleType(f"{package.__name__}._adapters")
    vars(stored)["__getattr__"] = lambda name: getattr(package, name.replace("_Single", "RewardedEnv"))
    for module in ("", ".single", ".vector", ".rewarding"):
        sys.modules[stored.__name__ + module] = stored


def _current_start(spec: str, folder: Path) -> str:
    current = current_spec(spec, folder)
    return "" if current != spec and spec.strip().lower() in _TORCH_NETWORKS else current
