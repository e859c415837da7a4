"""Results as titled tables of plain text, for the terminal, Markdown and HTML alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from sevens_env._evaluation.measures import chosen_measure
from sevens_env._evaluation.results import (
    BENCHMARK_TABLES,
    METRICS,
    Comparison,
    Difference,
    Pair,
    Rating,
    Report,
    Result,
    Tournament,
)
from sevens_env._evaluation.verdicts import side_of
from sevens_env._game.rules import describe_rules

_HIGHER, _LOWER = "(higher is better)", "(lower is better)"
_WIN_RATE, _LEAD, _REWARD = f"win rate {_HIGHER}", f"win rate, points {_HIGHER}", f"reward {_HIGHER}"
_PER_CENT = ("win_rate", "share", "probability")
_INTERVALS = "Brackets hold 95% intervals over deals."


class Summary(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""
    verdicts: Sequence[str] = ()


def _number(metric: str, value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}z.2f}" if metric in _PER_CENT else f"{value:{sign}z.3f}"


def figure(found: object, metric: str) -> str:
    """A mean and its interval; win rates in per cent, and their differences in points."""
    is_difference = isinstance(found, Difference | Pair) and metric != "probability"
    sign = "+" if is_difference or metric == "reward" else ""
    low, high = (_number(metric, end, sign) for end in getattr(found, f"{metric}_interval"))
    unit = "%" if metric in _PER_CENT and not is_difference else ""
    return f"{_number(metric, getattr(found, metric), sign)}{unit} [{low}, {high}]"


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _play_note(results: list[Result]) -> str:
    luck = [" Luck is reduced in the agents' figures."] * any(each.reduce_luck for each in results)
    texts = [
        f" Against {each.opponent}, {each.illegal_reply_rate or 0:.1%} of {each.agent}'s replies named no "
        f"legal move, and {each.fallback_rate:.1%} of its choices were made at random."
        for each in results
        if each.fallback_rate is not None
    ]
    texts += [
        f" Facing {each.agent}, text agents made {each.opponent_fallback_rate:.1%} of their moves at random."
        for each in results
        if each.opponent_fallback_rate is not None
    ]
    return "".join([_network_note(results), *luck, *texts])


def _network_note(results: list[Result]) -> str:
    played = [(each.agent, each.agent_sha256, each.agent_deterministic) for each in results]
    played += [(each.opponent, each.opponent_sha256, each.opponent_deterministic) for each in results]
    styles = _distinct(
        "take their most likely move" if fixed else "sample their moves" for _, file, fixed in played if file
    )
    if len(styles) > 1:
        likeliest = _distinct(name for name, file, fixed in played if file and fixed)
        return f" Networks sample their moves, except {', '.join(likeliest)} (most likely move)."
    return f" Networks {styles[0]}." if styles else ""


def summaries(report: Report, in_detail: bool = True) -> list[Summary]:
    if isinstance(report, Comparison):
        return _comparison(report)
    if isinstance(report, Tournament):
        return [_ratings(report), _cross_table(report.results)]
    if all(result.deals == "benchmark" for result in report):
        return _benchmark(report)
    tables = [
        list(table) for _, table in groupby(report, lambda each: (each.opponent, each.rules, each.seed))
    ]
    return [
        summary for results in tables for summary in _against_one(results) + _details(results) * in_detail
    ]


def _against_one(results: list[Result]) -> list[Summary]:
    first = results[0]
    title = (
        f"Against {first.opponent}: {describe_rules(first.rules)}; {first.games:,} games, seed {first.seed}"
    )
    rows = [[result.agent, *(figure(result, metric) for metric in METRICS)] for result in results]
    # The mean place and score depend on how the whole table plays, the agent included.
    pars = [[_number(metric, getattr(each, f"{metric}_par")) for metric in METRICS] for each in results]
    names = ["par"] if pars.count(pars[0]) == len(pars) else [f"par for {each.agent}" for each in results]
    rows += [[name, f"{par[0]}%", *par[1:]] for name, par in zip(names, pars, strict=False)]
    headings = [f"place {_LOWER}", f"score {_HIGHER if first.rules.scoring == 'chips' else _LOWER}", _REWARD]
    own = Summary(title, ["agent", _WIN_RATE, *headings], rows, _INTERVALS + _play_note(results))
    if not (paired := [(result.agent, result.difference) for result in results if result.difference]):
        return [own._replace(verdicts=[result.verdict for result in results if result.verdict])]
    rows = [[agent, *(figure(difference, metric) for metric in METRICS)] for agent, difference in paired]
    title = f"Difference from {paired[0][1].versus}, on the same deals"
    verdicts = _verdicts(dict(paired).values())
    return [own, Summary(title, ["agent", _LEAD, *headings], rows, verdicts=verdicts)]


def _verdicts(found: Iterable[Difference | Pair | Rating]) -> list[str]:
    return [each.verdict for each in found if each.verdict]


def _details(results: list[Result]) -> list[Summary]:
    if not all(result.positions for result in results):
        return []
    numbers = range(1, results[0].rules.players + 1)
    note = "Position 1 moves first in the match's first round."
    by_position = [[each.agent, *(figure(at, "win_rate") for at in each.positions)] for each in results]
    by_place = [[each.agent, *(figure(place, "share") for place in each.places)] for each in results]
    return [
        Summary("Win rate by position", ["agent", *(f"position {at}" for at in numbers)], by_position, note),
        Summary("Share of each place", ["agent", *(f"place {at}" for at in numbers)], by_place),
    ]


def _comparison(report: Comparison) -> list[Summary]:
    first, metrics = report.groups[0].runs[0], ("win_rate", "reward")
    title = f"Against {first.opponent}: {describe_rules(first.rules)}; {first.games:,} games a run, "
    title += f"the deals of the track {report.track}" if report.track else f"seed {first.seed}"
    note = f"Brackets hold 95% intervals over seeds and deals. Par is {first.win_rate_par:.2%}."
    if alone := [group.name for group in report.groups if len(group.runs) == 1 and not group.config]:
        note += f" With one run, nothing is known of how seeds differ in {', '.join(alone)}."
    rows = [
        [
            group.name,
            *(figure(group, metric) for metric in metrics),
            ", ".join(_number("win_rate", run.win_rate) for run in group.runs),
        ]
        for group in report.groups
    ]
    columns = ["group", _WIN_RATE, _REWARD, "each run's win rate"]
    if any(group.nash_conv_range for group in report.groups):
        columns.append(f"NashConv {_LOWER}")
        note += " NashConv is exact; its brackets hold the range of the runs."
        for row, group in zip(rows, report.groups, strict=True):
            ends = group.nash_conv_range
            row.append(f"{group.nash_conv:.3g} [{ends[0]:.3g}, {ends[1]:.3g}]" if ends else "unknown")
    if report.track:
        columns.append("CPU seconds a run")
        for row, group in zip(rows, report.groups, strict=True):
            row.append("unknown" if group.cpu_seconds is None else f"{group.cpu_seconds:.0f}")
    is_exact = all(pair.nash_conv is not None for pair in report.pairs)
    runs, pairs = {group.name: len(group.runs) for group in report.groups}, []
    for pair in report.pairs:
        counts = runs[pair.group], runs[pair.versus]
        chance = "too few runs" if 2 in counts or max(counts) == 1 else figure(pair, "probability")
        pairs.append([pair.group, pair.versus, *(figure(pair, each) for each in metrics), chance])
        pairs[-1] += [figure(pair, "nash_conv")] if is_exact else []
    headings = ["group", "versus", _LEAD, _REWARD, "chance to beat it", *[f"NashConv {_LOWER}"] * is_exact]
    meaning = (
        "The chance is that of a new run of the group earning a higher reward than a new run of the other."
    )
    differences = Summary("Differences, on the same deals", headings, pairs, meaning, _verdicts(report.pairs))
    return [Summary(title, columns, rows, " ".join([note, *report.notes]))] + [differences] * bool(pairs)


def _ratings(report: Tournament) -> Summary:
    rows = []
    for each in report.ratings:
        low, high = each.rating_interval
        rows.append([each.agent, f"{each.rating:+z.1f} [{low:+z.1f}, {high:+z.1f}]"])
    title = (
        f"Ratings: {describe_rules(report.results[0].rules)}; {report.rating_games:,} games at mixed tables"
    )
    note = f"Plackett-Luce, on the Elo scale. {_INTERVALS}"
    return Summary(title, ["agent", f"rating {_HIGHER}"], rows, note, _verdicts(report.ratings))


def _cross_table(results: list[Result]) -> Summary:
    first, names = results[0], _distinct(result.agent for result in results)
    metric = chosen_measure(None, first.rules)
    rows = [[name, *(figure(each, metric) for each in results if each.agent == name)] for name in names]
    what, par = ("Win rate", f"{first.win_rate_par:.2%}") if metric == "win_rate" else ("Reward", "0")
    note = f"{first.games:,} games a cell, seed {first.seed}. Par is {par}."
    title = f"{what} of one seat (row) against a table (column); higher is better"
    return Summary(title, ["agent", *names], rows, note + _play_note(results))


def _benchmark(results: list[Result]) -> list[Summary]:
    tables = [list(table) for _, table in groupby(results, lambda each: (each.opponent, each.rules))]
    agents, games = _distinct(result.agent for result in results), min(result.games for result in results)
    note = f"Benchmark version {results[0].seed}; at least {games:,} games a cell. {_INTERVALS}"
    if left_out := [rules for rules, _ in BENCHMARK_TABLES if all(each.rules != rules for each in results)]:
        note += f" Left out, as no agent here played them: {'; '.join(map(describe_rules, left_out))}."

    def summary(title: str, metric: str, paired: bool = False) -> Summary:
        rows = []
        for table in tables:
            found = iter([each.difference if paired else each for each in table[paired:]])
            playing = [each.agent for each in table] if not paired or len(table) == len(agents) else []
            cells = [
                figure(next(found), metric) if agent in playing else "cannot play"
                for agent in agents[paired:]
            ]
            rows.append([describe_rules(table[0].rules), table[0].opponent, *cells])
        return Summary(title, ["rules", "against", *agents[paired:]], rows, note + _play_note(results))

    sides = {agent: Counter[int]() for agent in agents[1:]}
    for each in results:
        if each.difference and each.difference.versus == agents[0] and each.agent in sides:
            sides[each.agent][side_of(each.difference.reward_interval)] += 1
    verdicts = [
        f"{agent} earns more than {agents[0]} at {count[1]} of {count.total()} tables, less at {count[-1]}"
        + (f"; at {count[0]}, the games are too few to tell." if count[0] else ".")
        for agent, count in sides.items()
    ]
    found = [
        summary("Win rate (higher is better; par is one in the number of players)", "win_rate"),
        summary("Reward (higher is better; par is 0)", "reward"),
    ]
    if len(agents) == 2:
        found.append(summary(f"Reward minus that of {agents[0]}", "reward", True))
    return [*found[:-1], found[-1]._replace(verdicts=verdicts)]
