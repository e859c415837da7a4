"""`compare`: named groups of runs, one run for each seed."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import fitted, load_player
from sevens_env._agents.formats.specs import AgentSpec, listed_specs
from sevens_env._agents.player import Player
from sevens_env._evaluation.checkpoints import checkpoints_of
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.evaluating import DEFAULT_GAMES
from sevens_env._evaluation.exact.exploitability import NashConv
from sevens_env._evaluation.exact.tree import build_tree
from sevens_env._evaluation.matches import Deals, Progress, deal_count
from sevens_env._evaluation.measures import bounds_of, chosen_measure, widest_gap
from sevens_env._evaluation.opponents import load_table
from sevens_env._evaluation.results import Comparison, CurvePoint, Group, Pair, Result
from sevens_env._evaluation.seeds import contrast, mean_with_interval
from sevens_env._evaluation.statistics import within
from sevens_env._evaluation.verdicts import ERRORS_TO_SETTLE, gap_to_settle, verdict
from sevens_env._game.chance import Purpose, checked_seed
from sevens_env._game.rules import RuleFields, Rules, RulesLike
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.values import whole_number

MAX_RUNS, MIN_GAMES, MAX_GAMES = 200, 100, 4_000_000
_METRICS = ("win_rate", "reward")


class ComparisonWarning(UserWarning):
    """One of a comparison's notes, for a program that prints none of them."""


