"""Stored configs, runs and records in today's terms. What is not valid is left for its reader to refuse."""

import logging
import re
from pathlib import Path
from typing import Any

from sevens_env._util.files import tidy_keys
from sevens_env._util.values import whole_number

_SUCCESSORS = dict.fromkeys(
    ("all-rounder", "veteran", "indian-specialist", "fan-tan-specialist", "points-specialist"), "champion"
)
_TORCH_NETWORKS = ("all-rounder", "veteran")  # no shipped network has weights that fit a run from these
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

    migrated = dict(fields)
    for key in fields.keys() & {"network", "loss"}:
        if isinstance(fields[key], str):
            migrated[key] = _PRIVATE_MODULE.sub("sevens_env.training", fields[key])
    for key in fields.keys() & {"start_from", "playout_agent", "behaviour_agent", "evaluate_against"}:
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


def _current_start(spec: str, folder: Path) -> str:
    current = current_spec(spec, folder)
    return "" if current != spec and spec.strip().lower() in _TORCH_NETWORKS else current
