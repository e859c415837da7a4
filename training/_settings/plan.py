"""A run as its stages, each with all of its settings."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sevens_env._game.chance import MAX_SEED
from sevens_env._util.errors import SevensError
from sevens_env.training._config import MOVES, OWN, READING, SCHEDULED, SNAPSHOTS, STAGE, Config, Settings
from sevens_env.training._methods import METHODS

OF_A_NETWORK = ("network", "network_options", "observation", "widths")
OF_THE_WHOLE_RUN = (
    *("format_version", "seed", "deterministic", "evaluate_against", "evaluations", "evaluation_games"),
    *("save_every_seconds", "device", "threads"),
)
_WHY_NOT = {
    "teacher": "a teacher and the method distillation go together: set both, or neither",
    "loss": "your own loss needs advantages, which {} lacks; use critic or playouts",
    "behaviour_agent": "the method {} learns from the learner's own matches",
}


class Plan(NamedTuple):
    stages: dict[str, Config]
    reading_share: float = 0.0  # if that is how they were written
    asks_for_muon: bool = False  # in the arguments; only the network can tell whether that has an effect

    @property
    def steps(self) -> int:
        return sum(config.steps for config in self.stages.values())

    @property
    def first(self) -> Config:
        return next(iter(self.stages.values()))

    def steps_before(self, index: int) -> int:
        return sum(config.steps for config in list(self.stages.values())[:index])

    def label_at(self, steps: int) -> str:
        """For a curve: the stage that took this step, if there are several."""
        labels = [f"{name}, by {config.method}" for name, config in self.stages.items()]
        return next(
            each for index, each in enumerate(labels) if steps <= self.steps_before(index + 1)
        ) * bool(labels[1:])

    def with_specs(self, change: Callable[[str], str]) -> "Plan":
        return self._replace(stages={name: config.with_specs(change) for name, config in self.stages.items()})

    def ordinary(self, name: str, folder_of: Callable[[str], Path]) -> Config:
        """One stage as a run by itself. Each has a seed of its own, so that it plays new deals."""
        config = self.stages[name].with_specs(
            lambda spec: str(folder_of(spec.removeprefix(STAGE))) if spec.startswith(STAGE) else spec
        )
        seed = (config.seed + 2**32 * list(self.stages).index(name)) % (MAX_SEED + 1)
        return config.model_copy(update={"seed": seed})

    def in_words(self, name: str) -> str:
        config, place = self.stages[name], f"{list(self.stages).index(name) + 1} of {len(self.stages)}"
        what = f"the network {config.network} learns by {config.method} for {config.steps:,} steps"
        return f"stage {place}, {name}: {what}"

    def as_stored(self) -> Settings:
        """A config that gives this plan again: every key, and then what later stages have otherwise."""
        used = {name: used_by(config) for name, config in self.stages.items()}
        top = self.first.as_stored()
        for settings in reversed(used.values()):
            top |= {key: value for key, value in settings.items() if key not in OF_A_NETWORK}
        top |= {"steps": self.steps, "reading_share": 0.0}
        if len(used) == 1:
            return top
        lengths, stages = {name: config.steps for name, config in self.stages.items()}, {}
        is_by_share = lengths == split(self.steps, self.reading_share)
        for index, (name, settings) in enumerate(used.items()):
            own = {key for key in settings if settings[key] != top[key]} - {"steps"}
            own |= {*OF_A_NETWORK * ("network" in own)}
            own |= {f"final_{key}" for key in own & {*SCHEDULED}} | {*["start_from"] * bool(index)}
            stages[name] = {key: settings[key] for key in settings if key in own}
            stages[name] |= {} if is_by_share else {"steps": lengths[name]}
        return top | {"reading_share": self.reading_share * is_by_share, "stages": stages}


def unused_by(config: Config) -> dict[str, str]:
    """The settings that can have no effect on a stage, each with the reason."""
    unread = {key for method in METHODS.values() for key in method.reads} - {*METHODS[config.method].reads}
    unused = {key: _WHY_NOT.get(key, "the method {} does not use it").format(config.method) for key in unread}
    if config.kind == OWN:
        unused["widths"] = "widths are for moves and reading; your own network takes network_options"
    else:
        unused["network_options"] = f"they are for your own network; the network {config.kind} takes widths"
    if not config.opponents.get(SNAPSHOTS):
        unused |= dict.fromkeys(("snapshot_every", "snapshots_kept"), "opponents gives snapshots no share")
    if sum(map(bool, config.opponents.values())) == 1:
        unused["mixed_tables"] = "there is only one kind of opponent"
    if config.epochs == config.minibatches == 1 and not config.loss:
        unused.setdefault("clip_range", "with one gradient step for each batch, no ratio is ever clipped")
    return unused


def used_by(config: Config) -> Settings:
    unused = unused_by(config)
    return {key: value for key, value in config.as_stored().items() if key not in unused}


def split(steps: int, reading_share: float) -> dict[str, int]:
    return {MOVES: steps - int(steps * reading_share), READING: int(steps * reading_share)}


def fitted(lengths: dict[str, int], fixed: dict[str, int], total: int) -> dict[str, int]:
    """The stages that are not `fixed` share the rest of the steps, in proportion."""
    free = {name: steps for name, steps in lengths.items() if name not in fixed}
    left = total - sum(fixed.values())
    shared = {name: max(left * steps // sum(free.values()), 1) for name, steps in list(free.items())[1:]}
    shared |= {name: left - sum(shared.values()) for name in list(free)[:1]}
    if sum(shared.values()) != left or min(shared.values(), default=1) < 1:
        taken = "".join(f", of which {name} takes {steps:,}" for name, steps in fixed.items())
        raise SevensError(f"steps is {total:,}{taken}, which does not fit the stages {', '.join(lengths)}")
    return {name: (shared | fixed)[name] for name in lengths}
