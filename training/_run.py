"""`train`: a run from its config, or its last save, through its stages to its end."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from sevens_env._agents.formats.loading import load_player
from sevens_env._game.rules import RulesLike
from sevens_env._util.files import PathLike
from sevens_env._util.outputs import RUN_AGENT
from sevens_env._util.values import one_of
from sevens_env.training._config import OWN, STAGE, Config
from sevens_env.training._distributed import Ranks, checked_device, joined_ranks
from sevens_env.training._learner import Learner
from sevens_env.training._models.own import observations_of
from sevens_env.training._rehearsal import rehearse
from sevens_env.training._runs.checkpointer import Checkpointer
from sevens_env.training._runs.files import with_files_checked
from sevens_env.training._runs.folder import RunFolder
from sevens_env.training._runs.resuming import resumed
from sevens_env.training._runs.state import LearnerState, RunInfo
from sevens_env.training._settings.layers import Layer, argument_layer, file_layer, shipped_configs
from sevens_env.training._settings.plan import Plan
from sevens_env.training._settings.resolving import Lookup, resolved
from sevens_env.training._start import carried_by, first_state

TrainingProgress = Callable[[int, int, dict[str, float]], None]
Callback = Callable[[dict[str, float]], object]


def train(
    config: PathLike | None = None,
    *,
    out: PathLike,
    resume: bool | Literal["auto"] = False,
    rules: RulesLike = None,
    progress: TrainingProgress | None = None,
    callback: Callback | None = None,
    **overrides: Any,
) -> Path:
    """Train in a run folder, and return the path of the agent. On SIGTERM, it saves and exits with 143.

    Args:
        config: A shipped config's name or a TOML file's path; by default "quick", or "own" for your own
            `network`.
        out: The run folder.
        resume: Go on from the folder's last save. With "auto", start the run if there is none.
        rules: Replaces the config's whole mix of tables. With neither, a run goes on under the one rule set
            that its `start_from` learned, or else under the default rules.
        progress: Gets the steps done, the steps in all, and the latest win rate by opponent.
        callback: Gets each update's figures as one dict, with "steps" and "stage", from 1, among them. If it
            returns False, the run is saved and stops, and can be resumed.
        **overrides: Config fields and rule fields, and `stages`, a dict from a stage's name to more of them.
            `network` may be "module:name", or the class or function itself, which returns a torch module as
            `policy_agent` takes it. `loss`, given in the same ways, is a function from a `Batch` to a scalar
            tensor, in place of `ppo_loss`.

    Raises:
        SevensError: A setting is not valid or would have no effect, the network is not valid, the folder is
            in use, or training diverged.
    """
    mode = one_of(
        "resume", str(resume if isinstance(resume, str) else bool(resume)), ("true", "false", "auto")
    )
    run = Run(RunFolder(out), progress, callback)
    given = argument_layer(overrides | {"rules": rules}, run.supplied)
    with joined_ranks() as ranks, ExitStack() as claim:
        plan, stage = ranks.from_first(lambda: run.open(config, given, mode, claim))
        return run.finish(plan, stage, ranks)


def planned(source: PathLike | None, given: Layer, supplied: dict[str, Any]) -> Plan:
    usual = shipped_configs()["own" if ":" in given.run.get("network", "") else "quick"]
    return resolved(file_layer(source or usual), given, _lookup(supplied))


def _lookup(supplied: dict[str, Any]) -> Lookup:
    return Lookup(cache(carried_by), partial(observations_of, supplied=supplied))


@dataclass
class Run:
    """Only rank 0 has its `info` and `state`."""

    folder: RunFolder
    progress: TrainingProgress | None = None
    callback: Callback | None = None
    supplied: dict[str, Any] = field(default_factory=dict)
    info: RunInfo = field(default_factory=RunInfo)
    state: LearnerState | None = None  # of the stage that is to go on

    def open(self, source: PathLike | None, given: Layer, resume: str, claim: ExitStack) -> tuple[Plan, int]:
        """Returns the plan, and the stage to go on with."""
        folder = self.folder
        claim.enter_context(folder.claimed())
        if resume == "false" or (resume == "auto" and not folder.holds_a_run):
            folder.check_unused()
            return self.checked(planned(source, given, self.supplied))
        (written, info, tensors), file = folder.read(), file_layer(source) if source else None
        if info is None:
            return self.checked(resolved(file or written, given, _lookup(self.supplied)))
        plan, self.info = resumed(folder.path, info, written, file, given, _lookup(self.supplied))
        if resume == "auto" and info.steps == plan.steps and self.info.changes == info.changes:
            return plan, len(plan.stages)
        done = info.steps - plan.steps_before(info.stage)
        self.state = LearnerState(done, info.updates, tensors, info.temperature)
        return self.checked(plan)

    def checked(self, plan: Plan) -> tuple[Plan, int]:
        info = with_files_checked(plan, self.info, self.folder, self.state is not None)
        info = rehearse(plan, info, self.state, self.folder, self.supplied)
        self.info = info.with_changes(reading_share=plan.reading_share)
        return plan, info.stage

    def finish(self, plan: Plan, first: int, ranks: Ranks) -> Path:
        kind = list(plan.stages.values())[-1].kind
        with _noting_sigterm() as signals:
            for index in range(first, len(plan.stages)):
                config, state, agents = ranks.from_first(partial(self._begin, plan, index))
                ranks, kind = replace(ranks, device=checked_device(config.device)), config.kind
                # Our networks are too small to share out, and idle threads would spin on the playouts' cores.
                with _torch_threads(config.threads if kind == OWN else 1):
                    learner = Learner(config, ranks, state, self.supplied | agents)
                    if not self._train(plan, learner, signals, index == first):
                        break
        return self.folder.path / (RUN_AGENT + (".onnx" if kind == OWN else ".safetensors"))

    def _begin(self, plan: Plan, index: int) -> tuple[Config, LearnerState, dict[str, Any]]:
        """With the earlier stages' agents, since other ranks may lack the folder."""
        name, stages = list(plan.stages)[index], list(plan.stages.values())
        if index != self.info.stage:
            is_alike = stages[index].main_rules == stages[index - 1].main_rules
            since = self.info.best_since if is_alike else self.info.steps
            self.info = self.info.with_changes(stage=index, best_since=since)
            self.info, self.state = with_files_checked(plan, self.info, self.folder, False), None
        logging.getLogger("sevens_env").info(plan.in_words(name))
        config = plan.ordinary(name, lambda each: self.folder.of_stage(each).path)
        met = stages[index].model_copy(update={"start_from": ""}).specs
        paths = [str(self.folder.of_stage(each[len(STAGE) :]).path) for each in met if each.startswith(STAGE)]
        return config, self.state or first_state(config), {path: load_player(path) for path in paths}

    def _train(self, plan: Plan, learner: Learner, signals: list[int], is_first: bool) -> bool:
        """One stage. Returns whether the run goes on."""
        ranks, stops = learner.ranks, False
        saver = None if ranks.rank else Checkpointer(plan, self.folder, self.info, learner, self.supplied)
        if saver and self.progress and is_first:
            self.progress(saver.info.steps, plan.steps, saver.win_rates)
        while learner.steps < learner.config.steps and not stops:
            figures = learner.update()
            answer = saver and (self.callback or id)(saver.after_update(figures))
            stops = ranks.in_any(bool(signals) or (isinstance(answer, bool | np.bool_) and not answer))
            if saver and stops:
                saver.save()
            if saver and self.progress:
                self.progress(saver.info.steps, plan.steps, saver.win_rates)
        self.info = saver.info if saver else self.info
        if stops and ranks.in_any(bool(signals)):
            signals.append(signal.SIGTERM)  # another rank's counts too, or the job would pass for finished
        return not stops


@contextmanager
def _noting_sigterm() -> Iterator[list[int]]:
    """The signal waits until the update is saved, and then goes to the program's own handler, if any."""
    signals, usual = list[int](), signal.getsignal(signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread() or usual in (None, signal.SIG_IGN):
        yield signals
        return
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        yield signals
    finally:
        signal.signal(signal.SIGTERM, usual)
    if signals:
        logging.getLogger("sevens_env").warning("stopped by SIGTERM, and saved; --resume goes on")
        if not callable(usual):
            raise SystemExit(128 + signal.SIGTERM)
        usual(signal.SIGTERM, None)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
