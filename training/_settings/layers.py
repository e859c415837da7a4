"""What a config file or the arguments set, each value checked by itself."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import tomli_w
from pydantic import Field
from torch import nn

from sevens_env._agents.formats.migrations import SINGLE_AGENTS, current_config
from sevens_env._agents.formats.specs import absolute_spec
from sevens_env._game.rules import RULE_FIELDS, resolve_rules
from sevens_env._util import files
from sevens_env._util.errors import SevensError, blaming, shown, unknown
from sevens_env._util.values import one_of
from sevens_env.training._config import FORMAT_VERSION, OBSERVATIONS, STAGE, Config, Settings
from sevens_env.training._methods import METHODS
from sevens_env.training._settings.plan import OF_THE_WHOLE_RUN

SHIPPED, OLDER, CURRENT = "shipped", "older", "current"


class Layer(NamedTuple):
    run: Settings  # for every stage
    stages: dict[str, Settings]
    source: str = ""  # the file, for messages
    age: str = CURRENT  # which decides what happens to a setting that has no effect


class _Written(Config):
    reading_share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    stages: Annotated[dict[str, Settings], Field(max_length=32)] = Field(default={})


def shipped_configs() -> dict[str, Path]:
    return files.shipped_files("configs", ".toml")


def file_layer(source: files.PathLike) -> Layer:
    """A shipped config by name, or a TOML file, whose relative paths start from its own folder."""
    name = source.strip().lower() if isinstance(source, str) else ""
    path = shipped_configs().get(name)
    if path and os.path.isfile(source):
        files.note_built_in(name, Path(source).absolute())
    if path is None and not files.is_meant_as_file(source):
        raise SevensError(f"{unknown('config', str(source), shipped_configs())}, or give a TOML file's path")
    path = path or Path(source)
    with blaming(source):
        layer = layer_of(current_config(files.tidy_keys(files.read_toml(path)), path.parent), path.parent)
    is_shipped = path in shipped_configs().values()
    return layer._replace(source=str(source), age=SHIPPED if is_shipped else layer.age)


def argument_layer(arguments: Settings, code: dict[str, Any]) -> Layer:
    """A network or a loss that is given as an object goes into `code`, under the name that stands for it."""
    fields = files.tidy_keys(arguments)
    if not isinstance(stages := fields.pop("stages", {}), Mapping):
        raise SevensError(f"stages must map a stage's name to its settings, not {shown(stages)}")
    stages = _Written.parse({"stages": files.tidy_keys(dict(stages))}).stages
    for key in [key for key in fields if key.startswith("stages.") and key.count(".") == 2]:
        stages.setdefault(key.split(".")[1], {})[key.split(".")[2]] = fields.pop(key)
    return layer_of(fields | {"stages": stages}, Path(), code)._replace(age=CURRENT)


def layer_of(fields: Settings, folder: Path, code: dict[str, Any] | None = None) -> Layer:
    """Only arguments come with `code`, and only they may hold rule fields."""
    run, stages = _checked(fields, folder, code), {}
    for name, settings in files.tidy_keys(run.pop("stages", {})).items():
        with blaming(f"stages.{name}"):
            if not re.fullmatch(r"[a-z0-9_]{1,40}", name):
                raise SevensError("a stage's name is up to 40 letters, digits and underscores")
            stages[name] = _checked(settings, folder, code)
            if shared := stages[name].keys() & {*OF_THE_WHOLE_RUN, "reading_share", "stages"}:
                raise SevensError(f"{min(shared)} is for the whole run, and cannot be set for one stage")
    is_older = run.pop("format_version", FORMAT_VERSION) < FORMAT_VERSION
    return Layer(run, stages, age=OLDER if is_older else CURRENT)


def _checked(fields: Settings, folder: Path, code: dict[str, Any] | None) -> Settings:
    fields, rule_fields = files.tidy_keys(fields), {}
    if code is not None:
        rule_fields = {name: fields.pop(name) for name in RULE_FIELDS if name in fields}
        if (rules := fields.pop("rules", None)) is not None:
            fields["tables"] = [asdict(resolve_rules(rules, {}))]
        for name in fields.keys() & {"opponents", "evaluate_against", *SINGLE_AGENTS}:
            fields[name] = _as_text(name, fields[name])
        if isinstance(fields.get("network"), nn.Module):
            raise SevensError(
                "network must make a module, so that a seed fixes its weights: give its class or a function"
            )
        for name in ("network", "loss"):
            if (given := fields.pop(name, None)) is not None:
                fields[name] = _named(given, code) if callable(given) else given
    written = _Written.parse(fields).with_specs(
        lambda spec: (
            spec.lower().replace("-", "_") if spec.lower().startswith(STAGE) else absolute_spec(spec, folder)
        )
    )
    if written.network.lower() not in OBSERVATIONS and ":" not in written.network:
        raise SevensError(f"{unknown('network', written.network, OBSERVATIONS)}, or give module:name")
    if not any(written.opponents.values()):
        raise SevensError("opponents needs at least one weight above zero")
    try:
        tomli_w.dumps(written.network_options)
    except TypeError as error:
        raise SevensError(f"network_options must be values that TOML can hold: {error}") from None
    tables = []
    for number, mix in enumerate(written.tables, 1):
        beside = folder / mix.rules
        with blaming(f"tables.{number}"):
            tables.append(
                mix.model_copy(update={"rules": str(beside)} if beside.suffix else {}).spelt_out({})
            )
    tidy = dict(written) | {
        "network": written.network if ":" in written.network else written.network.lower(),
        "method": one_of("method", written.method, tuple(METHODS)),
        "device": written.device.lower(),
        "tables": tables,
    }
    return {name: tidy[name] for name in fields} | rule_fields


def _named(given: Any, code: dict[str, Any]) -> str:
    named = getattr(given, "func", given)
    name = f"{named.__module__}:{getattr(named, '__qualname__', f'{type(named).__qualname__}.<instance>')}"
    # A partial's name alone would mean something else, so it is written as one that cannot be imported.
    name += "" if named is given else ".<partial>"
    if code.setdefault(name, given) is not given:
        raise SevensError(f"two different objects are both called {name}; give each a name of its own")
    return name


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
