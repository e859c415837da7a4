"""The command evaluate."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import sevens_env
from sevens_env._cli.options import (
    MATCH_OPTIONS,
    add_matches,
    add_pool,
    add_rules,
    add_seed,
    given,
    given_pool,
    given_rules,
)
from sevens_env._cli.output import check_reports, deliver, progress_bar
from sevens_env._evaluation.reports import deals_as_csv
from sevens_env._util.outputs import check_output, write_output


def add_options(command: ArgumentParser) -> None:
    command.add_argument(
        "agents", metavar="AGENT", nargs="+", help="later ones are also compared with the first, deal by deal"
    )
    command.add_argument(
        "--against",
        metavar="AGENT",
        nargs="+",
        action="extend",
        help="each fills a table of its own (random greedy heuristic)",
    )
    command.add_argument(
        "--table",
        metavar="AGENT",
        nargs="+",
        action="append",
        help="one mixed table, clockwise; self is the agent again; repeatable",
    )
    add_pool(command)
    command.add_argument(
        "--reduce-luck", action="store_true", help="for slow agents: the same figures from far fewer games"
    )
    command.add_argument(
        "--details", action="store_true", help="also print results by position, and the share of each place"
    )
    command.add_argument("--deal-values", metavar="FILE", help="write each deal's figures as CSV")
    add_matches(command, "20,000")
    add_seed(command, "0")
    command.add_argument(
        "--precision",
        type=float,
        help="play until win rates, or their differences, are within this, as in 0.002",
    )
    command.add_argument(
        "--history", action="store_true", help="take each checkpoint of a run folder, not only its agent"
    )
    command.add_argument("--records", metavar="DIR", help="save the first games here, for sevens replay")
    command.add_argument(
        "--record-games", metavar="N", help="how many games --records saves for each pairing (8)"
    )
    add_rules(command)


def run(options: Namespace) -> None:
    check_reports(options)
    chosen = given(
        options, *MATCH_OPTIONS, "against", "seed", "precision", "history", "records", "record_games"
    )
    chosen |= given(options, "reduce_luck") | given_pool(options)
    if options.table:
        chosen["against"] = [*chosen.get("against", []), *options.table]
    if chosen.setdefault("deal_values", options.deal_values is not None):
        check_output(options.deal_values)
    with progress_bar("evaluating") as progress:
        results = sevens_env.evaluate(options.agents, progress=progress, **chosen, **given_rules(options))
    try:
        if options.deal_values is not None:
            write_output(options.deal_values, deals_as_csv(results))
    finally:
        deliver([replace(result, deal_values=None) for result in results], options)
