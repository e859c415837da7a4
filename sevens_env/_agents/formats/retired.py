"""Stored configs, runs and records may name agents that are no longer shipped."""

import re
from pathlib import Path

_SUCCESSORS = dict.fromkeys(
    ("all-rounder", "veteran", "indian-specialist", "fan-tan-specialist", "points-specialist"), "champion"
)
_TORCH_NETWORKS = ("all-rounder", "veteran")  # no shipped network has weights that fit a run from these
_NAME_IN_A_SPEC = re.compile(r"((?:(?:search|reader)(?:@[^:]*)?:)?) *([\w-]+)( *@.*)?", re.IGNORECASE)


def current_spec(spec: str, folder: Path = Path()) -> str:
    """With a retired agent's successor in its place. A user's own folder of that name stays theirs."""
    parts = _NAME_IN_A_SPEC.fullmatch(spec.strip())
    if not parts or parts[2].lower() not in _SUCCESSORS or (folder / parts[2]).exists():
        return spec
    return f"{parts[1]}{_SUCCESSORS[parts[2].lower()]}{parts[3] or ''}"


def current_start(spec: str, folder: Path = Path()) -> str:
    current = current_spec(spec, folder)
    return "" if current != spec and spec.strip().lower() in _TORCH_NETWORKS else current
