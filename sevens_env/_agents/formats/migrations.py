"""What users stored, in today's terms. What is not valid is left for its reader to refuse."""

import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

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


def current_run_settings(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """From a run's config.toml, or from the settings that its state holds."""
    stored = whole_number("format_version", fields.get("format_version", 1), 1, 10**9)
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
    """An ONNX agent's metadata. Before version 3, only its run's config told its scale and its deck."""
    origin = facts.get("origin")
    if not isinstance(origin, dict) or not isinstance(config := origin.get("config"), dict):
        return facts
    origin = origin | {"config": (config := _with_public_code(config))}
    if "logit_scale" not in origin and config.get("method") == "ranking":
        temperature = config.get("temperature")
        origin["logit_scale"] = (
            1 / temperature if isinstance(temperature, int | float) and temperature else None
        )
    with suppress(KeyError, TypeError, AttributeError):
        if not facts.get("made_for") and config["network"] == "sevens_env.training:DeckNetwork":
            facts = facts | {"made_for": [PRESETS[config["network_options"].get("rules", "small")]]}
    return facts | {"origin": origin}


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
