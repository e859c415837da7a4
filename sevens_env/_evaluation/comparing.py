"""`compare`: named groups of runs, one run for each seed."""

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, count
from pathlib import Path
from typing import Unpack

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import fitted, load_player
from sevens_env._agents.formats.pools import Pool
from sevens_env._agents.formats.specs import AgentSpec, listed_specs
from sevens_env._agents.player import Player
from sevens_env._evaluation.checkpoints import checkpoints_of
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.evaluating import DEFAULT_GAMES
from sevens_env._evaluation.exact.exploitability import NashConv
from sevens_env._evaluation.exact.tree import build_tree
from sevens_env._evaluation.groups import Measured, by_deal, curve_through, measured_group, pair_of
from sevens_env._evaluation.matches import Deals, Progress, deal_count
from sevens_env._evaluation.measures import chosen_measure
from sevens_env._evaluation.opponents import Opponents, load_one
from sevens_env._evaluation.results import Comparison, Result
from sevens_env._evaluation.tracks import Track, track_named
from sevens_env._game.chance import Purpose, checked_seed
from sevens_env._game.rules import RuleFields, RulesLike
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.values import whole_number

MAX_RUNS, MIN_GAMES, MAX_GAMES = 200, 100, 4_000_000
_USUAL_TABLE = "heuristic"


class ComparisonWarning(UserWarning):
    """One of a comparison's notes, for a program that prints none of them."""


