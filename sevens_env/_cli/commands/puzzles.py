"""The command puzzles."""

import json
from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import add_rules, add_seed, add_threads, given, given_rules
from sevens_env._cli.output import progress_bar, remark
from sevens_env._util.outputs import check_output, write_output


def add_options(command: ArgumentParser) -> None:
    command.add_argument("--out", metavar="FILE", help="the JSON Lines file to write (standard output)")
    command.add_argument("--count", metavar="N", help="rows to make (2,000)")
    command.add_argument("--deals", metavar="N", help="deals on which each move is played out (96)")
    add_threads(command)
    add_seed(command, "0")
    add_rules(command)


def run(options: Namespace) -> None:
    if options.out is not None:
        check_output(options.out)
    with progress_bar("making puzzles") as advance:
        chosen = given(options, "count", "seed", "deals", "threads") | given_rules(options)
        rows = sevens_env.puzzles(progress=advance, **chosen)
    lines = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    if options.out is None:
        print(lines, end="")
    else:
        write_output(options.out, lines)
        remark(f"wrote {len(rows):,} rows to {options.out}")
