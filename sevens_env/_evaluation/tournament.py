"""`tournament`: every agent against every other, and ratings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import fitted, load_player
from sevens_env._agents.formats.specs import AgentSpec, listed_specs
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.evaluating import DEFAULT_GAMES
from sevens_env._evaluation.matches import Deals, Progress, deal_count, part_of
from sevens_env._evaluation.opponents import Opponents, named_apart
from sevens_env._evaluation.ratings import rate
from sevens_env._evaluation.results import Tournament
from sevens_env._game.chance import Purpose, checked_seed
from sevens_env._game.rules import RuleFields, RulesLike
from sevens_env._util.errors import SevensError

MAX_ENTRANTS = 64


def tournament(
    agents: Sequence[AgentSpec],
    rules: RulesLike = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    deterministic: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Tournament:
    """Play every agent against a table of every other, and rate them at mixed tables.

    Args:
        agents: 2 to 64 specs. Their order changes no figure.
        rules: A `Rules`, a preset's name or a TOML file's path. If None, the one rule set that the agents
            were trained on, or else the default rules.
        games: Matches for each cell of the cross-table, and for each agent at mixed tables.
        seed: Fixes the deals and the agents' random choices; random if None.
        deterministic: Networks take their most likely move.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the games played and the games in all.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
        AgentError: An agent failed, or chose an illegal action.
    """
    specs = listed_specs(agents)
    if not 2 <= len(specs) <= MAX_ENTRANTS:
        raise SevensError(f"a tournament needs 2 to {MAX_ENTRANTS} agents, not {len(specs)}")
    entrants = [load_player(spec, deterministic) for spec in specs]
    deals = Deals(rules_to_play(entrants, rules, rule_fields), checked_seed(seed), Purpose.EVALUATION)
    count = deal_count(games, deals.rules)
    entrants = named_apart(fitted(entrants, deals.rules))
    parts = len(entrants) + 1
    contests = [Contest(deals, entrants, Opponents([opponent]), threads) for opponent in entrants]
    columns = [each.run(count, None, part_of(progress, index, parts)) for index, each in enumerate(contests)]
    mixed, mixed_count = replace(deals, purpose=Purpose.RATING), count * len(entrants)
    return Tournament(
        results=[result for row in zip(*columns, strict=True) for result in row],
        ratings=rate(mixed, entrants, mixed_count, threads, part_of(progress, parts - 1, parts)),
        rating_games=mixed_count * deals.rules.players,
    )
