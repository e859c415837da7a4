"""Going on with a run: under the settings that it began with, even if its files have moved."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sevens_env._agents.formats.agent_file import MAX_AGENT_BYTES, sha256_of
from sevens_env._agents.formats.migrations import SINGLE_AGENTS
from sevens_env._agents.formats.specs import file_of, parse_spec, with_paths
from sevens_env._util.errors import SevensError
from sevens_env._util.files import read_bytes
from sevens_env.training._config import Config

_FIXED_FOR_A_RUN = (
    *("seed", "start_from", "network", "network_options", "observation", "method", "loss", "widths"),
    *("tables", "opponents", "mixed_tables", "evaluate_against", "optimizer"),
)


def fixed_settings(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", include=set(_FIXED_FOR_A_RUN))


def _with_paths(config: Config, change: Callable[[str], str]) -> Config:
    def changed(spec: str) -> str:
        return with_paths(parse_spec(spec), lambda part: change(part) if os.path.isabs(part) else part)

    specs = {
        **{name: changed(getattr(config, name)) for name in SINGLE_AGENTS},
        "opponents": {changed(spec): share for spec, share in config.opponents.items()},
        "evaluate_against": list(map(changed, config.evaluate_against)),
    }
    return config.model_copy(update=specs)


def _hash_of(path: str) -> str | None:
    with suppress(SevensError):
        return sha256_of(read_bytes(file_of(parse_spec(Path(path))) or path, MAX_AGENT_BYTES))
    return None


def file_hashes(config: Config) -> dict[str, str]:
    """Of each file that a config names."""
    paths: list[str] = []
    _with_paths(config, lambda path: paths.append(path) or path)  # type: ignore[func-returns-value]
    return {path: digest for path in paths if (digest := _hash_of(path))}


class FileLocator:
    """Where a run's files are now. A run that recorded no hashes has to trust their names."""

    def __init__(self, folder: Path, hashes: dict[str, str]) -> None:
        self._folders, self._hashes = (folder.resolve(), *folder.resolve().parents), hashes
        self._former: dict[str, str] = {}

    def found_again(self, config: Config) -> Config:
        return _with_paths(config, self._find)

    def as_recorded(self, config: Config) -> Config:
        return _with_paths(config, self._recorded_name)

    def _find(self, path: str) -> str:
        """A project moves as a whole, so a file keeps the end of its path, under one of the run's parents."""
        if os.path.exists(path):
            return path
        parts = Path(path).parts
        for candidate in (
            str(folder.joinpath(*parts[cut:])) for cut in range(1, len(parts)) for folder in self._folders
        ):
            if (digest := _hash_of(candidate)) and digest == self._hashes.get(path, digest):
                self._former[candidate] = path
                return candidate
        return path

    def _recorded_name(self, path: str) -> str:
        if path in self._former or path in self._hashes:
            return self._former.get(path, path)
        digest = _hash_of(path)
        return next((former for former, known in self._hashes.items() if known == digest), path)
