"""A training config: its fields, and reading it from TOML."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import reduce
from itertools import chain, product
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import BeforeValidator, Field, JsonValue, model_validator

from sevens_env._agents.formats.migrations import SINGLE_AGENTS, with_current_names
from sevens_env._agents.formats.specs import absolute_spec
from sevens_env._agents.networks.network import Widths
from sevens_env._evaluation.matches import MAX_GAMES
from sevens_env._game.chance import MAX_SEED
from sevens_env._game.observations.encodings import ENCODINGS, Requirements, requirements_of
from sevens_env._game.rules import RULE_FIELDS, Rules, RulesLike, checked_field, resolve_rules
from sevens_env._util.errors import SevensError, blaming, shown, unknown
from sevens_env._util.files import (
    PathLike,
    is_meant_as_file,
    note_built_in,
    read_toml,
    shipped_files,
    tidy_keys,
)
from sevens_env._util.schema import Document, choice, whole

SELF, SNAPSHOTS = "self", "snapshots"
MOVES, READING = "moves", "reading"
PLAYOUTS, CRITIC, RANKING, DISTILLATION = "playouts", "critic", "ranking", "distillation"
ADAM, MUON = "adam", "muon"
FORMAT_VERSION = 6
_OBSERVATIONS = {MOVES: "compact", READING: "history"}
_READING_WIDTHS = (32, 32)
_MAX_STEPS = 10**13
_BEARING_ON_EACH_OTHER = ("players", "opening", "build", "scoring", "knockout", "suits", "ranks")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


FieldValues = Annotated[list[Any], BeforeValidator(_listed), Field(max_length=100)]
Rate = Annotated[float, Field(ge=0, le=1e30)]


class RuleMix(Document):
    """A share of the training tables. Each table draws every rule field from that field's list."""

    weight: Annotated[float, Field(gt=0, le=1e9)] = 1.0
    rules: str = "indian"
    players: FieldValues = Field(default=[])
    opening: FieldValues = Field(default=[])
    sevens_first: FieldValues = Field(default=[])
    ace: FieldValues = Field(default=[])
    build: FieldValues = Field(default=[])
    scoring: FieldValues = Field(default=[])
    ace_points: FieldValues = Field(default=[])
    rounds: FieldValues = Field(default=[])
    reward: FieldValues = Field(default=[])
    courts: FieldValues = Field(default=[])
    passes: FieldValues = Field(default=[])
    knockout: FieldValues = Field(default=[])
    suits: FieldValues = Field(default=[])
    ranks: FieldValues = Field(default=[])

    def resolved(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """With every field spelt out, so that a run needs no other file."""
        usual, choices = Rules.load(self.rules), {}
        for name in RULE_FIELDS:
            given = _listed(overrides.get(name, getattr(self, name) or getattr(usual, name)))
            choices[name] = [checked_field(name, value) for value in given]
        return {"weight": self.weight, **choices}

    def choices(self, name: str) -> list[Any]:
        return getattr(self, name) or [getattr(Rules, name)]

    @property
    def first_rules(self) -> Rules:
        return Rules(**{name: self.choices(name)[0] for name in RULE_FIELDS})

    @property
    def requirements(self) -> Requirements:
        """Of every rule set that can be drawn. One that cannot be played is a `SevensError`."""
        lists = (dict.fromkeys(self.choices(name)) for name in _BEARING_ON_EACH_OTHER)
        drawn = (
            Rules(**dict(zip(_BEARING_ON_EACH_OTHER, values, strict=True))) for values in product(*lists)
        )
        first = self.first_rules
        singly = (
            replace(first, **{name: value}) for name in ("courts", "passes") for value in self.choices(name)
        )
        if all(len(set(self.choices(name))) == 1 for name in RULE_FIELDS):
            return requirements_of(self.first_rules)
        return reduce(or_, map(requirements_of, chain(drawn, singly)))._replace(rules=None)


class Config(Document):
    """docs/config.md explains each field."""

    format_version: int = FORMAT_VERSION
    steps: Annotated[int, whole(1, _MAX_STEPS)] = 4_000_000
    seed: Annotated[int, whole(0, MAX_SEED)] = 0
    start_from: str = ""
    deterministic: bool = False
    network: Annotated[str, Field(max_length=1000)] = MOVES
    network_options: dict[str, JsonValue] = Field(default={})
    observation: Annotated[str, choice(*ENCODINGS)] = "compact"
    widths: Annotated[Widths, Field(min_length=1)] = (64, 32)
    reading_share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    tables: Annotated[list[RuleMix], Field(min_length=1, max_length=1000)] = Field(default=[RuleMix()])
    opponents: Annotated[dict[str, Rate], Field(min_length=1, max_length=100)] = Field(default={SELF: 1.0})
    mixed_tables: bool = False
    snapshot_every: Annotated[int, whole(1, _MAX_STEPS)] = 2_000_000
    snapshots_kept: Annotated[int, whole(1, 100)] = 8

    method: Annotated[str, choice(PLAYOUTS, CRITIC, RANKING, DISTILLATION)] = PLAYOUTS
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

    evaluate_against: Annotated[list[str], BeforeValidator(_listed), Field(min_length=1, max_length=20)] = (
        Field(default=["random", "heuristic"])
    )
    evaluations: Annotated[int, whole(1, 1000)] = 10
    evaluation_games: Annotated[int, whole(1, MAX_GAMES)] = 10_000
    save_every_seconds: Rate = 15.0

    device: str = "cpu"
    threads: Annotated[int, whole(1, 256)] = 2

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if not any(self.opponents.values()):
            raise SevensError("opponents needs at least one weight above zero")
        if self.loss and self.method in (RANKING, DISTILLATION):
            raise SevensError(
                f"your own loss needs advantages, which {self.method} lacks; use critic or playouts"
            )
        if bool(self.teacher) != (self.method == DISTILLATION):
            raise SevensError("a teacher and the method distillation go together: set both, or neither")
        if self.behaviour_agent and self.method == CRITIC:
            raise SevensError(
                "the method critic learns from the learner's own matches, so it takes no behaviour_agent"
            )
        return self

    def scheduled(self, name: str, progress: float) -> float:
        first, final = getattr(self, name), getattr(self, f"final_{name}")
        return float(final + (1 - progress) * (first - final))

    @property
    def sharpness(self) -> float:
        """A ranking's logits are odds of doing better: sampled as they are, they would throw games away."""
        return 1 / self.temperature if self.method in (RANKING, DISTILLATION) else 1.0

    @property
    def first_stage_steps(self) -> int:
        return self.steps - int(self.steps * self.reading_share * (self.network == MOVES))

    def second_stage(self, widths: tuple[int, ...] = _READING_WIDTHS) -> Self:
        """A `reading` network is built on the `moves` one, and learns to correct it by ranking.

        What the user gave to learn from, a teacher or a loss, stays, with the method that serves it.
        """
        method = self.method if self.teacher or self.loss else RANKING
        changed = {"network": READING, "observation": _OBSERVATIONS[READING], "method": method}
        return self.model_copy(update=changed | {"widths": widths})

    @property
    def main_rules(self) -> Rules:
        """The rules that periodic evaluations use: the first of everything listed."""
        return self.tables[0].first_rules

    @property
    def requirements(self) -> Requirements:
        return reduce(or_, (mix.requirements for mix in self.tables))


def shipped_configs() -> dict[str, Path]:
    return shipped_files("configs", ".toml")


def read_config(source: PathLike) -> Config:
    """A shipped config by name, or a TOML file, whose relative paths start from its own folder."""
    fields, folder = config_fields(source)
    with blaming(source):
        return parsed_config(fields, folder)


def config_fields(source: PathLike) -> tuple[dict[str, Any], Path]:
    name = source.strip().lower() if isinstance(source, str) else ""
    path = shipped_configs().get(name)
    if path and os.path.isfile(source):
        note_built_in(name, Path(source).absolute())
    if path is None and not is_meant_as_file(source):
        raise SevensError(f"{unknown('config', str(source), shipped_configs())}, or give a TOML file's path")
    path = path or Path(source)
    with blaming(source):
        return with_current_names(tidy_keys(read_toml(path)), path.parent), path.parent


def parsed_config(fields: dict[str, Any], folder: Path) -> Config:
    return _resolved(Config.parse(fields), folder, {})


def overridden(config: Config, rules: RulesLike, overrides: dict[str, Any]) -> Config:
    """`overrides` holds config fields and rule fields alike; `rules` replaces the whole mix of tables."""
    fields = tidy_keys(overrides)
    rule_fields = {name: fields.pop(name) for name in RULE_FIELDS if name in fields}
    if rules is not None:
        fields["tables"] = [asdict(resolve_rules(rules, {}))]
    for name in fields.keys() & {"opponents", "evaluate_against", *SINGLE_AGENTS}:
        fields[name] = _as_text(name, fields[name])
    # Our networks fix their own observation, so one that was only implied does not carry over.
    kept = config.model_dump(exclude={"observation"} if config.network in _OBSERVATIONS else None)
    return _resolved(Config.parse(kept | fields), Path(), rule_fields)


def _as_text(name: str, specs: Any) -> Any:
    """Agent specs as a config holds them, in whatever container they came."""
    if isinstance(specs, Mapping):
        return {_as_text(name, spec): share for spec, share in specs.items()}
    if isinstance(specs, list | tuple):
        return [_as_text(name, spec) for spec in specs]
    if callable(specs):
        raise SevensError(
            f"{name} cannot hold {shown(specs)}, since a run must be able to load it again to resume: export "
            'it with export_agent and give the file, or name it as "module:name"'
        )
    return os.fspath(specs) if isinstance(specs, os.PathLike) else specs


def _resolved(config: Config, folder: Path, rule_fields: dict[str, Any]) -> Config:
    tables = []
    for number, mix in enumerate(config.tables, 1):
        beside = folder / mix.rules
        located = mix.model_copy(update={"rules": str(beside)}) if beside.suffix else mix
        with blaming(f"tables.{number}"):
            tables.append(RuleMix.parse(located.resolved(rule_fields)))
            tables[-1].requirements  # noqa: B018 (which refuses rules that cannot be played)
    opponents: dict[str, float] = {}
    for spec, weight in config.opponents.items():
        name = spec.lower() if spec.lower() in (SELF, SNAPSHOTS) else absolute_spec(spec, folder)
        opponents[name] = opponents.get(name, 0) + weight
    located_fields = {
        **_network_fields(config),
        "format_version": FORMAT_VERSION,
        **{name: (spec := getattr(config, name)) and absolute_spec(spec, folder) for name in SINGLE_AGENTS},
        "tables": [mix.model_dump() for mix in tables],
        "opponents": opponents,
        "evaluate_against": [absolute_spec(spec, folder) for spec in config.evaluate_against],
        "device": config.device.lower(),
    }
    return Config.parse(config.model_dump() | located_fields)


def _network_fields(config: Config) -> dict[str, str]:
    name = config.network.lower()
    if name not in _OBSERVATIONS:
        if ":" not in name:
            raise SevensError(f"{unknown('network', config.network, _OBSERVATIONS)}, or give module:name")
        try:
            tomli_w.dumps(config.network_options)
        except TypeError as error:
            raise SevensError(f"network_options must be values that TOML can hold: {error}") from None
        return {}
    if "observation" in config.model_fields_set and config.observation != _OBSERVATIONS[name]:
        raise SevensError(
            f"the network {name} takes the observation {_OBSERVATIONS[name]}; another needs your own network"
        )
    if config.network_options:
        raise SevensError(f"network_options are for your own network; the network {name} takes widths")
    if name == READING and (len(config.widths) != 2 or not config.start_from):
        raise SevensError(
            'the network reading needs two widths, and a start_from to build on, such as "champion"'
        )
    return {"network": name, "observation": _OBSERVATIONS[name]}
