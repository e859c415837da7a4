"""A run folder. Every file in it is replaced atomically, and `state.safetensors` alone is resumed from."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import filelock
import numpy as np
import tomli_w
from pydantic import Field
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sevens_env._agents.formats.agent_file import AgentMetadata
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.migrations import SINGLE_AGENTS, current_run_settings, current_tables
from sevens_env._agents.formats.onnx_player import read_onnx_player
from sevens_env._game.rules import RULE_FIELDS
from sevens_env._util import outputs
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import DRAFTS, PathLike, read_bytes, read_toml, tidy_keys, write_file
from sevens_env._util.schema import Document, whole
from sevens_env._util.tensors import read_tensors, tensor_bytes
from sevens_env._util.version import versions
from sevens_env.training._config import FORMAT_VERSION, Config, parsed_config
from sevens_env.training._learner import Learner, LearnerState
from sevens_env.training._models.model import StoredModel
from sevens_env.training._models.own import OwnModel
from sevens_env.training._runs.resuming import fixed_settings
from sevens_env.training._start import LOGIT_SCALE, logit_scale_in

_HEADER_KEY = "sevens_env_run"
_MAX_STATE_BYTES = 32 * 2**30


class Evaluation(Document):
    steps: int
    seconds: float
    opponent: str
    games: int
    win_rate: float
    win_rate_interval: tuple[float, float]
    reward: float
    reward_interval: tuple[float, float]
    nash_conv: float | None = None  # exact, with the agent in every seat


class RunInfo(Document):
    """All of a run's state that is not a tensor."""

    format_version: int = FORMAT_VERSION
    steps: Annotated[int, whole(0, 2**63)] = 0
    updates: Annotated[int, whole(0, 2**63)] = 0
    seconds: float = 0.0
    evaluations: tuple[Evaluation, ...] = ()
    settings: dict[str, Any] = Field(default={})  # those that may not change; format 1 has none
    files: dict[str, str] = Field(default={})  # the hash of each file that they name
    code: dict[str, Any] = Field(default={})  # marks that tell its loss and network from their namesakes


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._config_file, self._state_file = self.path / outputs.RUN_CONFIG, self.path / outputs.RUN_STATE
        self._log = self.path / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps a second trainer out. The lock goes with the process, however it ends."""
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        is_new = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise SevensError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise SevensError(f"cannot use {self.path} as a run folder: {error.strerror}") from None
        try:
            for draft in [*self.path.glob(DRAFTS), *self.path.glob(f"{outputs.RUN_CHECKPOINTS}/{DRAFTS}")]:
                draft.unlink()  # left by a process that was killed
            yield
        finally:
            lock.release()
            if is_new and {each.name for each in self.path.glob("*")} <= {".lock"}:  # the run was refused
                shutil.rmtree(self.path, ignore_errors=True)

    def check_unused(self) -> None:
        if self._config_file.exists() or self._state_file.exists():
            raise SevensError(
                f"{self.path} already holds a run; add --resume to go on, or choose another folder"
            )
        ours = ["*.safetensors", f"{outputs.RUN_AGENT}.onnx", f"{outputs.RUN_BEST}.onnx"]
        ours += [outputs.RUN_CHECKPOINTS, outputs.RUN_EVALUATIONS, outputs.RUN_VERSIONS, outputs.RUN_CURVE]
        if in_the_way := [path for pattern in ours for path in self.path.glob(pattern)]:
            raise SevensError(
                f"a run in {self.path} could overwrite {in_the_way[0].name}; choose another folder"
            )

    def read_config(self) -> Config:
        if not self._config_file.is_file():
            raise SevensError(f"{self.path} holds no run to resume; leave out --resume to start one")
        with blaming(self._config_file):
            fields = current_run_settings(tidy_keys(read_toml(self._config_file)), self.path)
            config = parsed_config(fields, self.path)
            # A run writes every key, so a default in place of one would be a change that nobody asked for.
            missing = [name for name in Config.model_fields if name not in fields]
            for table in fields.get("tables", []):
                lost = (name for name in ("weight", *RULE_FIELDS) if name not in tidy_keys(table))
                missing += [f"{name} in [[tables]]" for name in lost]
            if missing:
                raise SevensError(
                    f"has lost {missing[0]}, so the run's settings are unknown; put it back to resume"
                )
        return config

    def first_settings(self, config: Config) -> dict[str, Any]:
        """For a state that does not record them: the config's, checked by the agent's header, if any."""
        settings = fixed_settings(config)
        with suppress(SevensError):
            trained_on = current_tables(stored_network(outputs.run_agent(self.path))[1].rules)
            if trained_on != _rules_of(config):
                settings["tables"] = trained_on
        return settings

    def write_config(self, config: Config) -> None:
        stored = config.model_dump(mode="json", exclude={"tables": {"__all__": {"rules"}}})
        write_file(self._config_file, tomli_w.dumps(stored))
        write_file(self.path / outputs.RUN_VERSIONS, json.dumps(versions("torch"), indent=1) + "\n")

    def read_state(self) -> tuple[RunInfo, LearnerState] | None:
        """None if the run was stopped before its first save."""
        if not os.path.lexists(self._state_file):
            self._check_nothing_was_learned()
            return None
        with blaming(self._state_file):
            metadata, tensors = read_tensors(read_bytes(self._state_file, _MAX_STATE_BYTES))
            if _HEADER_KEY not in metadata:
                raise SevensError("is not a run's state")
            info = RunInfo.parse_json(metadata[_HEADER_KEY])
            if info.settings:
                stored = info.settings | {"format_version": info.format_version}
                info = info.model_copy(update={"settings": current_run_settings(stored, self.path)})
            state = LearnerState(info.steps, info.updates, tensors)
            if not state.under("network"):
                raise SevensError("holds no network")
        return info, state

    def _check_nothing_was_learned(self) -> None:
        """The first save writes the agent just before the state, so only an untrained one may stand alone."""
        agent = outputs.run_agent(self.path)
        later = outputs.RUN_CHECKPOINTS, f"{outputs.RUN_BEST}.*", "tensorboard"
        is_untrained = not agent.exists()
        with suppress(SevensError):
            is_untrained = is_untrained or load_player(agent).origin.get("steps") == 0
        if not is_untrained or any(any(self.path.glob(pattern)) for pattern in later):
            raise SevensError(
                f"cannot resume {self.path}: its {outputs.RUN_STATE} is gone, and starting again would "
                "overwrite its agents. To train on from them, use another folder with "
                f"--set start_from={self.path}"
            )

    def write_state(self, info: RunInfo, state: LearnerState) -> None:
        write_file(
            self._state_file,
            tensor_bytes(state.tensors, {_HEADER_KEY: info.model_dump_json(exclude_none=True)}),
        )

    def write_weights(self, learner: Learner) -> None:
        """A user's module cannot be loaded from its ONNX export."""
        if not isinstance(learner.model, StoredModel):
            scale = {LOGIT_SCALE: json.dumps(learner.model.scale * learner.sharpness)}
            write_file(self.path / outputs.RUN_WEIGHTS, tensor_bytes(learner.weights, scale))

    def check_same_code(self, info: RunInfo, learner: Learner) -> None:
        for name, then in info.code.items():
            now = learner.code_marks.get(name, then if name == "loss" else "")
            if not (np.allclose(now, then, rtol=1e-4, atol=1e-6) if name == "loss" else now == then):
                began = (
                    "it gives other values than it did" if name == "loss" else f"the run began with {then}"
                )
                raise SevensError(
                    f"cannot resume {self.path} with another {name.split()[0]}: {began}. Give the same "
                    f"one, or train on in another folder with --set start_from={self.path}"
                )

    def check_plays_as_saved(self, learner: Learner) -> None:
        """A user's code may have changed since the last save, and the next would replace the agent."""
        model, path = learner.model, outputs.run_agent(self.path)
        if not isinstance(model, OwnModel) or not learner.steps or not path.exists():
            return
        agent, weights = read_onnx_player(path, None), learner.weights
        if agent.origin.get("steps") != learner.steps:  # a save was cut short before its last file, the state
            with blaming(self.path / outputs.RUN_WEIGHTS):
                weights = read_tensors(read_bytes(self.path / outputs.RUN_WEIGHTS, _MAX_STATE_BYTES)).tensors
        if not model.plays_as(agent, weights, logit_scale_in(agent.origin)):
            raise SevensError(
                f"cannot resume {self.path}: with the saved weights, the network no longer plays as "
                f"{path.name} "
                "does, so its code has changed. Put the code back, or train on in another folder with "
                f"--set start_from={self.path}"
            )

    def write_agent(self, stems: Sequence[str], learner: Learner, config: Config) -> None:
        # An agent gets passed around, so it names other files without their folders.
        settings = config.model_dump(exclude={"tables", "evaluate_against"}) | {
            **{name: Path(getattr(config, name)).name for name in SINGLE_AGENTS},
            "opponents": [[Path(spec).name, share] for spec, share in config.opponents.items()],
        }
        origin = {
            "source": "sevens train",
            "steps": learner.steps,
            "config": settings,
            LOGIT_SCALE: learner.model.scale * learner.sharpness,
            "versions": versions("torch"),
        }
        content = learner.model.agent_file(
            learner.weights, learner.sharpness, AgentMetadata(_rules_of(config), origin, config.deterministic)
        )
        for stem in stems:
            write_file(self.path / (stem + learner.model.suffix), content)

    def log(self, steps: int, figures: dict[str, Any]) -> None:
        """TensorBoard's own writer has a thread, which would hide a full disk from us."""
        summary = Summary(
            value=[Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        )
        try:
            self._log.parent.mkdir(exist_ok=True)
            with self._log.open("ab") as file:
                RecordWriter(file).write(
                    Event(wall_time=time.time(), step=steps, summary=summary).SerializeToString()
                )
        except OSError as error:
            raise SevensError(f"cannot write {self._log}: {error.strerror}") from error


def _rules_of(config: Config) -> list[dict[str, Any]]:
    return [mix.model_dump(exclude={"rules"}) for mix in config.tables]
