"""The command solve."""

import json
from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import add_rules, given, given_rules
from sevens_env._cli.output import check_safetensors, progress_bar
from sevens_env._util.text import printable


def add_options(command: ArgumentParser) -> None:
    command.add_argument("--out", metavar="FILE", required=True, help="ends in .safetensors")
    command.add_argument("--iterations", metavar="N", help="passes over the tree (300)")
    command.add_argument("--json", action="store_true", help="print JSON in place of a sentence")
    add_rules(command)


def run(options: Namespace) -> None:
    check_safetensors(options.out)
    chosen, is_finished = given(options, "iterations") | given_rules(options), False
    with progress_bar("solving") as advance:

        def progress(done: int, iterations: int, nash_conv: float) -> None:
            nonlocal is_finished
            is_finished = done == iterations
            advance(done, iterations, note=f"  NashConv {nash_conv:.2g}")

        solution = sevens_env.solve(progress=progress, **chosen)
    sevens_env.export_agent(solution, options.out)
    found = {"out": options.out, "iterations": solution.iterations, "nash_conv": solution.nash_conv}
    sentence = "{out}: NashConv {nash_conv:.3g} after {iterations:,} iterations".format_map(found)
    print(json.dumps(found) if options.json else printable(sentence))
    if not is_finished:
        raise KeyboardInterrupt
