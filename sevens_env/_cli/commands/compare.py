"""The command compare."""

import os
import warnings
from argparse import ArgumentParser, Namespace
from glob import glob

import sevens_env
from sevens_env._cli.options import (
    MATCH_OPTIONS,
    add_matches,
    add_measure,
    add_one_table,
    add_rules,
    add_seed,
    given,
    given_rules,
)
from sevens_env._cli.output import check_reports, deliver, progress_bar, remark
from sevens_env._util.errors import SevensError, shown


def add_options(command: ArgumentParser) -> None:
    command.add_argument(
        "groups",
        metavar="NAME=RUN,RUN,...",
        nargs="+",
        help="a group, with a run for each seed; * matches folders",
    )
    add_one_table(command)
    add_measure(command)
    add_matches(command, "20,000 for each run")
    command.add_argument(
        "--curve-games", metavar="N", help="matches for each checkpoint (a fifth of --games)"
    )
    add_seed(command, "0")
    add_rules(command)


def run(options: Namespace) -> None:
    check_reports(options)
    groups: dict[str, list[str]] = {}
    for text in options.groups:
        name, equals, runs = (part.strip() for part in text.partition("="))
        if not equals or not name or name in groups:
            raise SevensError(f"each group is NAME=RUN,RUN,... with a name of its own, not {shown(text)}")
        # A shell leaves a pattern alone after NAME=.
        listed = filter(None, map(str.strip, runs.split(",")))
        groups[name] = [
            each for run in listed for each in ([] if os.path.exists(run) else sorted(glob(run))) or [run]
        ]
    chosen = given(options, *MATCH_OPTIONS, "against", "seed", "measure", "curve_games")
    chosen |= {"against": options.table} if options.table else {}
    from sevens_env._evaluation.comparing import ComparisonWarning

    with (
        progress_bar("comparing") as progress,
        warnings.catch_warnings(action="ignore", category=ComparisonWarning),
    ):
        found = sevens_env.compare(groups, progress=progress, **chosen, **given_rules(options))
    for note in found.notes if options.json else ():
        remark(note)
    deliver(found, options)
