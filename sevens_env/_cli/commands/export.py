"""The command export."""

from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import add_rules, chosen_rules, given_rules
from sevens_env._util.text import printable


def add_options(command: ArgumentParser) -> None:
    command.add_argument(
        "source",
        metavar="SOURCE",
        help="a run folder, a shipped agent, a .safetensors file or a stock MLP's .zip",
    )
    command.add_argument("--out", metavar="FILE", required=True, help="ends in .safetensors or .onnx")
    add_rules(command)


def run(options: Namespace) -> None:
    sevens_env.export_agent(
        options.source, options.out, rules=chosen_rules(options) if given_rules(options) else None
    )
    print(printable(options.out))
