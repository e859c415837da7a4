"""The agents' files that a run reads: known by their hashes, and found again if the project has moved."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sevens_env._agents.formats.agent_file import MAX_AGENT_BYTES, sha256_of
from sevens_env._agents.formats.onnx_file import read_model
from sevens_env._agents.formats.specs import file_of, parse_spec, shipped_agents, with_paths
from sevens_env._util.errors import SevensError
from sevens_env._util.files import read_bytes
from sevens_env.training._config import STAGE
from sevens_env.training._runs.folder import RunFolder
from sevens_env.training._runs.state import RunInfo
from sevens_env.training._settings.plan import Plan


def _hashes_of(name: str) -> list[str]:
    """With any weights that an ONNX model keeps beside it; and without, as older runs took it."""
    with suppress(SevensError):
        path = file_of(parse_spec(name)) or Path(name)
        whole = [read_model(path)[1]] if path.suffix.lower() == ".onnx" else []
        return [*whole, sha256_of(read_bytes(path, MAX_AGENT_BYTES))]
    return []


def with_files_checked(plan: Plan, info: RunInfo, folder: RunFolder, has_begun: bool) -> RunInfo:
    """For the stages to come. One that has begun no longer reads its start."""
    hashes, stages = dict(info.files), list(plan.stages.values())[info.stage :]
    stages[0] = stages[0].model_copy(update={"start_from": ""} if has_begun else {})
    for name in dict.fromkeys(name for config in stages for name in config.files):
        stage = name.removeprefix(STAGE)
        if stage != name and stage in list(plan.stages)[info.stage :]:
            continue
        now = _hashes_of(name if stage == name else str(folder.of_stage(stage).path))
        if not now or hashes.setdefault(name, now[0]) in now:
            continue
        if name not in shipped_agents():
            raise folder.not_the_same(f"file at {name}: it is not the agent that the run began with")
        hashes[name], change = now[0], f"{name} has new weights from step {info.steps:,} on"
        logging.getLogger("sevens_env").warning(change)
        is_judge = name in plan.first.model_copy(update={"opponents": {}, "start_from": ""}).files
        info = info.with_changes(
            changes=(*info.changes, change), best_since=info.steps * is_judge or info.best_since
        )
    return info.with_changes(files=hashes)


class FileLocator:
    """Where a run's files are now. A run that recorded no hashes has to trust their names."""

    def __init__(self, folder: Path, hashes: dict[str, str]) -> None:
        self._folders, self._hashes = (folder.resolve(), *folder.resolve().parents), hashes
        self._former: dict[str, str] = {}

    def found_again(self, spec: str) -> str:
        return _with_paths(spec, self._find)

    def as_recorded(self, spec: str) -> str:
        return _with_paths(spec, self._recorded_name)

    def _find(self, path: str) -> str:
        """A project moves as a whole, so a file keeps the end of its path, under one of the run's parents."""
        parts = () if os.path.exists(path) else Path(path).parts
        for place in (
            str(each.joinpath(*parts[cut:])) for cut in range(1, len(parts)) for each in self._folders
        ):
            if (found := _hashes_of(place)) and self._hashes.get(path, found[0]) in found:
                self._former[place] = path
                return place
        return path

    def _recorded_name(self, path: str) -> str:
        if path in self._former or path in self._hashes:
            return self._former.get(path, path)
        found = _hashes_of(path)
        return next((former for former, known in self._hashes.items() if known in found), path)


def _with_paths(spec: str, change: Callable[[str], str]) -> str:
    return with_paths(parse_spec(spec), lambda part: change(part) if os.path.isabs(part) else part)
