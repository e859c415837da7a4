"""A run folder. Every file in it is replaced atomically, and `state.safetensors` alone is resumed from."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import tomli_w
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sevens_env._agents.formats import migrations
from sevens_env._agents.formats.agent_file import AgentMetadata
from sevens_env._agents.formats.exporting import stored_network
from sevens_env._agents.formats.loading import load_player
from sevens_env._game.rules import RULE_FIELDS
from sevens_env._util import outputs
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import DRAFTS, PathLike, read_bytes, read_toml, tidy_keys, write_file
from sevens_env._util.tensors import read_tensors, tensor_bytes
from sevens_env.training._config import OWN, Config, Settings
from sevens_env.training._learner import Learner
from sevens_env.training._models.model import Tensors
from sevens_env.training._runs.state import RunInfo
from sevens_env.training._settings.layers import Layer, layer_of
from sevens_env.training._settings.plan import Plan

_MAX_STATE_BYTES = 32 * 2**30


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.config_file, self._state_file = self.path / outputs.RUN_CONFIG, self.path / outputs.RUN_STATE
        self._log = self.path / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"

    def of_stage(self, name: str) -> "RunFolder":
        return RunFolder(self.path.absolute() / outputs.RUN_STAGES / name)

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
            for inside in (".", outputs.RUN_CHECKPOINTS, f"{outputs.RUN_STAGES}/*"):
                for draft in self.path.glob(f"{inside}/{DRAFTS}"):
                    draft.unlink()  # left by a process that was killed
            yield
        finally:
            lock.release()
            if is_new and {each.name for each in self.path.glob("*")} <= {".lock"}:  # the run was refused
                shutil.rmtree(self.path, ignore_errors=True)

    @property
    def holds_a_run(self) -> bool:
        return self.config_file.exists() or self._state_file.exists()

    def check_unused(self) -> None:
        if self.holds_a_run:
            raise SevensError(
                f"{self.path} already holds a run; add --resume to go on, or choose another folder"
            )
        ours = ["*.safetensors", f"{outputs.RUN_AGENT}.onnx", f"{outputs.RUN_BEST}.onnx", outputs.RUN_STAGES]
        ours += [outputs.RUN_CHECKPOINTS, outputs.RUN_EVALUATIONS, outputs.RUN_VERSIONS, outputs.RUN_CURVE]
        if found := next((path for pattern in ours for path in self.path.glob(pattern)), None):
            raise SevensError(f"a run in {self.path} could overwrite {found.name}; choose another folder")

    def not_the_same(self, what: str) -> SevensError:
        return SevensError(
            f"cannot resume {self.path} with another {what}. Give the same one, or train on in another "
            f"folder with --set start_from={self.path}"
        )

    def read(self) -> tuple[Layer, RunInfo | None, Tensors]:
        """Its config and its state. It has none if it was stopped before its first save."""
        if not self.config_file.is_file():
            raise SevensError(f"{self.path} holds no run to resume; leave out --resume to start one")
        with blaming(self.config_file):
            fields = migrations.current_run_settings(tidy_keys(read_toml(self.config_file)), self.path)
            layer_of(fields, self.path)
            # A run writes every key, so a default in place of one would be a change that nobody asked for.
            missing = [name for name in (*Config.model_fields, "reading_share") if name not in fields]
            for table in map(tidy_keys, fields.get("tables", [])):
                missing += [f"{name} in [[tables]]" for name in ("weight", *RULE_FIELDS) if name not in table]
            if missing:
                raise SevensError(
                    f"has lost {missing[0]}, so the run's settings are unknown; put it back to resume"
                )
        if os.path.lexists(self._state_file):
            fields, info, tensors = self._read_state(fields)
        else:
            self._check_nothing_was_learned()
            fields, info, tensors = migrations.current_config(fields, self.path), None, {}
        return layer_of(fields, self.path)._replace(source=str(self.config_file)), info, tensors

    def _read_state(self, fields: Settings) -> tuple[Settings, RunInfo | None, Tensors]:
        with blaming(self._state_file):
            metadata, tensors = read_tensors(read_bytes(self._state_file, _MAX_STATE_BYTES))
            if not any(name.startswith("network/") for name in tensors):
                raise SevensError("holds no network")
            try:
                if "settings" not in (header := json.loads(metadata[outputs.RUN_HEADER])):
                    with suppress(SevensError):  # in the first format, only its agent records any
                        header["settings"] = {"tables": stored_network(outputs.run_agent(self.path))[1].rules}
                fields, header = migrations.current_run(fields, header, tensors, self.path)
            except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
                raise SevensError("is not a run's state") from None
            tensors = tensors if ":" in str(fields["network"]) else migrations.with_current_rows(tensors)
            return fields, RunInfo.parse(header), tensors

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
                f"overwrite its agents. To train on from them, use another folder with "
                f"--set start_from={self.path}"
            )

    def read_versions(self) -> dict[str, str]:
        """Those that it last ran with. Resuming does not need the file."""
        with suppress(SevensError, TypeError, ValueError):
            return dict(json.loads(read_bytes(self.path / outputs.RUN_VERSIONS, 2**16)))
        return {}

    def write_config(self, plan: Plan) -> None:
        summary = "".join(f"# {plan.in_words(name)}\n" for name in plan.stages if len(plan.stages) > 1)
        write_file(self.config_file, summary + tomli_w.dumps(plan.as_stored()))

    def write_json(self, name: str, content: object) -> None:
        write_file(self.path / name, json.dumps(content, indent=1) + "\n")

    def write_state(self, info: RunInfo, tensors: Tensors) -> None:
        header = {outputs.RUN_HEADER: info.model_dump_json(exclude_none=True)}
        write_file(self._state_file, tensor_bytes(tensors, header))

    def write_agent(self, stems: Sequence[str], learner: Learner, origin: dict[str, Any]) -> None:
        config, model = learner.config, learner.model
        if config.kind == OWN and outputs.RUN_AGENT in stems:  # a module cannot be loaded from its export
            facts = {"temperature": json.dumps(model.temperature)}
            write_file(self.path / outputs.RUN_WEIGHTS, tensor_bytes(learner.weights, facts))
        metadata = AgentMetadata(
            config.as_stored()["tables"], origin, config.deterministic, model.temperature
        )
        content = model.agent_file(learner.weights, metadata)
        for stem in stems:
            write_file(self.path / (stem + model.suffix), content)

    def log(self, steps: int, figures: dict[str, Any]) -> None:
        """TensorBoard's own writer has a thread, which would hide a full disk from us."""
        summary = Summary(value=[Summary.Value(tag=tag, simple_value=each) for tag, each in figures.items()])
        event = Event(wall_time=time.time(), step=steps, summary=summary)
        try:
            self._log.parent.mkdir(exist_ok=True)
            with self._log.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise SevensError(f"cannot write {self._log}: {error.strerror}") from error
