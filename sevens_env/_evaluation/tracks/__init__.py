"""The benchmark's tracks: fixed tasks, each with the results of its reference baselines."""

import json
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._evaluation.groups import Measured, measured_group
from sevens_env._evaluation.results import CurvePoint, Result
from sevens_env._game.rules import PRESETS, Rules, describe_rules
from sevens_env._util.values import one_of

_OF_ITS_OWN = ("", "self", "snapshots")


class Track(NamedTuple):
    """Any change to these needs a new version, and new baselines."""

    name: str
    version: int
    rules: Rules
    steps: int  # the budget, in the learner's decisions
    against: str
    measure: str
    seed: int  # of the benchmark's deals
    games: int
    curve_games: int

    def broken_by(self, player: Player, steps: int | None) -> list[str]:
        """The terms that a run is known to break. `steps` are those of its last checkpoint."""
        origin, broken = player.origin, []
        if (taken := max(origin.get("steps") or 0, steps or 0)) > self.steps:
            broken.append(f"it learned from {taken:,} decisions, and the budget is {self.steps:,}")
        stages = origin.get("stages") or [origin]
        is_ours = origin.get("source") == "sevens train"
        names = {describe_rules(self.rules), None}
        if (player.learned or is_ours) and (
            player.learned != self.rules or {each.get("rules") for each in stages} - names
        ):
            broken.append(f"it trained under other rules than {describe_rules(self.rules)}")
        met: dict[str, None] = {}
        for config in (each.get("config", {}) for each in stages):
            met |= dict.fromkeys(spec for spec, share in dict(config.get("opponents", {})).items() if share)
            met |= dict.fromkeys(
                config.get(key, "") for key in ("start_from", "teacher", "playout_agent", "behaviour_agent")
            )
        if others := [spec for spec in met if spec not in _OF_ITS_OWN and not spec.startswith("stage:")]:
            broken.append(f"it met or started from {', '.join(others)}, and may learn only from itself")
        return broken

    def stored(self) -> dict[str, Any]:
        """As `make baselines` wrote it."""
        stored = json.loads(resources.files(__package__).joinpath(f"{self.name}.json").read_bytes())
        assert stored["version"] == self.version
        return dict(stored)

    def baselines(self) -> dict[str, Measured]:
        return {name: self._measured(name, each) for name, each in self.stored()["baselines"].items()}

    def _measured(self, name: str, stored: dict[str, Any]) -> Measured:
        results, players = [], self.rules.players
        for run in stored["runs"]:
            wins = np.array(list(run["wins"]), int) / players  # a digit for each deal
            values = {"win_rate": wins.tolist(), "reward": ((players * wins - 1) / (players - 1)).tolist()}
            results.append(Result(**_with_tuples(run["result"]), rules=self.rules, deal_values=values))
        nash_convs = np.array([run["nash_conv"] for run in stored["runs"]], float).tolist()  # null is NaN
        facts = {
            "config": stored["config"],
            "cpu_seconds": float(np.mean([run["cpu_seconds"] for run in stored["runs"]])),
        }
        return measured_group(
            name, results, nash_convs, [CurvePoint(**_with_tuples(each)) for each in stored["curve"]], **facts
        )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


TRACKS = {
    each.name: each
    for each in (
        Track("strength", 1, Rules(), 2_000_000, "heuristic", "win_rate", 1001, 40_000, 8000),
        Track(
            "equilibrium", 1, Rules(**PRESETS["small"]), 1_000_000, "random", "nash_conv", 1002, 9000, 1800
        ),
    )
}


def track_named(name: object) -> Track:
    return TRACKS[one_of("track", name, tuple(TRACKS))]
