"""Evaluating and saving a run as it goes."""

import json
import time
from pathlib import Path
from statistics import fmean

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import Player
from sevens_env._evaluation.charts import Point, strength_panels
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.drawing import png
from sevens_env._evaluation.exact.exploitability import NashConv
from sevens_env._evaluation.matches import Deals, deal_count
from sevens_env._evaluation.opponents import Opponents
from sevens_env._game.chance import Purpose
from sevens_env._util.files import write_file
from sevens_env._util.outputs import RUN_AGENT, RUN_BEST, RUN_CHECKPOINTS, RUN_CURVE, RUN_EVALUATIONS
from sevens_env.training._config import Config
from sevens_env.training._learner import Learner
from sevens_env.training._runs.folder import Evaluation, RunFolder, RunInfo
from sevens_env.training._runs.resuming import file_hashes, fixed_settings


class Checkpointer:
    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        info: RunInfo,
        learner: Learner,
        unnamed: dict[str, Player],
    ) -> None:
        self._config, self._folder, self._learner = config, folder, learner
        self._opponents = {
            spec: load_player(unnamed.get(spec, spec), rules=config.main_rules)
            for spec in config.evaluate_against
        }
        self._evaluations, self._files = list(info.evaluations), file_hashes(config)
        self._nash_conv = NashConv.if_it_fits(config.main_rules)
        self._saved_at = time.monotonic()
        self._started_at = self._saved_at - info.seconds

    @property
    def win_rates(self) -> dict[str, float]:
        return {found.opponent: found.win_rate for found in self._evaluations[-len(self._opponents) :]}

    def after_update(self, steps_before: int, figures: dict[str, float]) -> dict[str, float]:
        """Returns the figures, with those of an evaluation if one was due."""
        config, steps = self._config, self._learner.steps
        is_due = (
            steps * config.evaluations // config.steps > steps_before * config.evaluations // config.steps
        )
        figures = figures | self._evaluate() if is_due else figures
        self._folder.log(steps, figures)
        if is_due or time.monotonic() - self._saved_at >= config.save_every_seconds:
            self.save()
        return figures

    def save(self) -> None:
        learner = self._learner
        self._folder.write_weights(learner)
        self._write_agent(RUN_AGENT)
        info = RunInfo(
            format_version=self._config.format_version,
            steps=learner.steps,
            updates=learner.updates,
            seconds=self._seconds,
            evaluations=tuple(self._evaluations),
            settings=fixed_settings(self._config),
            files=self._files,
            code=learner.code_marks,
        )
        self._folder.write_state(info, learner.state())  # last: whatever a crash skips is then done again
        self._saved_at = time.monotonic()

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started_at

    def _write_agent(self, *stems: str) -> None:
        self._folder.write_agent(stems, self._learner, self._config)

    def _evaluate(self) -> dict[str, float]:
        config, steps = self._config, self._learner.steps
        figures: dict[str, float] = {}
        deals = Deals(config.main_rules, config.seed, Purpose.SELECTION)
        player: Player = self._learner.player(self._learner.weights)
        player = player.likeliest() if config.deterministic else player
        exact = {"nash_conv": self._nash_conv.of(player)} if self._nash_conv else {}
        for spec, opponent in self._opponents.items():
            contest = Contest(deals, [player], Opponents([opponent]), config.threads)
            found = contest.run(deal_count(config.evaluation_games, deals.rules))[0].to_dict()
            kept = {name: found[name] for name in Evaluation.model_fields if name in found}
            self._evaluations.append(
                Evaluation.parse(kept | exact | {"steps": steps, "seconds": self._seconds, "opponent": spec})
            )
            figures |= {f"{name}/{Path(spec).name}": found[name] for name in ("win_rate", "reward")}
        self._write_history()
        return figures | exact

    def _write_history(self) -> None:
        steps, par = self._learner.steps, 1 / self._config.main_rules.players
        rewards: dict[int, list[float]] = {}
        curves: dict[str, list[Point]] = {}
        for each in self._evaluations:
            rewards.setdefault(each.steps, []).append(each.reward)
            curves.setdefault(each.opponent, []).append(
                Point(each.steps, each.win_rate, each.win_rate_interval, par)
            )
        exact = {
            each.steps: Point(each.steps, each.nash_conv, (each.nash_conv,) * 2, 0)
            for each in self._evaluations
            if each.nash_conv is not None
        }
        is_best = max(rewards, key=lambda at: fmean(rewards[at])) == steps
        self._write_agent(f"{RUN_CHECKPOINTS}/step-{steps}", *[RUN_BEST] * is_best)
        listed = [each.model_dump(exclude_none=True) for each in self._evaluations]
        write_file(self._folder.path / RUN_EVALUATIONS, json.dumps(listed, indent=1) + "\n")
        write_file(self._folder.path / RUN_CURVE, png(strength_panels(curves, list(exact.values()))))
