"""Going on with a run. A few settings may change, and all others are as it began."""

from pathlib import Path

from sevens_env._util.errors import SevensError, blaming
from sevens_env.training._config import SCHEDULED, Config, Settings
from sevens_env.training._runs.files import FileLocator
from sevens_env.training._runs.state import RunInfo
from sevens_env.training._settings.layers import SHIPPED, Layer, layer_of
from sevens_env.training._settings.plan import OF_A_NETWORK, OF_THE_WHOLE_RUN, Plan, fitted, used_by
from sevens_env.training._settings.resolving import Lookup, resolved

_OF_THE_MACHINE = ("save_every_seconds", "device", "threads")
MAY_CHANGE = (
    *("steps", "batch", "minibatches", "epochs", "clip_range", "max_gradient_norm", "gae_lambda"),
    *(*SCHEDULED, *(f"final_{name}" for name in SCHEDULED), "snapshot_every", "snapshots_kept"),
    *("deterministic", "evaluations", "evaluation_games", *_OF_THE_MACHINE),
)
_SAME_COMMAND = "give the same config and flags, or only --out and --resume"


def stored_plan(layer: Layer) -> Plan:
    """A run's own settings are whole, so they need no other file."""
    lookup = Lookup(lambda _: {}, lambda config: (None, config.observation))
    return resolved(layer._replace(age=SHIPPED), Layer({}, {}), lookup)


def resumed(
    folder: Path, info: RunInfo, written: Layer, file: Layer | None, given: Layer, lookup: Lookup
) -> tuple[Plan, RunInfo]:
    """`written` is the run's config.toml, and `file` the config that was named, if any."""

    def refusal(key: str, was: object, is_edited: bool) -> SevensError:
        edit = f"its config.toml has been changed; the run began with {key} = {was}"
        return SevensError(
            f"cannot resume {folder} with another {key}: {edit if is_edited else _SAME_COMMAND}"
        )

    with blaming(folder):
        begun, locator = stored_plan(layer_of(info.settings, folder)), FileLocator(folder, info.files)
    found = begun.with_specs(locator.found_again)

    def carried_by(spec: str) -> Settings:
        """As it did when the stage began, for the file may be gone."""
        for config in list(found.stages.values())[: info.stage + 1]:
            if locator.as_recorded(config.start_from) == locator.as_recorded(spec):
                return {
                    key: value for key, value in config if key in (*OF_A_NETWORK, "tables", "deterministic")
                }
        return lookup.carried_by(locator.found_again(spec))

    def observations_of(config: Config) -> tuple[str | None, str]:
        known = (each.observation for each in begun.stages.values() if each.network == config.network)
        return (observation := next(known, config.observation)), observation

    if given.run.get("reading_share", info.reading_share) != info.reading_share:
        raise refusal("reading_share", info.reading_share, False)
    if file is None:
        given = given._replace(run={key: each for key, each in given.run.items() if key != "reading_share"})
    asked = resolved(file or written, given, Lookup(carried_by, observations_of)).with_specs(
        locator.found_again
    )
    if asked.reading_share not in (0, info.reading_share):
        raise refusal("reading_share", info.reading_share, file is None)
    if list(asked.stages) != list(begun.stages):
        raise refusal("network or other stages", list(begun.stages), file is None and not given.run)
    asked = _with_lengths(asked, begun, info, given, folder)

    stages, changes, names = dict(asked.stages), list(info.changes), list(begun.stages)
    finished = [name for index, name in enumerate(names) if asked.steps_before(index + 1) <= info.steps]
    now = {name: used_by(config) for name, config in asked.with_specs(locator.as_recorded).stages.items()}
    for index, (name, config) in enumerate(begun.stages.items()):
        was = config.as_stored()
        for key in (key for key, value in now[name].items() if value != was[key]):
            if key not in MAY_CHANGE:
                is_given = any(key in each for each in (given.run, *given.stages.values()))
                is_given |= key == "tables" and not (given.run.keys() <= was.keys())
                raise refusal(key, was[key], file is None and not is_given)
            if name not in finished or key in ("steps", "deterministic"):
                changes += [f"{name}: {key} = {now[name][key]}, not {was[key]}, from step {info.steps:,} on"]
                continue
            if key in _OF_THE_MACHINE:
                continue
            first = key.removeprefix("final_")
            first = first if now[name][first] != was[first] else key
            if all(now[later].get(first) != now[name][first] for later in names[index + 1 :]):
                raise SevensError(f"{key} would have no effect: in {folder}, the stage {name} is finished")
            if key not in OF_THE_WHOLE_RUN:
                stages[name] = stages[name].model_copy(update={key: getattr(config, key)})
    renamed = dict(zip(begun.first.evaluate_against, asked.first.evaluate_against, strict=True))
    evaluations = [
        each.model_copy(update={"opponent": renamed.get(each.opponent, each.opponent)})
        for each in info.evaluations
    ]
    recorded = {name: locator.as_recorded(name) for config in stages.values() for name in config.files}
    files = {name: info.files[former] for name, former in recorded.items() if former in info.files}
    info = info.with_changes(evaluations=tuple(evaluations), files=files, changes=tuple(changes))
    return Plan(stages, info.reading_share), info


def _with_lengths(asked: Plan, begun: Plan, info: RunInfo, given: Layer, folder: Path) -> Plan:
    """A stage that is over keeps its length, and the others share the rest."""
    if asked.steps < info.steps:
        raise SevensError(f"{folder} has already taken {info.steps:,} steps, more than {asked.steps:,}")
    names, lengths = list(begun.stages), {name: config.steps for name, config in asked.stages.items()}
    current, done = names[info.stage], info.steps - begun.steps_before(info.stage)
    over = {name: begun.stages[name].steps for name in names[: info.stage]}
    wanted = {name: each["steps"] for name, each in given.stages.items() if "steps" in each}
    is_over = done >= begun.stages[current].steps and current != names[-1] and current not in wanted
    if is_over or fitted(lengths, wanted | over, asked.steps)[current] < done:
        over[current] = done
    if late := [name for name in over if wanted.get(name, over[name]) != over[name]]:
        raise SevensError(f"in {folder}, the stage {late[0]} has already taken {over[late[0]]:,} steps")
    lengths = fitted(lengths, wanted | over, asked.steps)
    return asked._replace(
        stages={name: each.model_copy(update={"steps": lengths[name]}) for name, each in asked.stages.items()}
    )
