"""The standard benchmark: fixed deals, tables and opponents, so that two people's figures compare."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sevens_env._base.errors import SevensError, UnplayableError
from sevens_env._base.values import whole_number
from sevens_env._core.chance import Purpose
from sevens_env._core.rules import MAX_PLAYERS, NARROW_MIN_PLAYERS, PRESETS, Rules
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.matches import Deals, Progress, deal_count, part_of
from sevens_env._evaluation.opponents import load_table
from sevens_env._evaluation.results import Result
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import BASELINES, AgentSpec, BuiltIn, listed_specs
from sevens_env._observations.encodings import demands_of

STANDARD_GAMES = 400_000
_FIRST_TABLES = (
    (Rules(), "random"),
    *((Rules(players=players), "heuristic") for players in range(NARROW_MIN_PLAYERS, MAX_PLAYERS + 1)),
    *((Rules(**PRESETS[preset]), "heuristic") for preset in ("fan-tan", "casual", "points", "stops")),
)
_LATER_TABLES = (
    *(Rules(**PRESETS[preset]) for preset in ("classic", "badam-satti", "shichinarabe", "tiny", "small")),
    *(Rules(**PRESETS["shichinarabe"], players=players) for players in (3, 6)),
)
# A version is its deals' seed. Any change to its tables, or to their opponents, needs a new one.
_VERSIONS = {1: _FIRST_TABLES, 2: (*_FIRST_TABLES, *((rules, "heuristic") for rules in _LATER_TABLES))}
_FIRST_AGENTS = (
    *BASELINES,
    "champion",
    "fan-tan-specialist",
    "indian-specialist",
    "points-specialist",
    "master",
)
_AGENTS = {1: _FIRST_AGENTS, 2: (*_FIRST_AGENTS, "all-rounder")}


def benchmark(
    agents: AgentSpec | Sequence[AgentSpec] | None = None,
    *,
    games: int = STANDARD_GAMES,
    deterministic: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    version: int = 1,
) -> list[Result]:
    """Play the standard benchmark, on fixed deals.

    Args:
        agents: A spec, or several; by default, the baselines and the shipped networks.
        games: Matches for each table and agent.
        deterministic: Networks take their most likely move.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the games played and the games in all.
        version: 1 has 11 tables. 2 adds 7 for the later presets, each left out for a network that cannot
            play it.

    Returns:
        A `Result` for each table and, within it, each agent.
    """
    version = whole_number("version", version, 1, len(_VERSIONS))
    specs: list[Any] = list(map(BuiltIn, _AGENTS[version])) if agents is None else listed_specs(agents)
    if not specs:
        raise SevensError("the benchmark needs at least one agent")
    entrants, results = [load_player(spec, deterministic) for spec in specs], []
    for index, (rules, opponent) in enumerate(_VERSIONS[version]):
        able = []
        for entrant in entrants:
            with suppress(UnplayableError):
                able.append(entrant.under(demands_of(rules)))
        if able:
            table = load_table(opponent, rules, deterministic=False)
            contest = Contest(Deals(rules, version, Purpose.BENCHMARK), able, table, threads)
            results += contest.run(
                deal_count(games, rules), None, part_of(progress, index, len(_VERSIONS[version]))
            )
    return results
