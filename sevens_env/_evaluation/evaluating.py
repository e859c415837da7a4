"""`evaluate`: one seat of an agent against a table of others."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import fitted, load_player
from sevens_env._agents.formats.pools import Pool
from sevens_env._agents.formats.specs import BASELINES, AgentSpec, listed_specs
from sevens_env._evaluation import matches
from sevens_env._evaluation.checkpoints import checkpoints_of
from sevens_env._evaluation.contest import Contest, Recording
from sevens_env._evaluation.matches import Deals, Progress, part_of
from sevens_env._evaluation.opponents import load_pool, load_table
from sevens_env._evaluation.results import Result
from sevens_env._game.chance import Purpose, checked_seed
from sevens_env._game.rules import RuleFields, RulesLike
from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike
from sevens_env._util.outputs import RECORD, check_output
from sevens_env._util.values import real_number, whole_number

DEFAULT_GAMES = 20_000
MAX_RECORDS, MAX_GAMES_KEPT = 10_000, 20_000_000

Against = AgentSpec | Sequence[AgentSpec | Sequence[AgentSpec]]


def evaluate(
    agent: AgentSpec | Sequence[AgentSpec],
    against: Against = BASELINES,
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
    deal_values: bool = False,
    reduce_luck: bool = False,
    opponent_pool: Pool | None = None,
    **rule_fields: Unpack[RuleFields],
) -> list[Result]:
    """Measure one seat of each agent at each table. Every deal is played once from every seat.

    Args:
        agent: A spec, or several. Those after the first also get their paired `difference` from it.
        against: A spec fills a table of its own. An inner list is one mixed table, clockwise from the agent,
            in which "self" is the agent again.
        rules: A `Rules`, a preset's name or a TOML file's path. If None, the one rule set that the agents
            were trained on, or else the default rules.
        games: Matches for each result, rounded up to a multiple of the seats; 20,000 if None.
        seed: Fixes the deals and the agents' random choices; random if None.
        precision: Stop once each win rate (each difference, for several agents) is within ± this.
        deterministic: Networks take their most likely move.
        history: A run folder stands for all its checkpoints.
        records: A folder for records of the first games.
        record_games: How many of those, for each result.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the games played and the games in all.
        deal_values: Keep each deal's figures in the results.
        reduce_luck: Estimate the same figures from far fewer games, with no more calls of the agent. It adds
            about 0.01 s a game, so it is for slow agents. Each opponent must state its probabilities.
        opponent_pool: A list of specs, or a dict from specs to weights. It makes one more table, in place of
            the default ones, whose seats are each drawn from it for each match.
        **rule_fields: Override fields of `rules`.

    Returns:
        A `Result` for each table and, within it, each agent.

    Raises:
        SevensError: An argument is not valid.
        AgentError: An agent failed, or chose an illegal action; it names the seed, deal and seat.
    """
    agents = [
        load_player(each, deterministic)
        for spec in listed_specs(agent)
        for each in (history and checkpoints_of(spec).values()) or [spec]
    ]
    entries = [] if against is BASELINES and opponent_pool is not None else listed_specs(against)
    tables = [load_table(entry, deterministic) for entry in entries]
    if opponent_pool is not None:
        tables.append(load_pool(opponent_pool, deterministic))
    everyone = [*agents, *(each for table in tables for each in table.others)]
    deals = Deals(rules_to_play(everyone, rules, rule_fields), checked_seed(seed), Purpose.EVALUATION)
    if precision is not None:
        precision = real_number("precision", precision, 1e-5, 0.5)
    if games is None:
        games = DEFAULT_GAMES if precision is None else MAX_GAMES_KEPT if deal_values else matches.MAX_GAMES
    if deal_values:
        whole_number("games, with deal_values,", games, 1, MAX_GAMES_KEPT)
    count = matches.deal_count(games, deals.rules)
    recorded = whole_number("record_games", record_games, 1, MAX_RECORDS)
    if records is not None:
        check_output(Path(records, "any.json"), RECORD)
    agents, tables = fitted(agents, deals.rules), [table.under(deals.rules) for table in tables]
    if not tables:
        raise SevensError("against needs at least one opponent")
    if not agents:
        raise SevensError("evaluate needs at least one agent")

    contests = []  # all are checked before any is played
    for number, table in enumerate(tables, 1):
        recording = None if records is None else Recording(Path(records), f"opponent{number}", recorded)
        contests.append(Contest(deals, agents, table, threads, deal_values, recording, bool(reduce_luck)))
    return [
        result
        for index, contest in enumerate(contests)
        for result in contest.run(count, precision, part_of(progress, index, len(contests)))
    ]
