"""The standard benchmark: fixed deals, tables and opponents, so that two people's figures compare."""

from collections.abc import Sequence

from sevens_env._base.errors import SevensError
from sevens_env._core.chance import Purpose
from sevens_env._core.rules import MAX_PLAYERS, MIN_PLAYERS, Rules
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.matches import Deals, Progress, deal_count, part_of
from sevens_env._evaluation.results import Result
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import BASELINES, AgentSpec, listed_specs, shipped_agents

# The version is the deals' seed. Any change to the tables below, or to their opponents, needs a new one.
BENCHMARK_VERSION = 1
STANDARD_GAMES = 400_000
_TABLES = (
    (Rules(), "random"),
    *((Rules(players=players), "heuristic") for players in range(MIN_PLAYERS, MAX_PLAYERS + 1)),
    *((Rules.load(preset), "heuristic") for preset in ("fan-tan", "casual", "points", "stops")),
)


def benchmark(
    agents: AgentSpec | Sequence[AgentSpec] | None = None,
    *,
    games: int = STANDARD_GAMES,
    deterministic: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Play the standard benchmark: 11 tables, on fixed deals.

    Args:
        agents: A spec, or several; by default, the baselines and the shipped networks.
        games: Matches for each table and agent.
        deterministic: Networks take their likeliest move.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the games played and the games in all.

    Returns:
        A `Result` for each table and, within it, each agent.
    """
    specs = listed_specs(
        [*BASELINES, *sorted(shipped_agents(), key=lambda name: name == "master")]
        if agents is None
        else agents
    )
    if not specs:
        raise SevensError("the benchmark needs at least one agent")
    entrants = [load_player(spec, deterministic) for spec in specs]
    results = []
    for index, (rules, opponent) in enumerate(_TABLES):
        contest = Contest(
            Deals(rules, BENCHMARK_VERSION, Purpose.BENCHMARK), entrants, [load_player(opponent)], threads
        )
        results += contest.run(deal_count(games, rules), None, part_of(progress, index, len(_TABLES)))
    return results
