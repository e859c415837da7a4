"""`train`: a run from its config, or its last save, to its end."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from sevens_env._agents.player import Player
from sevens_env._agents.policies import NetworkPlayer
from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike, write_file
from sevens_env._base.outputs import RUN_AGENT, RUN_BEST, RUN_CHECKPOINTS, RUN_CURVE, RUN_EVALUATIONS
from sevens_env._core.chance import Purpose
from sevens_env._core.rules import RulesLike
from sevens_env._evaluation.charts import Point, strength_curves
from sevens_env._evaluation.evaluating import Contest
from sevens_env._evaluation.matches import Deals, deal_count
from sevens_env._formats.loading import load_player
from sevens_env.training._config import Config, overridden, read_config
from sevens_env.training._folder import Evaluation, Journal, RunFolder
from sevens_env.training._learner import Learner, LearnerState, starting_point
from sevens_env.training._ranks import Ranks, checked_device, joined_ranks

TrainingProgress = Callable[[int, int, dict[str, float]], None]

_FIXED_FOR_A_RUN = ("seed", "start_from", "widths", "tables", "opponents", "evaluate_against")


def train(
    config: PathLike | None = None,
    *,
    out: PathLike,
    resume: bool = False,
    rules: RulesLike = None,
    progress: TrainingProgress | None = None,
    **overrides: Any,
) -> Path:
    """Train in the folder `out`, and return the path of the agent.

    `config` is a shipped config's name ("quick" by default) or a TOML path; keywords override its fields and
    rule fields. `progress` gets the steps done, the steps in all, and the latest win rate by opponent.
    """
    folder = RunFolder(out)
    with joined_ranks() as (rank, count), ExitStack() as claim:
        opened: Any = None
        try:
            if rank == 0:
                opened = _open(folder, claim, config, resume, rules, overrides)
        except SevensError as error:
            opened = error
        opened = Ranks(torch.device("cpu"), rank, count).from_first(opened)
        if isinstance(opened, SevensError):
            raise opened
        settings, journal, state = opened
        ranks = Ranks(checked_device(settings.device), rank, count)
        run_to_end(settings, ranks, folder, journal, state, {}, progress)
    return folder.path / RUN_AGENT


def _open(
    folder: RunFolder,
    claim: ExitStack,
    source: PathLike | None,
    resume: bool,
    rules: RulesLike,
    overrides: dict[str, Any],
) -> tuple[Config, Journal, LearnerState]:
    if not resume:
        config, state = starting_point(overridden(read_config(source or "quick"), rules, overrides))
        folder.check_unused()
        claim.enter_context(folder.claimed())
        folder.check_unused()  # again: another trainer may have finished meanwhile
        return config, Journal(), state

    stored = folder.read_config()
    claim.enter_context(folder.claimed())
    asked = overridden(stored if source is None else read_config(source), rules, overrides)
    if asked.start_from:
        asked = asked.model_copy(update={"widths": stored.widths})
    for name in _FIXED_FOR_A_RUN:
        if getattr(asked, name) != getattr(stored, name):
            raise SevensError(
                f"cannot resume {folder.path} with another {name}: "
                "give the same config and flags, or only --out and --resume"
            )
    journal, state = folder.read_state(asked) or (Journal(), starting_point(asked)[1])
    if asked.steps < journal.steps:
        raise SevensError(
            f"{folder.path} has already taken {journal.steps:,} steps, more than {asked.steps:,}"
        )
    return asked, journal, state


def run_to_end(
    config: Config,
    ranks: Ranks,
    folder: RunFolder,
    journal: Journal,
    state: LearnerState,
    unnamed: dict[str, Player],
    progress: TrainingProgress | None,
) -> Learner:
    learner = Learner(config, ranks, state, unnamed)
    with _one_torch_thread():
        if ranks.rank:
            while learner.steps < config.steps:
                learner.update()
            return learner
        keeper = _Keeper(config, folder, journal, learner, unnamed)
        folder.write_config(config)
        keeper.save()
        while learner.steps < config.steps:
            if progress:
                progress(learner.steps, config.steps, keeper.win_rates)
            before = learner.steps
            figures = learner.update()
            folder.log(learner.steps, figures)
            keeper.after_update(before)
    if progress:
        progress(learner.steps, config.steps, keeper.win_rates)
    return learner


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """The network is too small to share out, and torch's idle threads spin on the playouts' cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class _Keeper:
    """Evaluates and saves a run as it goes."""

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        journal: Journal,
        learner: Learner,
        unnamed: dict[str, Player],
    ) -> None:
        self._config, self._folder, self._learner = config, folder, learner
        self._opponents = {spec: unnamed.get(spec) or load_player(spec) for spec in config.evaluate_against}
        self._evaluations = list(journal.evaluations)
        self._saved_at = time.monotonic()
        self._started_at = self._saved_at - journal.seconds

    @property
    def win_rates(self) -> dict[str, float]:
        return {found.opponent: found.win_rate for found in self._evaluations[-len(self._opponents) :]}

    def after_update(self, steps_before: int) -> None:
        config, steps = self._config, self._learner.steps
        is_due = (
            steps * config.evaluations // config.steps > steps_before * config.evaluations // config.steps
        )
        if is_due:
            self._evaluate()
        if is_due or time.monotonic() - self._saved_at >= config.save_every_seconds:
            self.save()

    def save(self) -> None:
        learner = self._learner
        self._write_agent(RUN_AGENT)
        journal = Journal(
            steps=learner.steps,
            updates=learner.updates,
            seconds=self._seconds,
            evaluations=tuple(self._evaluations),
        )
        self._folder.write_state(journal, learner.state())  # last: whatever a crash skips is then done again
        self._saved_at = time.monotonic()

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started_at

    def _write_agent(self, name: str) -> None:
        self._folder.write_agent(name, self._learner.network, self._config, self._learner.steps)

    def _evaluate(self) -> None:
        config, steps = self._config, self._learner.steps
        deals = Deals(config.main_rules, config.seed, Purpose.SELECTION)
        agent = NetworkPlayer(self._learner.network, "the learner")
        for spec, opponent in self._opponents.items():
            contest = Contest(deals, [agent], opponent, config.threads)
            found = contest.run(deal_count(config.evaluation_games, deals.rules))[0].to_dict()
            kept = {name: found[name] for name in Evaluation.model_fields if name in found}
            self._evaluations.append(
                Evaluation.parse(kept | {"steps": steps, "seconds": self._seconds, "opponent": spec})
            )
            self._folder.log(
                steps, {f"{name}/{Path(spec).name}": found[name] for name in ("win_rate", "reward")}
            )

        self._write_agent(f"{RUN_CHECKPOINTS}/step-{steps}.safetensors")
        self._write_history()

    def _write_history(self) -> None:
        steps, par = self._learner.steps, 1 / self._config.main_rules.players
        rewards: dict[int, list[float]] = {}
        curves: dict[str, list[Point]] = {}
        for each in self._evaluations:
            rewards.setdefault(each.steps, []).append(each.reward)
            curves.setdefault(each.opponent, []).append(
                Point(each.steps, each.win_rate, each.win_rate_interval, par)
            )
        if max(rewards, key=lambda at: fmean(rewards[at])) == steps:
            self._write_agent(RUN_BEST)
        listed = [each.model_dump() for each in self._evaluations]
        write_file(self._folder.path / RUN_EVALUATIONS, json.dumps(listed, indent=1) + "\n")
        write_file(self._folder.path / RUN_CURVE, strength_curves(curves))
