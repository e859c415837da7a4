"""The command benchmark."""

from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import MATCH_OPTIONS, add_matches, given
from sevens_env._cli.output import check_reports, deliver, progress_bar


def add_options(command: ArgumentParser) -> None:
    command.add_argument(
        "agents", metavar="AGENT", nargs="*", help="the entrants (the baselines and the shipped networks)"
    )
    command.add_argument("--version", metavar="N", help="of the tables and deals; this release has 2")
    add_matches(command, "400,000 for each table")


def run(options: Namespace) -> None:
    check_reports(options)
    with progress_bar("benchmarking") as progress:
        results = sevens_env.benchmark(
            options.agents or None, progress=progress, **given(options, *MATCH_OPTIONS, "version")
        )
    deliver(results, options)
