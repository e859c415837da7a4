"""Evaluating and saving a stage as it goes."""

import os
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from sevens_env._agents.formats.learned import only_rules_in
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import Player
from sevens_env._evaluation.charts import Point, strength_panels
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.drawing import picture
from sevens_env._evaluation.exact.exploitability import NashConv
from sevens_env._evaluation.matches import Deals, deal_count
from sevens_env._evaluation.opponents import Opponents
from sevens_env._game.chance import Purpose
from sevens_env._game.rules import describe_rules
from sevens_env._util import outputs
from sevens_env._util.files import write_file
from sevens_env._util.version import commit, versions
from sevens_env.training._config import OWN, Config
from sevens_env.training._learner import Learner
from sevens_env.training._runs.folder import RunFolder
from sevens_env.training._runs.state import Evaluation, RunInfo
from sevens_env.training._settings.plan import Plan, used_by


def evaluation_opponents(config: Config, supplied: dict[str, Any]) -> dict[str, Player]:
    rules = config.main_rules
    return {spec: load_player(supplied.get(spec, spec), rules=rules) for spec in config.evaluate_against}


class Checkpointer:
    def __init__(
        self, plan: Plan, folder: RunFolder, info: RunInfo, learner: Learner, supplied: dict[str, Any]
    ) -> None:
        self._plan, self._folder, self.info, self._learner = plan, folder, info, learner
        self._stage, self._versions = list(plan.stages)[info.stage], versions("torch") | {"commit": commit()}
        self._opponents = evaluation_opponents(learner.config, supplied)
        self._nash_conv = NashConv.if_it_fits(learner.config.main_rules)
        self._saved_at, self._clocks = time.monotonic(), (time.monotonic(), time.process_time())
        folder.write_config(plan)
        if len(plan.stages) > 1:
            alone = plan.ordinary(self._stage, lambda name: Path(os.pardir, name))
            folder.of_stage(self._stage).write_config(Plan({self._stage: alone}))
        self._note_new_versions()
        self.save()
        folder.write_json(outputs.RUN_VERSIONS, self._versions)

    def _note_new_versions(self) -> None:
        """An agent names only the latest, so a card would credit them with the whole run."""
        before = self._folder.read_versions() if self.info.steps else {}
        changes = (
            f"{name} = {now or 'unknown'}, not {before[name]}, from step {self.info.steps:,} on"
            for name, now in self._versions.items()
            if before.get(name) and before[name] != now
        )
        self.info = self.info.with_changes(changes=(*self.info.changes, *changes))

    @property
    def win_rates(self) -> dict[str, float]:
        return {found.opponent: found.win_rate for found in self.info.evaluations[-len(self._opponents) :]}

    def after_update(self, figures: dict[str, float]) -> dict[str, float]:
        """Returns the figures, with those of an evaluation if one was due."""
        config, total, before = self._learner.config, self._plan.steps, self.info.steps
        steps = self._plan.steps_before(self.info.stage) + self._learner.steps
        then, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        spent = self.info.cpu_seconds.get(self._stage, 0) + self._clocks[1] - then[1]
        self.info = self.info.with_changes(
            steps=steps,
            seconds=self.info.seconds + self._clocks[0] - then[0],
            cpu_seconds=self.info.cpu_seconds | {self._stage: spent},
        )
        is_due = steps * config.evaluations // total > before * config.evaluations // total
        figures = {"stage": self.info.stage + 1} | figures | (self._evaluate() if is_due else {})
        self._folder.log(steps, figures)
        is_over = self._learner.steps == config.steps
        if is_due or is_over or time.monotonic() - self._saved_at >= config.save_every_seconds:
            self.save()
        return {"steps": steps} | figures

    def save(self) -> None:
        learner, state = self._learner, self._learner.state()
        if learner.steps == learner.config.steps and len(self._plan.stages) > 1:
            self._folder.of_stage(self._stage).write_agent([outputs.RUN_AGENT], learner, self._origin())
        self._write_agent(outputs.RUN_AGENT)
        self.info = self.info.with_changes(
            updates=state.updates, temperature=state.temperature, settings=self._plan.as_stored()
        )
        self._folder.write_state(self.info, state.tensors)  # last: whatever a crash skips is then done again
        self._saved_at = time.monotonic()

    def _write_agent(self, *stems: str) -> None:
        self._folder.write_agent(stems, self._learner, self._origin())
        if len({each.kind == OWN for each in self._plan.stages.values()}) > 1:  # another's would shadow it
            (other,) = {*outputs.AGENT_SUFFIXES} - {self._learner.model.suffix}
            for stale in [stem + other for stem in stems] + [outputs.RUN_WEIGHTS] * (other == ".onnx"):
                (self._folder.path / stale).unlink(missing_ok=True)

    def _origin(self) -> dict[str, Any]:
        """An agent gets passed around, so it names other files without their folders."""
        info, stages = self.info, []
        for index, (name, config) in enumerate(list(self._plan.stages.items())[: info.stage + 1]):
            shown = config.with_specs(lambda spec: Path(spec).name)
            only = only_rules_in(config.as_stored()["tables"])
            stages.append(
                {
                    "name": name,
                    "steps": min(info.steps - self._plan.steps_before(index), config.steps),
                    "rules": describe_rules(only) if only else "mixed",
                    "config": {key: value for key, value in used_by(shown).items() if key != "tables"},
                    "parents": {
                        Path(each).name: info.files[each] for each in config.files if each in info.files
                    },
                }
            )
        latest = shown.model_dump(exclude={"tables", "evaluate_against"}) | {"steps": self._plan.steps}
        facts = {"config": latest, "stages": stages, "changes": info.changes, "versions": self._versions}
        return {"source": "sevens train", "steps": info.steps, **facts}

    def _evaluate(self) -> dict[str, float]:
        config, info, figures = self._learner.config, self.info, dict[str, float]()
        deals = Deals(config.main_rules, self._plan.first.seed, Purpose.SELECTION)
        player: Player = self._learner.model.player(self._learner.weights, "the learner")
        player = player.likeliest() if config.deterministic else player
        exact = {"nash_conv": self._nash_conv.of(player)} if self._nash_conv else {}
        evaluations = list(info.evaluations)
        for spec, opponent in self._opponents.items():
            contest = Contest(deals, [player], Opponents([opponent]), config.threads)
            found = contest.run(deal_count(config.evaluation_games, deals.rules))[0].to_dict()
            found |= exact | {
                "steps": info.steps,
                "seconds": info.seconds,
                "cpu_seconds": sum(info.cpu_seconds.values()),
                "opponent": spec,
                "stage": self._stage,
            }
            evaluations.append(
                Evaluation.parse({key: found[key] for key in Evaluation.model_fields if key in found})
            )
            figures |= {f"{name}/{Path(spec).name}": found[name] for name in ("win_rate", "reward")}
        self.info = info.with_changes(evaluations=tuple(evaluations))
        self._write_history()
        return figures | exact

    def _write_history(self) -> None:
        info, par = self.info, 1 / self._learner.config.main_rules.players
        rewards: dict[int, list[float]] = {}
        curves: dict[str, list[Point]] = {}
        exact: dict[int, Point] = {}
        for each in info.evaluations:
            line = self._plan.label_at(each.steps)
            curves.setdefault(each.opponent, []).append(
                Point(each.steps, each.win_rate, each.win_rate_interval, par, line)
            )
            if each.steps > info.best_since:
                rewards.setdefault(each.steps, []).append(each.reward)
            if each.nash_conv is not None:
                exact[each.steps] = Point(each.steps, each.nash_conv, (each.nash_conv,) * 2, 0, line)
        is_best = max(rewards, key=lambda at: fmean(rewards[at])) == info.steps
        self._write_agent(f"{outputs.RUN_CHECKPOINTS}/step-{info.steps}", *[outputs.RUN_BEST] * is_best)
        self._folder.write_json(
            outputs.RUN_EVALUATIONS, [each.model_dump(exclude_none=True) for each in info.evaluations]
        )
        write_file(
            self._folder.path / outputs.RUN_CURVE, picture(strength_panels(curves, list(exact.values())))
        )
