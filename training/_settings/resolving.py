"""The one place where settings are resolved. Each takes effect, or is refused.

A stage's layers are: the defaults, what its start carries, the file, the file's table for that stage, the
arguments, and the arguments for that stage.
"""

import logging
from collections.abc import Callable
from typing import NamedTuple

from sevens_env._game.rules import RULE_FIELDS
from sevens_env._util.errors import SevensError, blaming, unknown
from sevens_env.training._config import (
    MOVES,
    MUON,
    OBSERVATIONS,
    OWN,
    READING,
    SCHEDULED,
    STAGE,
    Config,
    Settings,
)
from sevens_env.training._methods import METHODS
from sevens_env.training._settings.layers import CURRENT, OLDER, SHIPPED, Layer
from sevens_env.training._settings.plan import OF_A_NETWORK, Plan, fitted, split, unused_by

_DEFAULTS: Settings = dict(Config()) | {"reading_share": 0.0}
_CARRIED = {*OF_A_NETWORK, "tables"}
_SET_OTHERWISE = "every stage that it could apply to has a value of its own"


class Lookup(NamedTuple):
    """What only other files can tell."""

    carried_by: Callable[[str], Settings]  # an agent to start from
    observations_of: Callable[[Config], tuple[str | None, str]]  # a module: declared, and first accepted


def resolved(file: Layer, given: Layer, lookup: Lookup) -> Plan:
    asked = _DEFAULTS | file.run | given.run
    written, lengths, share = _stages_written(file, given)
    if strange := given.stages.keys() - written.keys():
        raise SevensError(unknown("stage", min(strange), written))
    usual = (_DEFAULTS | file.run | next(iter(written.values())))["network"]
    fixed = {name: each["steps"] for name, each in given.stages.items() if "steps" in each}
    total = given.run.get("steps", sum((lengths | fixed).values()))
    if not total or not (names := [name for name, steps in (lengths | fixed).items() if steps]):
        raise SevensError("steps must be at least 1")
    if asked["start_from"] and lookup.carried_by(asked["start_from"]).get("network") == READING:
        while names[1:] and written[names[0]].get("network", usual) == MOVES:  # it has a base already
            names.pop(0)
    if asked["start_from"]:
        file = _with_stand_in(file, list(written)[: list(written).index(names[0])], asked["start_from"])
        written = _stages_written(file, given)[0]
    lengths = fitted(
        {name: lengths[name] for name in names}, {n: fixed[n] for n in names if n in fixed}, total
    )

    stages: dict[str, Config] = {}
    wasted: dict[str, dict[str, str]] = {}
    for name in names:
        is_usual = written[name].get("network", usual) == usual
        apart = {"reading_share", *["start_from"] * bool(stages), *OF_A_NETWORK * (not is_usual)}
        from_file, from_arguments = (
            {k: v for k, v in each.run.items() if k not in apart} for each in (file, given)
        )
        layers = [from_file, written[name], from_arguments, given.stages.get(name, {})]
        try:
            stages[name], wasted[name] = _stage(layers, file, stages, lookup)
        except SevensError as error:
            raise SevensError(f"stage {name}: {error}" if names[1:] else str(error)) from error
        stages[name] = stages[name].model_copy(update={"steps": lengths[name]})
    _check_effects(file, given, stages, wasted, share)
    asks_for_muon = given.run.get("optimizer") == MUON != file.run.get("optimizer")
    return Plan(stages if names[1:] else {stages[names[0]].kind: stages[names[0]]}, share, asks_for_muon)


def _with_stand_in(file: Layer, skipped: list[str], start: str) -> Layer:
    """The run's start stands for the stages that it replaces."""
    stand_ins = {STAGE + name: start for name in skipped}

    def changed(settings: Settings) -> Settings:
        config = Config().model_copy(update=settings).with_specs(lambda spec: stand_ins.get(spec, spec))
        return {key: getattr(config, key) for key in settings}

    stages = {name: changed(each) for name, each in file.stages.items()}
    return file._replace(run=changed(file.run), stages=stages)


def _stages_written(file: Layer, given: Layer) -> tuple[dict[str, Settings], dict[str, int], float]:
    """Each stage's own settings in the file, its steps, and any `reading_share` that they come from."""
    asked = _DEFAULTS | file.run | given.run
    lengths = {name: each["steps"] for name, each in file.stages.items() if "steps" in each}
    is_the_usual_pair = list(file.stages) == [MOVES, READING]
    if lengths and not (is_the_usual_pair and "reading_share" in given.run):
        if missing := file.stages.keys() - lengths.keys():
            raise SevensError(f"{file.source}: stages.{min(missing)} needs steps")
        if file.run.get("steps", total := sum(lengths.values())) != total:
            raise SevensError(
                f"{file.source}: steps must be the sum of the stages' steps, {total:,}, or left out"
            )
        return file.stages, lengths, 0.0
    if strange := file.stages.keys() - {MOVES, READING}:
        raise SevensError(f"{file.source}: stages.{min(strange)} needs steps")
    if (network := asked["network"]) != MOVES:
        name = network if network in OBSERVATIONS else OWN
        return {name: file.stages.get(name, {})}, {name: asked["steps"]}, 0.0
    reading: Settings = {"network": READING, "widths": (32, 32)}
    if not asked["loss"] and "method" not in file.run:
        reading["method"] = "ranking"
    written = {MOVES: file.stages.get(MOVES, {}), READING: reading | file.stages.get(READING, {})}
    return written, split(asked["steps"], asked["reading_share"]), asked["reading_share"]