def compare(
    groups: Mapping[str, Sequence[AgentSpec]] | None = None,
    against: AgentSpec | Sequence[AgentSpec] = _USUAL_TABLE,
    rules: RulesLike = None,
    *,
    measure: str | None = None,
    games: int = DEFAULT_GAMES,
    curve_games: int | None = None,
    seed: int | None = 0,
    deterministic: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    opponent_pool: Pool | None = None,
    track: str | None = None,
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
        opponent_pool: In place of `against`, as in `evaluate`.
        track: "strength" or "equilibrium". It sets the rules, the table, the deals and the measure, and
            adds its baselines to the groups, which are then optional. `notes` names any broken term.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid, or a group has one agent twice.
    """
    task, purpose = None if track is None else track_named(track), Purpose.EVALUATION
    if task:
        given = {
            "rules": rules,
            "measure": measure,
            "curve_games": curve_games,
            "opponent_pool": opponent_pool,
        }
        changed = {"against": against != _USUAL_TABLE, "games": games != DEFAULT_GAMES, "seed": seed != 0}
        changed |= {name: value is not None for name, value in (given | rule_fields).items()}
        if fixed := next(filter(changed.get, changed), None):
            raise SevensError(f"the track {task.name} is a fixed task, so it takes no {fixed}")
        _, _, rules, _, against, measure, seed, games, curve_games = task
        purpose = Purpose.BENCHMARK
    games = whole_number("games", games, MIN_GAMES, MAX_GAMES)
    curve_games = max(games // 5, MIN_GAMES) if curve_games is None else curve_games
    curve_games = whole_number("curve_games", curve_games, MIN_GAMES, MAX_GAMES)
    if not isinstance(groups := {} if groups is None else groups, Mapping) or not (groups or task):
        raise SevensError("groups must be a dict from each name to its runs, unless there is a track")
    specs, baselines = (
        {str(name): listed_specs(runs) for name, runs in groups.items()},
        task.baselines() if task else {},
    )
    if taken := specs.keys() & baselines.keys():
        raise SevensError(
            f"{min(taken)} is the name of one of the track's baselines; give your group another"
        )
    whole_number("the number of runs", sum(map(len, specs.values())), 0, MAX_RUNS)
    finals = {name: _load_group(name, runs, deterministic) for name, runs in specs.items()}
    table = load_one(None if against == _USUAL_TABLE else against, opponent_pool, deterministic)
    played = rules_to_play([*chain(*finals.values()), *table.others], rules, rule_fields)
    measure, histories, notes = chosen_measure(measure, played), {}, []
    for name, runs in specs.items():
        with blaming(f"group {name}"):
            finals[name], histories[name], remarks = _comparable(runs, fitted(finals[name], played), task)
        notes += [f"Group {name}: {remark}." for remark in remarks]
    if len(finals | baselines) > 1 and (
        few := [name for name, players in finals.items() if len(players) == 2]
    ):
        notes.append(
            f"Two seeds settle little: {', '.join(few)} could lead or trail by the luck of training alone. "
            "Train at least three runs for each group, and better five."
        )
    for note in notes:
        warnings.warn(note, ComparisonWarning, stacklevel=2)

    total = sum(map(len, finals.values())) + sum(len(run) for runs in histories.values() for run in runs)
    finished = count(1)
    judge = Judge(
        Deals(played, checked_seed(seed), purpose), table.under(played), measure, threads, deterministic
    )
    judge.after_each = lambda: progress and progress(next(finished), total)
    own = [judge.group(name, finals[name], histories[name], games, curve_games) for name in finals]
    everyone = [*own, *baselines.values()]
    # The baselines meet each other only when they are alone, and then the first meets the rest.
    pairs = [
        pair_of(one, other, measure)
        for at, one in enumerate(everyone[: len(own) or 1])
        for other in everyone[at + 1 :]
    ]
    named = task and f"{task.name}, version {task.version}"
    return Comparison(
        groups=[each.group for each in everyone],
        pairs=pairs,
        notes=tuple(notes),
        measure=measure,
        track=named,
    )


@dataclass
class Judge:
    """Measures runs at one table."""

    deals: Deals
    table: Opponents
    measure: str
    threads: int | None = None
    deterministic: bool = False
    after_each: Callable[[], object] = bool

    @cached_property
    def _exact(self) -> NashConv | None:
        rules = self.deals.rules
        return NashConv(build_tree(rules)) if self.measure == "nash_conv" else NashConv.if_it_fits(rules)

    def figures(self, player: Player, games: int) -> tuple[Result, float]:
        """With its NashConv, or NaN where there is no exact figure."""
        is_exact = self.measure == "nash_conv" or player.states_its_policy
        nash_conv = self._exact.of(player) if self._exact and is_exact else math.nan
        contest = Contest(self.deals, [player], self.table, self.threads, keeps_deals=True)
        (result,) = contest.run(deal_count(games, self.deals.rules))
        self.after_each()
        return result, nash_conv

    def group(
        self, name: str, players: list[Player], histories: list[dict[int, Path]], games: int, curve_games: int
    ) -> Measured:
        def checkpoint(path: Path) -> tuple[Array, float]:
            result, nash_conv = self.figures(
                load_player(path, self.deterministic, self.deals.rules), curve_games
            )
            return by_deal(result), nash_conv

        results, nash_convs = zip(*(self.figures(player, games) for player in players), strict=True)
        curves = [{steps: checkpoint(path) for steps, path in run.items()} for run in histories]
        return measured_group(name, list(results), list(nash_convs), curve_through(curves, self.deals.rules))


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
    runs: list[AgentSpec], players: list[Player], track: Track | None
) -> tuple[list[Player], list[dict[int, Path]], list[str]]:
    """The runs that count as seeds, their checkpoints if they make a curve, and what a reader must know."""
    stops = list(map(_stopped_early, runs, players))
    kept, remarks = [index for index, stop in enumerate(stops) if all(stops) or not stop], []
    if any(stops):
        verdict = "no run is finished" if all(stops) else "left out as unfinished"
        remarks.append(f"{verdict}: {'; '.join(filter(None, stops))}")
    histories = [checkpoints_of(runs[index]) for index in kept]
    for index, history in zip(kept, histories, strict=True) if track else ():
        player = players[index]
        if track and (broken := track.broken_by(player, max(history, default=None))):
            remarks.append(f"{player.name} breaks the track's terms: {'; '.join(broken)}")
    if track and any(players[index].origin.get("source") != "sevens train" for index in kept):
        remarks.append("our trainer did not make all of it, so whom it met and how it began are not checked")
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
