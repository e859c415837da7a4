"""`evaluate`: one seat of an agent against a table of another."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike
from sevens_env._base.outputs import RUN_CHECKPOINTS, check_output, run_agent
from sevens_env._base.values import real_number, whole_number
from sevens_env._base.version import versions
from sevens_env._core.chance import Purpose, checked_seed
from sevens_env._core.rules import Rules, RulesLike, resolve_rules
from sevens_env._engine.threads import in_order
from sevens_env._evaluation import matches
from sevens_env._evaluation.matches import Deals, Outcomes, Progress
from sevens_env._evaluation.results import METRICS, Difference, Result
from sevens_env._evaluation.statistics import Tally
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import BASELINES, AgentSpec, agent_path, listed_specs

DEFAULT_GAMES = 20_000
MAX_RECORDS = 10_000
_CHECKPOINT = re.compile(r"step-(\d+)\.(?:safetensors|onnx)")
_SHARES = 840  # divisible by any number of seats
_TYPICAL_SWING = {"cards": 2, "pips": 15, "chips": 15}


def evaluate(
    agent: AgentSpec | Sequence[AgentSpec],
    against: AgentSpec | Sequence[AgentSpec] = BASELINES,
    rules: RulesLike = None,
    *,
    games: int | None = None,
    seed: int | None = 0,
    precision: float | None = None,
    deterministic: bool = False,
    history: bool = False,
    records: PathLike | None = None,
    record_games: int = 8,
    threads: int | None = None,
    progress: Progress | None = None,
    **rule_fields: Any,
) -> list[Result]:
    """A `Result` for each opponent and agent. Each deal is played once from every seat.

    Agents after the first also get their paired difference from it. With `precision`, play stops once each
    win rate's interval (each difference's, for several agents) is within ± that, or at `games`. With
    `history`, a run folder stands for all its checkpoints. `records` is a folder for the first
    `record_games` games.
    """
    deals = Deals(resolve_rules(rules, rule_fields), checked_seed(seed), Purpose.EVALUATION)
    if precision is not None:
        precision = real_number("precision", precision, 1e-5, 0.5)
    if games is None:
        games = DEFAULT_GAMES if precision is None else matches.MAX_GAMES
    count = matches.deal_count(games, deals.rules)
    recorded = min(whole_number("record_games", record_games, 1, MAX_RECORDS), count * deals.rules.players)
    if records is not None:
        check_output(Path(records, "any.json"))
    specs = [each for spec in listed_specs(agent) for each in (_checkpoints(spec) if history else [spec])]
    agents = [load_player(spec, deterministic) for spec in specs]
    opponents = [load_player(spec, deterministic) for spec in listed_specs(against)]
    if not agents or not opponents:
        raise SevensError("evaluate needs at least one agent and one opponent")

    results = []
    for index, opponent in enumerate(opponents):
        contest = Contest(deals, agents, opponent, threads)
        results += contest.run(count, precision, part_of(progress, index, len(opponents)))
        if records is not None:
            contest.save_games(Path(records), f"opponent{index + 1}", recorded)
    return results


def part_of(progress: Progress | None, index: int, parts: int) -> Progress | None:
    """Reports one of several equal jobs as its share of the whole."""
    return progress and (lambda done, total: progress(index * total + done, parts * total))


def _checkpoints(spec: AgentSpec) -> list[AgentSpec]:
    if callable(spec) or not os.path.isdir(spec) or agent_path(spec) is None:
        return [spec]
    found = {
        _steps(str(path)): path
        for path in (Path(spec) / RUN_CHECKPOINTS).glob(f"step-*{run_agent(Path(spec)).suffix}")
    }
    return [found[steps] for steps in sorted(steps for steps in found if steps is not None)] or [spec]


def _steps(name: str) -> int | None:
    match = _CHECKPOINT.fullmatch(Path(name).name)
    return int(match[1]) if match else None


@dataclass
class Contest:
    """Several agents, each in turn against one opponent, on the same deals."""

    deals: Deals
    agents: list[Player]
    opponent: Player
    threads: int | None = None

    def run(
        self, count: int, precision: float | None = None, progress: Progress | None = None
    ) -> list[Result]:
        rules, everyone = self.deals.rules, [*self.agents, self.opponent]
        sheets = [_Sheet(rules) for _ in self.agents]
        threads = matches.thread_count(self.threads, everyone)
        with in_order(self._play, matches.blocks(count, everyone), threads) as blocks:
            for block in blocks:
                for sheet, outcomes in zip(sheets, block, strict=True):
                    sheet.add(outcomes, block[0])
                played, expected = sheets[0].own["win_rate"].deals, count
                if precision is not None:
                    watched = [sheet.paired for sheet in sheets[1:]] or [sheets[0].own]
                    shortfall = max(tallies["win_rate"].margin for tallies in watched) / precision
                    if shortfall <= 1 and played % matches.LARGEST_BLOCK == 0:
                        break
                    expected = min(count, max(played, int(played * shortfall**2)))
                if progress:
                    progress(played * rules.players, expected * rules.players)
        return [self._result(index, sheet) for index, sheet in enumerate(sheets)]

    def save_games(self, folder: Path, label: str, count: int) -> None:
        players = self.deals.rules.players
        for index, agent in enumerate(self.agents):
            for number in range(-(-count // players)):
                games = self.deals.games(number, [agent, self.opponent], self._chairs)
                for seat, game in enumerate(games[: count - number * players]):
                    names = [agent.name if each == seat else self.opponent.name for each in range(players)]
                    game.save(folder / f"agent{index + 1}-{label}-deal{number}-seat{seat}.json", names)

    @property
    def _chairs(self) -> Array:
        return np.minimum(np.arange(self.deals.rules.players), 1)

    def _play(self, numbers: range) -> list[Outcomes]:
        return [self.deals.play(numbers, [agent, self.opponent], self._chairs) for agent in self.agents]

    def _result(self, index: int, sheet: "_Sheet") -> Result:
        agent, rules = self.agents[index], self.deals.rules
        return Result(
            agent=agent.name,
            opponent=self.opponent.name,
            games=sheet.own["win_rate"].deals * rules.players,
            **_figures(sheet.own),
            win_rate_par=1 / rules.players,
            place_par=sheet.table["place"].mean / rules.players,
            score_par=sheet.table["score"].mean / rules.players,
            reward_par=0.0,
            difference=Difference(versus=self.agents[0].name, **_figures(sheet.paired)) if index else None,
            steps=_steps(agent.name),
            agent_deterministic=agent.deterministic,
            opponent_deterministic=self.opponent.deterministic,
            agent_sha256=agent.sha256,
            opponent_sha256=self.opponent.sha256,
            seed=self.deals.seed,
            deals=self.deals.purpose.name.lower(),
            rules=rules,
            versions=versions(),
        )


def _figures(tallies: dict[str, Tally]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for metric, tally in tallies.items():
        figures |= {metric: tally.mean, f"{metric}_interval": tally.interval}
    return figures


class _Sheet:
    """One agent's tallies: its own, its differences from the first agent's, and its table's."""

    def __init__(self, rules: Rules) -> None:
        players, swing = rules.players, _TYPICAL_SWING[rules.scoring]
        by_score = rules.reward == "score"
        self._reward_units = players if by_score else _SHARES * (players - 1)
        units = dict(zip(METRICS, (_SHARES, 1, 1, self._reward_units), strict=True))
        swings = dict(zip(METRICS, (1, 1, swing, swing if by_score else 1), strict=True))
        self.own, self.paired, self.table = (
            {metric: Tally(units[metric] * players, swings[metric]) for metric in METRICS} for _ in range(3)
        )
        self.own["win_rate"].bounds, self.own["place"].bounds = (0.0, 1.0), (1.0, float(players))

    def add(self, outcomes: Outcomes, reference: Outcomes) -> None:
        theirs = self._by_deal(reference)
        for metric, values in self._by_deal(outcomes).items():
            self.own[metric].add(values[:, 0])
            self.paired[metric].add(values[:, 0] - theirs[metric][:, 0])
            self.table[metric].add(values.sum(axis=1))

    def _by_deal(self, outcomes: Outcomes) -> dict[str, Array]:
        wins = (outcomes.places == 1) * (_SHARES // outcomes.sharing)
        rewards = np.rint(outcomes.rewards * self._reward_units).astype(np.int64)
        by_game = (wins, outcomes.places, outcomes.scores, rewards)
        return {metric: values.sum(axis=1) for metric, values in zip(METRICS, by_game, strict=True)}