def _stage(
    layers: list[Settings], file: Layer, earlier: dict[str, Config], lookup: Lookup
) -> tuple[Config, dict[str, str]]:
    """With the reason why each setting that has no effect has none."""
    asked: Settings = {"start_from": STAGE + list(earlier)[-1]} if earlier else {}
    asked |= _layered(layers, file.age != SHIPPED)
    rule_fields = {name: asked.pop(name) for name in RULE_FIELDS if name in asked}

    if (start := asked.get("start_from", "")).startswith(STAGE):
        carried = {key: value for key, value in _stage_named(start, earlier) if key in _CARRIED}
    else:
        carried = lookup.carried_by(start) if start else {}
    goes_on = carried.get("network") == asked.get("network", carried.get("network", MOVES))
    inherited = {
        key: each for key, each in carried.items() if goes_on or key not in ("widths", "network_options")
    }
    if earlier:
        inherited["deterministic"] = next(iter(earlier.values())).deterministic
    config, tables = Config(**inherited | asked), []
    for number, mix in enumerate(config.tables, 1):
        with blaming(f"tables.{number}"):
            tables.append(mix.spelt_out(rule_fields))
    config = config.model_copy(update={"tables": tables})

    unused = unused_by(config)
    implied: Settings = {key: _DEFAULTS[key] for key in unused}
    if config.kind != OWN:
        implied["observation"] = OBSERVATIONS[config.kind]
        unused["observation"] = f"the network {config.kind} takes the observation {implied['observation']}"
        if goes_on:
            implied["widths"], unused["widths"] = carried["widths"], f"{start} has widths of its own"
    elif "observation" not in (arguments := layers[2] | layers[3]):
        declared, accepted = lookup.observations_of(config)
        if declared not in (None, asked.get("observation", declared)) and "network" not in arguments:
            raise SevensError(
                f"{file.source} says observation = {config.observation!r}, but {config.network} declares "
                f"{declared!r}; take that line out"
            )
        implied["observation"] = declared or (inherited | asked).get("observation", accepted)
    config = config.model_copy(update=implied)
    for spec in config.specs:
        if spec.startswith(STAGE):
            _stage_named(spec, earlier)
    if "teacher" in METHODS[config.method].reads and not config.teacher:
        raise SevensError("a teacher and the method distillation go together: set both, or neither")
    if config.network == READING and (len(config.widths) != 2 or not start):
        raise SevensError('the network reading needs two widths, and a start_from, such as "champion"')
    return config, unused


def _stage_named(spec: str, earlier: dict[str, Config]) -> Config:
    if spec.removeprefix(STAGE) not in earlier:
        raise SevensError(f"{spec} names no earlier stage; there are: {', '.join(earlier) or 'none'}")
    return earlier[spec.removeprefix(STAGE)]


def _layered(layers: list[Settings], is_users_file: bool) -> Settings:
    """A schedule's final value follows its first in proportion, unless the user chose one that still fits."""
    merged: Settings = {}
    chosen: set[str] = set()
    for index, layer in enumerate(layers):
        for first in layer.keys() & SCHEDULED:
            was, ended = ((_DEFAULTS | merged)[key] for key in (first, f"final_{first}"))
            if f"final_{first}" not in chosen or layer[first] < ended <= was:
                merged[f"final_{first}"] = float(
                    f"{min(ended * layer[first] / was, 1e30) if was else 0:.12g}"
                )
        merged |= layer
        chosen |= layer.keys() if is_users_file or index > 1 else set()
    return merged


def _check_effects(
    file: Layer, given: Layer, stages: dict[str, Config], unused: dict[str, dict[str, str]], share: float
) -> None:
    """A value that would hold anyway is never refused, since a run's config.toml lists every key."""
    replaced = {key for each in (given.run, *given.stages.values()) for key in each}
    is_reshaped = bool(replaced & {"network", "start_from", "reading_share", "steps"})
    replaced |= {f"final_{key}" for key in replaced}
    replaced |= {*OF_A_NETWORK, "reading_share"} if replaced & {"network", "start_from"} else set()
    first = next(iter(stages.values()))
    for layer in (file, given):
        for scope, settings in {"": layer.run, **layer.stages}.items():
            below = file.run | file.stages.get(scope, {}) if layer is given else {}
            names = [name for name in stages if scope in ("", name)]
            for key in sorted(settings.keys() - {"steps", "tables", *RULE_FIELDS}):
                is_replaced = layer is file and (key in replaced or (is_reshaped and not names))
                if is_replaced or (value := settings[key]) in (_DEFAULTS[key], below.get(key)):
                    continue
                if key == "reading_share":
                    holds = bool(share) and (len(stages) > 1 or not below.get(key))
                    reason = "it divides a run between a moves network and a reading network on top of it"
                else:
                    is_general = bool(scope) or key not in OF_A_NETWORK
                    takers = [name for name in names if is_general or stages[name].network == first.network]
                    holds = any(getattr(stages[name], key) == value for name in takers)
                    reasons = (unused[name][key] for name in takers if key in unused[name])
                    reason = next(reasons, _SET_OTHERWISE if names else f"the stage {scope} is left out")
                problem = f"{f'stages.{scope}.' * bool(scope)}{key} would have no effect: {reason}"
                if not holds and layer.age == CURRENT:
                    raise SevensError(f"{layer.source}: {problem}" if layer.source else problem)
                if not holds and layer.age == OLDER:
                    logging.getLogger("sevens_env").warning("%s: %s. It is left out", layer.source, problem)
