"""The command tournament."""

import os
from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import MATCH_OPTIONS, add_matches, add_rules, add_seed, given, given_rules
from sevens_env._cli.output import check_reports, deliver, progress_bar


def add_options(command: ArgumentParser) -> None:
    command.add_argument("agents", metavar="AGENT", nargs="+", help="two or more")
    command.add_argument("--out", metavar="DIR", help="write tournament.json, .csv and .html here")
    add_matches(command, "20,000 for each pairing")
    add_seed(command, "0")
    add_rules(command)


def run(options: Namespace) -> None:
    if options.out is not None:
        options.report += [
            os.path.join(options.out, f"tournament.{suffix}") for suffix in ("json", "csv", "html")
        ]
    check_reports(options)
    chosen = given(options, *MATCH_OPTIONS, "seed")
    with progress_bar("playing") as progress:
        found = sevens_env.tournament(options.agents, progress=progress, **chosen, **given_rules(options))
    deliver(found, options)
