"""The command gate."""

import json
from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import (
    MATCH_OPTIONS,
    add_matches,
    add_measure,
    add_one_table,
    add_pool,
    add_rules,
    add_seed,
    given,
    given_pool,
    given_rules,
)
from sevens_env._cli.output import progress_bar
from sevens_env._util.text import printable


def add_options(command: ArgumentParser) -> None:
    command.add_argument("new", metavar="NEW", help="the agent on trial")
    command.add_argument("old", metavar="OLD", help="the agent to measure it by")
    add_pool(add_one_table(command))
    add_measure(command)
    command.add_argument(
        "--margin", type=float, help="the loss to guard against (0.003 of win rate, or its like)"
    )
    add_matches(command, "at most 1,000,000 for each agent", has_report=False)
    add_seed(command, "0")
    add_rules(command)


def run(options: Namespace) -> int:
    chosen = given(options, *MATCH_OPTIONS, "against", "seed", "measure", "margin") | given_pool(options)
    chosen |= {"against": options.table} if options.table else {}
    with progress_bar("playing") as progress:
        found = sevens_env.gate(options.new, options.old, progress=progress, **chosen, **given_rules(options))
    print(json.dumps(found.to_dict(), indent=1) if options.json else printable(found.verdict))
    return {"pass": 0, "fail": 3, "undecided": 4}[found.outcome]
