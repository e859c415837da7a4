"""All that a run needs to go on."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from sevens_env._util.schema import Document, whole
from sevens_env.training._config import FORMAT_VERSION, Settings
from sevens_env.training._models.model import Tensors

Count = Annotated[int, whole(0, 2**63)]


@dataclass
class LearnerState:
    """Of one stage."""

    steps: int = 0
    updates: int = 0
    tensors: Tensors = field(default_factory=dict)
    temperature: float = 1.0

    def under(self, prefix: str) -> Tensors:
        start = f"{prefix}/"
        return {name[len(start) :]: each for name, each in self.tensors.items() if name.startswith(start)}


def named(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": values for name, values in tensors.items()}


class Evaluation(Document):
    steps: int
    stage: str | None = None
    seconds: float
    cpu_seconds: float | None = None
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
    steps: Count = 0  # of all stages
    stage: Count = 0
    updates: Count = 0  # of this stage
    temperature: Annotated[float, Field(gt=0)] = 1.0
    seconds: float = 0.0
    cpu_seconds: dict[str, float] = Field(default={})  # by stage, in the first rank
    evaluations: tuple[Evaluation, ...] = ()
    best_since: Count = 0  # earlier evaluations had other rules or opponents
    settings: Settings = Field(default={})  # as config.toml held them
    reading_share: float = 0.0
    changes: tuple[str, ...] = ()  # that resumes made
    files: dict[str, str] = Field(default={})  # the hash of each agent that the settings name
    code: dict[str, dict[str, Any]] = Field(default={})  # by stage: marks that tell code from its namesakes

    def with_changes(self, **changes: Any) -> "RunInfo":
        return self.model_copy(update=changes)
