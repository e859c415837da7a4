"""Stored settings, as today's release reads them."""

import logging
from pathlib import Path
from typing import Any

from sevens_env._agents.formats.retired import current_spec, current_start


def with_current_agents(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config's fields, or a run's first settings. What is not valid is left for the config to refuse."""

    def current(key: str, spec: Any) -> Any:
        if not isinstance(spec, str):
            return spec
        found = (current_start if key == "start_from" else current_spec)(spec, folder)
        if found != spec:
            logging.getLogger("sevens_env").warning("%s: %s is retired, so this is now %r", key, spec, found)
        return found

    migrated = dict(fields)
    for key in fields.keys() & {"start_from", "playout_agent", "behaviour_agent", "evaluate_against"}:
        given = fields[key]
        migrated[key] = (
            [current(key, each) for each in given] if isinstance(given, list) else current(key, given)
        )
    if isinstance(shares := fields.get("opponents"), dict):
        migrated["opponents"] = joined = {}
        for spec, share in shares.items():
            name = current("opponents", spec)
            is_repeated = isinstance(joined.get(name), int | float) and isinstance(share, int | float)
            joined[name] = joined[name] + share if is_repeated else share
    return migrated