def compare(
    groups: Mapping[str, Sequence[AgentSpec]],
    against: AgentSpec | Sequence[AgentSpec] = "heuristic",
    rules: RulesLike = None,
    *,
    measure: str | None = None,
    games: int = DEFAULT_GAMES,
    curve_games: int | None = None,
    seed: int | None = 0,
    deterministic: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Comparison:
    """Compare ways of training, each run with several seeds. All runs play the same fresh deals.

    Args:
        groups: For each name, its run folders, one for each seed. Any other spec counts as a run that has no
            learning curve. A group of one has intervals that count the deals alone. An unfinished run is left
            out, unless its whole group is unfinished; a warning and the result's `notes` say so.
        against: One spec for the other seats, or a list with one for each.
        rules: A `Rules`, a preset's name or a TOML file's path. If None, the one rule set that the agents
            were trained on, or else the default rules.
        measure: What the verdicts judge: "reward", "win_rate", or on a short deck the exact "nash_conv". By
            default, what the rules pay for.
        games: Matches for each run's final agent.
        curve_games: Matches for each checkpoint; by default, a fifth of `games`.
        seed: Fixes the deals and the agents' random choices; random if None.
        deterministic: Networks take their most likely move.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the agents measured and the agents in all.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid, or a group has one agent twice.
    """
    games = whole_number("games", games, MIN_GAMES, MAX_GAMES)
    curve_games = max(games // 5, MIN_GAMES) if curve_games is None else curve_games
    curve_games = whole_number("curve_games", curve_games, MIN_GAMES, MAX_GAMES)
    if not isinstance(groups, Mapping) or not groups:
        raise SevensError("groups must be a dict from each name to its runs")
    specs = {str(name): listed_specs(runs) for name, runs in groups.items()}
    whole_number("the number of runs", sum(map(len, specs.values())), 1, MAX_RUNS)
    finals = {name: _load_group(name, runs, deterministic) for name, runs in specs.items()}
    table = load_table(against, deterministic)
    played = rules_to_play([*chain(*finals.values()), *table.others], rules, rule_fields)
    deals, table = Deals(played, checked_seed(seed), Purpose.EVALUATION), table.under(played)
    measure, histories, notes = chosen_measure(measure, played), {}, []
    for name, runs in specs.items():
        with blaming(f"group {name}"):
            finals[name], histories[name], remarks = _comparable(runs, fitted(finals[name], played))
        notes += [f"Group {name}: {remark}." for remark in remarks]
    if len(finals) > 1 and (few := [name for name, players in finals.items() if len(players) == 2]):
        notes.append(
            f"Two seeds settle little: {', '.join(few)} could lead or trail by the luck of training alone. "
            "Train at least three runs for each group, and better five."
        )
    for note in notes:
        warnings.warn(note, ComparisonWarning, stacklevel=2)
    total = sum(map(len, finals.values())) + sum(len(run) for runs in histories.values() for run in runs)
    done = 0

    def measured(player: Player, count: int) -> Result:
        nonlocal done
        (result,) = Contest(deals, [player], table, threads, keeps_deals=True).run(deal_count(count, played))
        done += 1
        if progress:
            progress(done, total)
        return result

    is_judged = measure == "nash_conv"
    exact = NashConv(build_tree(played)) if is_judged else NashConv.if_it_fits(played)

    def nash_conv(player: Player) -> float:
        """NaN where there is no exact figure."""
        return exact.of(player) if exact and (is_judged or player.states_its_policy) else math.nan

    def checkpoint(path: Path) -> tuple[Array, float]:
        player = load_player(path, deterministic, played)
        return _by_deal(measured(player, curve_games)), nash_conv(player)

    found, values, nash_convs = [], {}, {}
    for name, players in finals.items():
        nash_convs[name] = list(map(nash_conv, players))
        results = [measured(player, games) for player in players]
        values[name] = np.stack(list(map(_by_deal, results)))
        curves = [{steps: checkpoint(path) for steps, path in run.items()} for run in histories[name]]
        runs = [replace(result, deal_values=None) for result in results]
        figures = _figures(values[name], nash_convs[name], played)
        found.append(Group(name=name, **figures, runs=runs, curve=_curve(curves, played)))
    pairs = [_pair(names, values, nash_convs, measure, played) for names in combinations(values, 2)]
    return Comparison(groups=found, pairs=pairs, notes=tuple(notes), measure=measure)


def _load_group(name: str, runs: list[AgentSpec], deterministic: bool) -> list[Player]:
    with blaming(f"group {name}"):
        players = [load_player(run, deterministic) for run in runs]
        if not players:
            raise SevensError("it has no runs")
        for one, other in combinations(players, 2):
            if one.sha256 and one.sha256 == other.sha256:
                raise SevensError(
                    f"{one.name} and {other.name} are the same agent, and would pass for two seeds"
                )
    return players


def _comparable(
    runs: list[AgentSpec], players: list[Player]
) -> tuple[list[Player], list[dict[int, Path]], list[str]]:
    """The runs that count as seeds, their checkpoints if they make a curve, and what a reader must know."""
    stops = list(map(_stopped_early, runs, players))
    kept, remarks = [index for index, stop in enumerate(stops) if all(stops) or not stop], []
    if any(stops):
        verdict = "no run is finished" if all(stops) else "left out as unfinished"
        remarks.append(f"{verdict}: {'; '.join(filter(None, stops))}")
    histories = [checkpoints_of(runs[index]) for index in kept]
    if bare := [players[index].name for index, history in zip(kept, histories, strict=True) if not history]:
        if any(histories):
            remarks.append(f"no learning curve, for want of checkpoints in {', '.join(bare)}")
        histories = []
    elif max(map(min, histories)) > min(map(max, histories)):
        remarks.append("no learning curve, since one run ends before another's first checkpoint")
        histories = []
    elif len(lengths := sorted(set(map(max, histories)))) > 1:
        remarks.append(
            f"its runs have {lengths[0]:,} to {lengths[-1]:,} steps; the curve ends with the shortest"
        )
    return [players[index] for index in kept], histories, remarks


def _stopped_early(run: AgentSpec, player: Player) -> str:
    """Only a run folder is judged: a checkpoint's file is meant as it is."""
    if not isinstance(run, str | os.PathLike) or not os.path.isdir(os.path.expanduser(run)):
        return ""
    with suppress(LookupError, TypeError):
        if (done := player.origin["steps"]) < (planned := player.origin["config"]["steps"]):
            return f"{player.name} has taken {done:,} of {planned:,} steps"
    return ""


def _by_deal(result: Result) -> Array:
    assert result.deal_values is not None
    return np.array([result.deal_values[metric] for metric in _METRICS])


def _figures(values: Array, nash_convs: list[float], rules: Rules) -> dict[str, Any]:
    """From [run, metric, deal], and [run]."""
    exact = {"nash_conv": float(np.mean(nash_convs)), "nash_conv_range": (min(nash_convs), max(nash_convs))}
    found: dict[str, Any] = {} if np.isnan(nash_convs).any() else exact
    for at, metric in enumerate(_METRICS):
        mean, interval = mean_with_interval(values[:, at])
        found |= {metric: mean, f"{metric}_interval": within(interval, bounds_of(metric, rules), mean)}
    return found


def _curve(runs: list[dict[int, tuple[Array, float]]], rules: Rules) -> list[CurvePoint]:
    """At every run's checkpoints, as far as all runs reach. A run is interpolated between its own."""

    def at(run: dict[int, Any], steps: int, part: int) -> Any:
        before, after = max(each for each in run if each <= steps), min(each for each in run if each >= steps)
        share = (steps - before) / max(after - before, 1)
        return run[before][part] + (run[after][part] - run[before][part]) * share

    points = []
    for steps in sorted(set().union(*runs)):
        if all(min(run) <= steps <= max(run) for run in runs):
            values, nash_convs = ([at(run, steps, part) for run in runs] for part in range(2))
            points.append(CurvePoint(steps=steps, **_figures(np.stack(values), nash_convs, rules)))
    return points


def _pair(
    names: tuple[str, str],
    values: dict[str, Array],
    nash_convs: dict[str, list[float]],
    measure: str,
    rules: Rules,
) -> Pair:
    by_run = {metric: [values[name][:, at] for name in names] for at, metric in enumerate(_METRICS)}
    if not any(np.isnan(nash_convs[name]).any() for name in names):
        # An exact figure is the same on every deal.
        by_run["nash_conv"] = [np.tile(np.reshape(nash_convs[name], (-1, 1)), 2) for name in names]
    contrasts, figures = {metric: contrast(*each) for metric, each in by_run.items()}, dict[str, Any]()
    for metric, (lead, interval, *_) in contrasts.items():
        gap = widest_gap(metric, rules) if metric in _METRICS else rules.players * widest_gap("reward", rules)
        figures |= {metric: lead, f"{metric}_interval": within(interval, (-gap, gap), lead)}
    lead, (low, high) = figures[measure], figures[f"{measure}_interval"]
    lead, interval = (-lead, (-high, -low)) if measure == "nash_conv" else (lead, (low, high))
    if seeds := [each.mean(axis=1) for each in by_run[measure] if len(each) > 1]:
        spread, gap = sum(each.var(ddof=1) for each in seeds), gap_to_settle(lead, interval)
        # Two more, since the spread of so few is itself uncertain.
        needed = 2 + spread * (ERRORS_TO_SETTLE / gap) ** 2 if gap else math.inf
        sentence = verdict(names, measure, lead, interval, min(map(len, seeds)), "runs a group", needed)
    else:
        sentence = verdict(names, measure, lead, interval, values[names[0]].shape[2] * rules.players)
    figures["probability"], figures["probability_interval"] = contrasts["reward"][2:]
    return Pair(group=names[0], versus=names[1], **figures, verdict=sentence)
