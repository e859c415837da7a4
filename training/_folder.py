"""A run folder. Every file in it is replaced atomically, and `state.safetensors` alone is resumed from."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import filelock
import safetensors
import safetensors.numpy
import tomli_w
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from sevens_env._base.errors import SevensError, blaming
from sevens_env._base.files import PathLike, write_file
from sevens_env._base.schema import Document, whole
from sevens_env._base.version import versions
from sevens_env._core.rules import RULE_FIELDS
from sevens_env._formats.agent_file import agent_bytes, header_for
from sevens_env._networks.moves import MovesNetwork, moves_shape
from sevens_env._networks.network import Network
from sevens_env.training._config import Config, read_config
from sevens_env.training._learner import LearnerState

_LIBRARIES = ("torch", "stable-baselines3", "sb3-contrib")
_HEADER_KEY = "sevens_env_run"


class Evaluation(Document):
    steps: int
    seconds: float
    opponent: str
    games: int
    win_rate: float
    win_rate_interval: tuple[float, float]
    reward: float
    reward_interval: tuple[float, float]


class Journal(Document):
    """All of a run's state that is not a tensor."""

    format_version: int = 1
    steps: Annotated[int, whole(0, 2**63)] = 0
    updates: Annotated[int, whole(0, 2**63)] = 0
    seconds: float = 0.0
    evaluations: tuple[Evaluation, ...] = ()


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._config_file, self._state_file = self.path / "config.toml", self.path / "state.safetensors"
        self._log = self.path / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps a second trainer out. The lock goes with the process, however it ends."""
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise SevensError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise SevensError(f"cannot use {self.path} as a run folder: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def check_unused(self) -> None:
        if self._config_file.exists() or self._state_file.exists():
            raise SevensError(
                f"{self.path} already holds a run; add --resume to go on, or choose another folder"
            )
        ours = ("*.safetensors", "checkpoints", "evaluations.json", "versions.json", "learning-curve.png")
        if in_the_way := [path for pattern in ours for path in self.path.glob(pattern)]:
            raise SevensError(
                f"a run in {self.path} could overwrite {in_the_way[0].name}; choose another folder"
            )

    def read_config(self) -> Config:
        if not self._config_file.is_file():
            raise SevensError(f"{self.path} holds no run to resume; leave out --resume to start one")
        return read_config(self._config_file)

    def write_config(self, config: Config) -> None:
        stored = config.model_dump(mode="json", exclude={"tables": {"__all__": {"rules"}}})
        write_file(self._config_file, tomli_w.dumps(stored))
        write_file(self.path / "versions.json", json.dumps(versions(*_LIBRARIES), indent=1) + "\n")

    def read_state(self, config: Config) -> tuple[Journal, LearnerState] | None:
        """None if the run was stopped before its first save."""
        if not self._state_file.exists():
            return None
        with blaming(self._state_file):
            try:
                with safetensors.safe_open(self._state_file, framework="numpy") as file:
                    journal = Journal.parse_json((file.metadata() or {}).get(_HEADER_KEY, ""))
                    tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            except safetensors.SafetensorError as error:
                raise SevensError(f"is damaged ({error})") from None
            for name, shape in MovesNetwork.tensor_shapes(moves_shape(config.widths)).items():
                if getattr(tensors.get(f"network/{name}"), "shape", None) != shape:
                    raise SevensError(
                        f"does not hold {name} for the widths {list(config.widths)} in config.toml"
                    )
        return journal, LearnerState(journal.steps, journal.updates, tensors)

    def write_state(self, journal: Journal, state: LearnerState) -> None:
        write_file(
            self._state_file, safetensors.numpy.save(state.tensors, {_HEADER_KEY: journal.model_dump_json()})
        )

    def write_agent(self, name: str, network: Network, config: Config, steps: int) -> None:
        rules = [mix.model_dump(include={"weight", *RULE_FIELDS}) for mix in config.tables]
        # An agent gets passed around, so it names other files without their folders.
        settings = config.model_dump(exclude={"tables", "evaluate_against"}) | {
            "start_from": Path(config.start_from).name,
            "opponents": [[Path(spec).name, share] for spec, share in config.opponents.items()],
        }
        origin = {
            "source": "sevens train",
            "steps": steps,
            "config": settings,
            "versions": versions(*_LIBRARIES),
        }
        write_file(self.path / name, agent_bytes(network, header_for(network, rules, origin)))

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
