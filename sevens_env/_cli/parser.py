"""The list of commands."""

from argparse import ArgumentParser
from collections.abc import Container
from importlib import import_module
from typing import NoReturn

from sevens_env._util.text import printable
from sevens_env._util.version import VERSION

COMMANDS = {
    "train": "train an agent",
    "export": "write an agent as .safetensors or .onnx",
    "card": "say how a run's agent was made",
    "evaluate": "measure agents, one seat each, against tables of opponents",
    "gate": "test if a new agent is worse than an old one: exit 0 no, 3 yes, 4 undecided",
    "tournament": "play every agent against every other, and rate them",
    "compare": "compare groups of runs across seeds, with learning curves",
    "exploit": "find what a best response gains: by training, or exactly on a short deck",
    "solve": "run CFR on a short deck, and save the policy",
    "benchmark": "run the standard benchmark",
    "puzzles": "write positions with a value for each move, to train a language model on",
    "play": "play in the terminal or a browser, against agents or friends",
    "replay": "step through a game record, or make a GIF of it",
    "advise": "estimate the value of each move, for a hand that you type in",
    "review": "find the mistakes in a game record, or in an agent's games",
}
_AGENTS = (
    "An AGENT is random, greedy, easy, medium, heuristic, champion or master; "
    "reader[@ROLLOUTS][:AGENT] or search[@ROLLOUTS][:AGENT]; a run folder; a .safetensors, "
    ".onnx or .zip file; or module:name. NETWORK@T sets a temperature, and MODEL.zip+STATISTICS.pkl gives "
    "VecNormalize's statistics."
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"sevens: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser(wanted: Container[str] = COMMANDS) -> ArgumentParser:
    """Only the `wanted` commands get their options, since loading a command loads what it works with."""
    parser = _Parser(
        prog="sevens", description="Train, evaluate and play Sevens.", epilog=_AGENTS, allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"sevens-env {VERSION}")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=_AGENTS, allow_abbrev=False
        )
        if name in wanted:
            module = import_module(f"sevens_env._cli.commands.{name}")
            module.add_options(command)
            command.set_defaults(run=module.run)
    return parser
