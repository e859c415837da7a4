"""The command export."""

from argparse import ArgumentParser, Namespace

import sevens_env
from sevens_env._cli.options import add_rules, given_fields, given_rules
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
    from sevens_env._agents.formats.learned import rules_to_play
    from sevens_env._agents.formats.loading import load_player

    player = load_player(options.source)
    rules = rules_to_play([player], options.rules, given_fields(options)) if given_rules(options) else None
    sevens_env.export_agent(player, options.out, rules=rules)
    print(printable(options.out))
