"""The commands and their options. Values stay text here: the functions that take them check them."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any, NoReturn

from sevens_env._base.errors import SevensError, shown
from sevens_env._base.text import printable
from sevens_env._base.version import VERSION
from sevens_env._core.rules import CHOICES, PRESETS, RULE_FIELDS, Rules, resolve_rules
from sevens_env._formats.specs import CHAMPION, MASTER

_AGENTS = (
    "An AGENT is random, greedy, easy, medium, heuristic, champion or master; "
    "reader[@ROLLOUTS][:AGENT] or search[@ROLLOUTS][:AGENT]; a run folder; a .safetensors, "
    ".onnx or .zip file; or module:name. NETWORK@T sets a temperature, and MODEL.zip+STATISTICS.pkl gives "
    "VecNormalize's statistics."
)
_RULE_HELP = {
    "players": "seats at the table, 2 to 8",
    "opening": "the card that opens a round",
    "sevens_first": "whether a seven must be played before any other card: true or false",
    "ace": "where the ace lies in its row",
    "build": "which ways a row grows",
    "scoring": "how a round is scored",
    "ace_points": "what an ace counts under pips: 1, 11 or 15",
    "rounds": "rounds in a match, 1 to 100",
    "reward": "what agents are rewarded for",
    "courts": "what J, Q and K count under pips",
    "passes": "a seat may pass by choice until it has passed this many times, 0 to 7",
    "knockout": "whether a seat that must pass with no passes left is out: true or false",
    "suits": "the suits in the deck, as in HS",
    "ranks": "the ranks in the deck: all, or a range such as 5-9",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"sevens: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="sevens", description="Train, evaluate and play Sevens.", epilog=_AGENTS, allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"sevens-env {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module, add_options, summary in (
        ("learning", _train, "train an agent"),
        ("learning", _export, "write an agent as .safetensors or .onnx"),
        ("measuring", _evaluate, "measure agents, one seat each, against tables of opponents"),
        ("measuring", _gate, "test if a new agent is worse than an old one: exit 0 no, 3 yes, 4 undecided"),
        ("measuring", _tournament, "play every agent against every other, and rate them"),
        ("measuring", _compare, "compare groups of runs across seeds, with learning curves"),
        ("learning", _exploit, "find what a best response gains: by training, or exactly on a short deck"),
        ("solving", _solve, "run CFR on a short deck, and save the policy"),
        ("measuring", _benchmark, "run the standard benchmark"),
        ("play", _play, "play in the terminal or a browser, against agents or friends"),
        ("replay", _replay, "step through a game record, or make a GIF of it"),
        ("advising", _advise, "estimate the value of each move, for a hand that you type in"),
        ("reviewing", _review, "find the mistakes in a game record, or in an agent's games"),
    ):
        name = add_options.__name__.removeprefix("_")
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=_AGENTS, allow_abbrev=False
        )
        command.set_defaults(run=f"{module}:{name}")
        add_options(command)
    return parser


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that the user set."""
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def given_rules(options: Namespace) -> dict[str, Any]:
    return given(options, "rules", *RULE_FIELDS)


def given_fields(options: Namespace) -> dict[str, Any]:
    return given(options, *RULE_FIELDS)


def chosen_rules(options: Namespace) -> Rules:
    return resolve_rules(options.rules, given_fields(options))


def given_pool(options: Namespace) -> dict[str, Any]:
    pool: dict[str, float] = {}
    for entry in options.opponent_pool or ():
        spec, equals, weight = entry.rpartition("=")
        if not equals or os.path.exists(entry):
            spec, weight = entry, "1"
        try:
            pool[spec.strip()] = pool.get(spec.strip(), 0) + float(weight)
        except ValueError:
            raise SevensError(f"--opponent-pool takes AGENT=WEIGHT, not {shown(entry)}") from None
    return {"opponent_pool": pool} if pool else {}


def _rules(command: ArgumentParser) -> None:
    group = command.add_argument_group("rules")
    group.add_argument(
        "--rules", help=f"a preset ({', '.join(PRESETS)}) or a TOML file; the flags below override it"
    )
    for name, summary in _RULE_HELP.items():
        bare: dict[str, Any] = {"nargs": "?", "const": True} if name in ("sevens_first", "knockout") else {}
        choices = f": {', '.join(CHOICES[name])}" if name in CHOICES else ""
        group.add_argument(f"--{name.replace('_', '-')}", help=summary + choices, **bare)
    group.add_argument(
        "--no-sevens-first",
        dest="sevens_first",
        action="store_const",
        const=False,
        help="the same as --sevens-first false",
    )


