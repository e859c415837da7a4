"""The standard benchmark: fixed deals, tables and opponents, so that two people's figures compare."""

import logging
from collections.abc import Sequence
from typing import Any

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import BASELINES, CHAMPION, MASTER, AgentSpec, BuiltIn, listed_specs
from sevens_env._agents.player import Player
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.matches import Deals, Progress, deal_count, part_of
from sevens_env._evaluation.opponents import load_table
from sevens_env._evaluation.results import BENCHMARK_TABLES, Result
from sevens_env._game.chance import Purpose
from sevens_env._game.observations.encodings import requirements_of
from sevens_env._game.rules import describe_rules
from sevens_env._util.errors import SevensError, UnplayableError
from sevens_env._util.values import whole_number

STANDARD_GAMES = 400_000
VERSION = 2  # which is its deals' seed. Any change to the tables, or to their opponents, needs a new one.
_AGENTS = (*BASELINES, CHAMPION, MASTER)


def benchmark(
    agents: AgentSpec | Sequence[AgentSpec] | None = None,
    *,
    games: int = STANDARD_GAMES,
    deterministic: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    version: int = VERSION,
) -> list[Result]:
    """Play the standard benchmark, on fixed deals.

    Args:
        agents: A spec, or several; by default, the baselines and the shipped networks.
        games: Matches for each table and agent.
        deterministic: Networks take their most likely move.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the games played and the games in all.
        version: Of the tables and deals, so that a script cannot get another's figures unawares.

    Returns:
        A `Result` for each table and, within it, each agent. Where a network cannot play, it is left out,
        with a notice.
    """
    if whole_number("version", version, 1, 10**6) != VERSION:
        raise SevensError(f"this release has version {VERSION} of the benchmark, and not {version}")
    specs: list[Any] = list(map(BuiltIn, _AGENTS)) if agents is None else listed_specs(agents)
    if not specs:
        raise SevensError("the benchmark needs at least one agent")
    entrants, results = [load_player(spec, deterministic) for spec in specs], []
    seated: list[list[Player]] = [[] for _ in BENCHMARK_TABLES]
    for entrant in entrants:
        unplayed = []
        for able, (rules, _) in zip(seated, BENCHMARK_TABLES, strict=True):
            try:
                able.append(entrant.under(requirements_of(rules)))
            except UnplayableError:
                unplayed.append(describe_rules(rules))
        if len(unplayed) == len(seated):
            raise SevensError(f"{entrant.name} cannot play at any table of the benchmark")
        if unplayed:
            count, listed = f"{len(unplayed)} of the {len(seated)} tables", "; ".join(unplayed)
            logging.getLogger("sevens_env").warning(
                "%s cannot play %s, so it is left out of: %s", entrant.name, count, listed
            )
    for index, (able, (rules, opponent)) in enumerate(zip(seated, BENCHMARK_TABLES, strict=True)):
        if able:
            table = load_table(opponent).under(rules)
            contest = Contest(Deals(rules, VERSION, Purpose.BENCHMARK), able, table, threads)
            results += contest.run(
                deal_count(games, rules), None, part_of(progress, index, len(BENCHMARK_TABLES))
            )
    return results
