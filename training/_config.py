"""The settings of one stage of a training run."""

import os
import re
from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue

from sevens_env._agents.formats.migrations import SINGLE_AGENTS
from sevens_env._agents.formats.specs import parse_spec, shipped_agents, with_paths
from sevens_env._agents.networks.network import Widths
from sevens_env._evaluation.matches import MAX_GAMES
from sevens_env._game.chance import MAX_SEED
from sevens_env._game.observations.encodings import ENCODINGS, Requirements
from sevens_env._game.rules import RULE_FIELDS, Rules
from sevens_env._util.schema import Document, choice, whole
from sevens_env.training._rule_mix import Listed, RuleMix

FORMAT_VERSION, MAX_STEPS = 7, 10**13
SELF, SNAPSHOTS = "self", "snapshots"
MOVES, READING, OWN = "moves", "reading", "own"
STAGE = "stage:"  # before a stage's name, it stands for the agent that the stage ended with
ADAM, MUON = "adam", "muon"
OBSERVATIONS = {MOVES: "compact", READING: "history"}  # of our networks
SCHEDULED = ("learning_rate", "entropy")  # each has a final_ value too

Settings = dict[str, Any]
Rate = Annotated[float, Field(ge=0, le=1e30)]


class Config(Document):
    """docs/config.md explains each field."""

    format_version: int = FORMAT_VERSION
    steps: Annotated[int, whole(0, MAX_STEPS)] = 4_000_000
    seed: Annotated[int, whole(0, MAX_SEED)] = 0
    start_from: str = ""
    deterministic: bool = False
    network: Annotated[str, Field(max_length=1000)] = MOVES
    network_options: dict[str, JsonValue] = Field(default={})
    observation: Annotated[str, choice(*ENCODINGS)] = "compact"
    widths: Annotated[Widths, Field(min_length=1)] = (64, 32)
    tables: Annotated[list[RuleMix], Field(min_length=1, max_length=1000)] = Field(default=[RuleMix()])
    opponents: Annotated[dict[str, Rate], Field(min_length=1, max_length=100)] = Field(default={SELF: 1.0})
    mixed_tables: bool = False
    snapshot_every: Annotated[int, whole(1, MAX_STEPS)] = 2_000_000
    snapshots_kept: Annotated[int, whole(1, 100)] = 8

    method: str = "playouts"
    playout_agent: str = ""
    behaviour_agent: str = ""
    teacher: str = ""
    loss: Annotated[str, Field(max_length=1000)] = ""
    batch: Annotated[int, whole(64, 2_000_000)] = 32_768
    minibatches: Annotated[int, whole(1, 1024)] = 4
    epochs: Annotated[int, whole(1, 100)] = 1
    optimizer: Annotated[str, choice(ADAM, MUON)] = ADAM
    learning_rate: Rate = 0.004
    final_learning_rate: Rate = 0.0001
    entropy: Rate = 0.008
    final_entropy: Rate = 0.001
    clip_range: Annotated[float, Field(gt=0, le=10)] = 0.2
    max_gradient_norm: Annotated[float, Field(gt=0, le=1e30)] = 0.5
    gae_lambda: Annotated[float, Field(ge=0, le=1)] = 0.7
    temperature: Annotated[float, Field(ge=1e-4, le=100)] = 0.02

    evaluate_against: Annotated[list[str], Listed, Field(min_length=1, max_length=20)] = Field(
        default=["random", "heuristic"]
    )
    evaluations: Annotated[int, whole(1, 1000)] = 10
    evaluation_games: Annotated[int, whole(1, MAX_GAMES)] = 10_000
    save_every_seconds: Rate = 15.0
    device: str = "cpu"
    threads: Annotated[int, whole(1, 256)] = 2

    def scheduled(self, name: str, progress: float) -> float:
        first, final = getattr(self, name), getattr(self, f"final_{name}")
        return float(final + (1 - progress) * (first - final))

    def with_specs(self, change: Callable[[str], str]) -> Self:
        """With `change` applied to each agent that it names."""
        opponents: dict[str, float] = {}
        for spec, share in self.opponents.items():
            name = spec.lower() if spec.lower() in (SELF, SNAPSHOTS) else change(spec)
            opponents[name] = opponents.get(name, 0) + share
        specs = {name: (spec := getattr(self, name)) and change(spec) for name in SINGLE_AGENTS}
        lists = {"opponents": opponents, "evaluate_against": list(map(change, self.evaluate_against))}
        return self.model_copy(update=specs | lists)

    @property
    def specs(self) -> list[str]:
        singles = filter(None, (getattr(self, name) for name in SINGLE_AGENTS))
        return [*singles, *self.opponents, *self.evaluate_against]

    @property
    def files(self) -> list[str]:
        """What its agents are read from: paths, earlier stages and shipped networks."""
        parts: list[str] = []
        for spec in self.specs:
            with_paths(parse_spec(spec), lambda part: parts.append(part) or part)  # type: ignore[func-returns-value]
        named = (part for spec in self.specs for part in re.split("[:@]", spec))
        return [
            *(each for each in parts if os.path.isabs(each) or each.startswith(STAGE)),
            *filter(shipped_agents().get, named),
        ]

    @property
    def kind(self) -> str:
        return self.network if self.network in OBSERVATIONS else OWN

    @property
    def main_rules(self) -> Rules:
        """The rules that periodic evaluations use: the first of everything listed."""
        return Rules(**{name: self.tables[0].choices(name)[0] for name in RULE_FIELDS})

    @property
    def requirements(self) -> Requirements:
        return reduce(or_, (mix.requirements for mix in self.tables))

    def as_stored(self) -> Settings:
        return self.model_dump(mode="json", exclude={"tables": {"__all__": {"rules"}}})