def _matches(command: ArgumentParser, games: str, has_report: bool = True) -> None:
    command.add_argument(
        "--games", metavar="N", help=f"matches to play, rounded up to a multiple of the seats ({games})"
    )
    command.add_argument(
        "--deterministic", action="store_true", help="networks take their most likely move, and do not sample"
    )
    command.add_argument("--threads", metavar="N", help="threads to play on (one for each core, up to 8)")
    command.add_argument("--json", action="store_true", help="print JSON in place of text")
    if has_report:
        _report(command, "a .json, .csv, .html, .md or .png")


def _report(command: ArgumentParser, kinds: str) -> None:
    command.add_argument(
        "--report", metavar="FILE", action="append", default=[], help=f"also write {kinds}; repeatable"
    )


def _pool(command: Any) -> None:
    command.add_argument(
        "--opponent-pool",
        metavar="AGENT=WEIGHT",
        nargs="+",
        action="extend",
        help="each other seat is drawn from these for each match, as in champion=3 random=1",
    )


def _one_table(command: ArgumentParser) -> Any:
    opponents = command.add_mutually_exclusive_group()
    opponents.add_argument("--against", metavar="AGENT", help="fills the other seats (heuristic)")
    opponents.add_argument("--table", metavar="AGENT", nargs="+", help="one for each other seat, clockwise")
    return opponents


def _measure(command: ArgumentParser) -> None:
    command.add_argument(
        "--measure", help="reward, win_rate, or nash_conv on a short deck (what the rules pay for)"
    )


def _seed(command: ArgumentParser, default: str) -> None:
    command.add_argument(
        "--seed", metavar="S", help=f"fixes the deals and the agents' random choices ({default})"
    )


def _train(command: ArgumentParser) -> None:
    command.add_argument(
        "config",
        metavar="CONFIG",
        nargs="?",
        help="a shipped config's name or a TOML file (quick; own with --network)",
    )
    command.add_argument(
        "--out", metavar="DIR", required=True, help="the run folder; the agent is DIR/agent.safetensors"
    )
    command.add_argument("--steps", metavar="N", help="decisions to learn from (the config's)")
    command.add_argument(
        "--network", metavar="MODULE:NAME", help="your own torch module's class, or a function that makes one"
    )
    command.add_argument(
        "--observation", help="what that takes: compact, history or features (the first that it runs on)"
    )
    _seed(command, "the config's")
    command.add_argument("--loss", metavar="MODULE:NAME", help="your own loss function, in place of PPO's")
    command.add_argument("--resume", action="store_true", help="go on from the run folder's last save")
    command.add_argument("--device", help="cpu, cuda or cuda:N (the config's)")
    command.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="override a config value, as in widths=[128,32]; repeatable",
    )
    _rules(command)


def _export(command: ArgumentParser) -> None:
    command.add_argument(
        "source",
        metavar="SOURCE",
        help="a run folder, a shipped agent, a .safetensors file or a stock MLP's .zip",
    )
    command.add_argument("--out", metavar="FILE", required=True, help="ends in .safetensors or .onnx")
    _rules(command)


def _evaluate(command: ArgumentParser) -> None:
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
    _pool(command)
    command.add_argument(
        "--reduce-luck", action="store_true", help="for slow agents: the same figures from far fewer games"
    )
    command.add_argument(
        "--details", action="store_true", help="also print results by position, and the share of each place"
    )
    command.add_argument("--deal-values", metavar="FILE", help="write each deal's figures as CSV")
    _matches(command, "20,000")
    _seed(command, "0")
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
    _rules(command)


def _gate(command: ArgumentParser) -> None:
    command.add_argument("new", metavar="NEW", help="the agent on trial")
    command.add_argument("old", metavar="OLD", help="the agent to measure it by")
    _pool(_one_table(command))
    _measure(command)
    command.add_argument(
        "--margin", type=float, help="the loss to guard against (0.003 of win rate, or its like)"
    )
    _matches(command, "at most 1,000,000 for each agent", has_report=False)
    _seed(command, "0")
    _rules(command)


def _tournament(command: ArgumentParser) -> None:
    command.add_argument("agents", metavar="AGENT", nargs="+", help="two or more")
    command.add_argument("--out", metavar="DIR", help="write tournament.json, .csv and .html here")
    _matches(command, "20,000 for each pairing")
    _seed(command, "0")
    _rules(command)


def _compare(command: ArgumentParser) -> None:
    command.add_argument(
        "groups",
        metavar="NAME=RUN,RUN,...",
        nargs="+",
        help="a group, with a run for each seed; * matches folders",
    )
    _one_table(command)
    _measure(command)
    _matches(command, "20,000 for each run")
    command.add_argument(
        "--curve-games", metavar="N", help="matches for each checkpoint (a fifth of --games)"
    )
    _seed(command, "0")
    _rules(command)


