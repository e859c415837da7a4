"""`train`: a run from its config, or its last save, to its end."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sevens_env._agents.player import Player
from sevens_env._game.rules import RulesLike
from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike
from sevens_env._util.outputs import RUN_AGENT
from sevens_env.training._config import MOVES, READING, Config
from sevens_env.training._distributed import Ranks, checked_device, joined_ranks
from sevens_env.training._learner import Learner, LearnerState, UserCode
from sevens_env.training._models.making import NetworkFactory
from sevens_env.training._runs.checkpointer import Checkpointer
from sevens_env.training._runs.folder import RunFolder, RunInfo
from sevens_env.training._runs.resuming import FileLocator, fixed_settings
from sevens_env.training._settings import RunRequest
from sevens_env.training._start import starting_point

TrainingProgress = Callable[[int, int, dict[str, float]], None]
Callback = Callable[[dict[str, float]], object]


def train(
    config: PathLike | None = None,
    *,
    out: PathLike,
    resume: bool = False,
    rules: RulesLike = None,
    progress: TrainingProgress | None = None,
    callback: Callback | None = None,
    **overrides: Any,
) -> Path:
    """Train in a run folder, and return the path of the agent.

    Args:
        config: A shipped config's name or a TOML file's path; by default "quick", or "own" for your own
            `network`.
        out: The run folder.
        resume: Go on from the folder's last save.
        rules: Replaces the config's whole mix of tables. With neither, a run goes on under the one rule set
            that its `start_from` learned, or else under the default rules.
        progress: Gets the steps done, the steps in all, and the latest win rate by opponent.
        callback: Gets each update's figures as one dict, with "steps" among them. If it returns False, the
            run is saved and stops, and can be resumed.
        **overrides: Config fields and rule fields. `network` may be "module:name", or the class or function
            itself, which returns a torch module as `policy_agent` takes it. `loss`, given in the same ways,
            is a function from a `Batch` to a scalar tensor, in place of `ppo_loss`.

    Raises:
        SevensError: A setting or the network is not valid, the folder is in use, or training diverged.
    """
    if isinstance(overrides.get("network"), torch.nn.Module):
        raise SevensError(
            "network must make a module, so that a seed fixes its weights: give its class or a function"
        )
    folder, code = RunFolder(out), UserCode(*(_taken_from(overrides, name) for name in UserCode._fields))
    request = RunRequest(config, rules, overrides)
    with joined_ranks() as (rank, count), ExitStack() as claim:
        opened: Any = None
        try:
            if rank == 0 and resume:
                opened = _reopen(folder, claim, request)
            elif rank == 0:
                opened = _open(folder, claim, request.for_a_new_run(code.network))
        except SevensError as error:
            opened = error
        opened = Ranks(torch.device("cpu"), rank, count).from_first(opened)
        if isinstance(opened, SevensError):
            raise opened
        settings, info, state = opened
        ranks = Ranks(checked_device(settings.device), rank, count)
        learner = Run(settings, ranks, folder, info, progress, callback).finish(state, code)
    return folder.path / (RUN_AGENT + learner.model.suffix)


def _taken_from(overrides: dict[str, Any], field: str) -> NetworkFactory:
    """Takes code that was given as an object, and leaves its name in its place."""
    if not callable(given := overrides.get(field)):
        if given is None:
            overrides.pop(field, None)
        return None
    named = getattr(given, "func", given)  # a partial
    name = getattr(named, "__qualname__", f"{type(named).__qualname__}.<instance>")
    # A partial's name alone would mean something else, so it is written as one that cannot be imported.
    overrides[field] = f"{named.__module__}:{name}" + ("" if named is given else ".<partial>")
    return given


def _open(folder: RunFolder, claim: ExitStack, config: Config) -> tuple[Config, RunInfo, LearnerState]:
    config, start = starting_point(config)
    folder.check_unused()
    claim.enter_context(folder.claimed())
    folder.check_unused()  # again: another trainer may have finished meanwhile
    return config, RunInfo(), LearnerState.starting_with(start)


def _reopen(folder: RunFolder, claim: ExitStack, request: RunRequest) -> tuple[Config, RunInfo, LearnerState]:
    stored = folder.read_config()
    claim.enter_context(folder.claimed())
    info, state = folder.read_state() or (RunInfo(), None)
    begun = info.settings or folder.first_settings(stored)
    locator = FileLocator(folder.path, info.files)
    stored = locator.found_again(stored)
    asked = request.for_a_resume(stored)
    if asked.start_from:
        asked = asked.model_copy(update={"widths": tuple(begun["widths"])})
    now, in_the_file = (fixed_settings(locator.as_recorded(each)) for each in (asked, stored))
    for name, value in now.items():
        if value != begun[name]:
            remedy = "give the same config and flags, or only --out and --resume"
            if value == in_the_file[name]:
                remedy = f"its config.toml has been changed; the run began with {name} = {begun[name]}"
            raise SevensError(f"cannot resume {folder.path} with another {name}: {remedy}")
    if asked.steps < info.steps:
        raise SevensError(f"{folder.path} has already taken {info.steps:,} steps, more than {asked.steps:,}")
    renamed = dict(zip(begun["evaluate_against"], asked.evaluate_against, strict=True))
    evaluations = [
        each.model_copy(update={"opponent": renamed.get(each.opponent, each.opponent)})
        for each in info.evaluations
    ]
    state = state or LearnerState.starting_with(starting_point(asked)[1])
    return asked, info.model_copy(update={"evaluations": tuple(evaluations)}), state


@dataclass
class Run:
    config: Config
    ranks: Ranks
    folder: RunFolder
    info: RunInfo
    progress: TrainingProgress | None = None
    callback: Callback | None = None
    unnamed: dict[str, Player] = field(default_factory=dict)  # opponents that no spec can load

    def finish(self, state: LearnerState, code: UserCode) -> Learner:
        config = self.config
        # Our networks are too small to share out, and torch's idle threads would spin on the playouts' cores.
        with _torch_threads(1 if config.network in (MOVES, READING) else config.threads):
            learner = Learner(config, self.ranks, state, self.unnamed, code)
            if self.ranks.rank == 0:
                self._lead(learner)
            else:
                while learner.steps < config.steps:
                    learner.update()
                    if not self.ranks.from_first(None):
                        break
        return learner

    def _lead(self, learner: Learner) -> None:
        self.folder.check_same_code(self.info, learner)
        self.folder.check_plays_as_saved(learner)
        checkpointer = Checkpointer(self.config, self.folder, self.info, learner, self.unnamed)
        goes_on = True
        self.folder.write_config(self.config)
        checkpointer.save()
        while True:
            if self.progress:
                self.progress(learner.steps, self.config.steps, checkpointer.win_rates)
            if learner.steps >= self.config.steps or not goes_on:
                return
            figures = checkpointer.after_update(learner.steps, learner.update())
            answer = self.callback and self.callback({"steps": learner.steps} | figures)
            goes_on = self.ranks.from_first(not isinstance(answer, bool | np.bool_) or bool(answer))
            if not goes_on:
                checkpointer.save()


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