def _exploit(command: ArgumentParser) -> None:
    command.add_argument(
        "agents",
        metavar="AGENT",
        nargs="*",
        help="fills the frozen table; with --exact, or one for each seat",
    )
    _pool(command)
    command.add_argument(
        "--exact", action="store_true", help="on a short deck: each seat's exact gain, and NashConv"
    )
    command.add_argument("--steps", metavar="N", help="the best response's budget in decisions (3,000,000)")
    command.add_argument("--start-from", metavar="AGENT", help="its first network (master); '' for a new one")
    command.add_argument(
        "--out", metavar="DIR", help="keep its run folder here; with --exact, its .safetensors file"
    )
    _matches(command, "400,000")
    _seed(command, "0")
    _rules(command)


def _solve(command: ArgumentParser) -> None:
    command.add_argument("--out", metavar="FILE", required=True, help="ends in .safetensors")
    command.add_argument("--iterations", metavar="N", help="passes over the tree (300)")
    command.add_argument("--json", action="store_true", help="print JSON in place of a sentence")
    _rules(command)


def _benchmark(command: ArgumentParser) -> None:
    command.add_argument(
        "agents", metavar="AGENT", nargs="*", help="the entrants (the baselines and the shipped networks)"
    )
    command.add_argument("--version", metavar="N", help="of the tables and deals; this release has 2")
    _matches(command, "400,000 for each table")


def _play(command: ArgumentParser) -> None:
    command.add_argument("--web", action="store_true", help="play in a browser; prints the address")
    command.add_argument("--port", metavar="N", help="with --web: the port on 127.0.0.1 (any free one)")
    command.add_argument(
        "--opponents",
        metavar="AGENT",
        nargs="+",
        action="extend",
        help="one for all other seats, or one for each (champion)",
    )
    command.add_argument("--humans", metavar="N", help="people at the keyboard, from seat 0; 0 to watch (1)")
    command.add_argument("--names", metavar="NAME", nargs="+", help="a name for each person")
    command.add_argument(
        "--hint",
        metavar="AGENT",
        default=CHAMPION,
        help="whose choice 'hint' shows, above the advice (champion)",
    )
    command.add_argument(
        "--from",
        dest="start",
        metavar="RECORD",
        help="go on with an unfinished game, with the same seats and file",
    )
    command.add_argument("--record", metavar="FILE", help="save the match in this new file, after every move")
    _seed(command, "a new one each time")
    _rules(command)


def _replay(command: ArgumentParser) -> None:
    command.add_argument("record", metavar="RECORD", help="a game record's JSON file")
    command.add_argument("--out", metavar="FILE.gif", help="write a GIF in place of showing the game")
    command.add_argument(
        "--agent", metavar="AGENT", help="mark the moves at which this agent would have played otherwise"
    )
    command.add_argument("--seat", metavar="N", help="show this seat's hand alone (all hands)")
    command.add_argument("--round", metavar="N", help="show this round alone, from 1 (all rounds)")


def _search(command: ArgumentParser) -> None:
    command.add_argument(
        "--model", metavar="AGENT", default=MASTER, help="what all seats are taken to play like (master)"
    )
    command.add_argument("--json", action="store_true", help="print JSON in place of tables")
    _seed(command, "0")


def _advise(command: ArgumentParser) -> None:
    command.add_argument(
        "--hand", metavar="CARDS", nargs="+", required=True, help='your cards, now or as dealt: "6H 9C KS"'
    )
    command.add_argument(
        "--moves",
        metavar="MOVES",
        nargs="*",
        default=[],
        help='the round so far, up to your turn: "7H 8H pass"',
    )
    command.add_argument(
        "--dealer", metavar="N", help="clockwise from you, from 0; asked for when it matters"
    )
    command.add_argument(
        "--totals", metavar="N,N,...", help="the match totals, yours first; --totals=-3,... if it is negative"
    )
    command.add_argument("--round", metavar="N", help="the round being played, from 1")
    command.add_argument(
        "--follow", action="store_true", help="go on with a game at a real table, one typed move at a time"
    )
    command.add_argument(
        "--first", metavar="N", help="who moved first, clockwise from you; asked for when it matters"
    )
    command.add_argument(
        "--face-up",
        metavar="SEAT:CARDS",
        nargs="+",
        action="extend",
        default=[],
        help='laid sevens and knocked-out hands, by seat: "1: 7D 7S"',
    )
    command.add_argument("--deals", metavar="N", help="deals of the hidden cards to try (6,144)")
    _search(command)
    _rules(command)


def _review(command: ArgumentParser) -> None:
    command.add_argument("record", metavar="RECORD", nargs="?", help="a game record's JSON file")
    command.add_argument("--seat", metavar="S", help="review this seat alone, and hide the other hands")
    command.add_argument(
        "--agent", metavar="AGENT", help="in place of a record: play many games, and show where it loses"
    )
    command.add_argument("--against", metavar="AGENT", help="with --agent: fills the other seats (champion)")
    command.add_argument("--games", metavar="N", help="with --agent: matches to play (100)")
    _report(command, "an .html page or .json")
    _search(command)
    _rules(command)
