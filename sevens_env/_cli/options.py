"""Options that several commands take. Values stay text here: the functions that take them check them."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from sevens_env._agents.formats.specs import MASTER
from sevens_env._game.rules import CHOICES, PRESETS, RULE_FIELDS, Rules, resolve_rules
from sevens_env._util.errors import SevensError, shown

MATCH_OPTIONS = ("games", "deterministic", "threads")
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


def add_rules(command: ArgumentParser) -> None:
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


def add_matches(command: ArgumentParser, games: str, has_report: bool = True) -> None:
    command.add_argument(
        "--games", metavar="N", help=f"matches to play, rounded up to a multiple of the seats ({games})"
    )
    command.add_argument(
        "--deterministic", action="store_true", help="networks take their most likely move, and do not sample"
    )
    add_threads(command)
    command.add_argument("--json", action="store_true", help="print JSON in place of text")
    if has_report:
        add_report(command, "a .json, .csv, .html, .md, .png, .pdf or .svg")


def add_threads(command: ArgumentParser) -> None:
    command.add_argument("--threads", metavar="N", help="threads to play on (one for each core, up to 8)")


def add_report(command: ArgumentParser, kinds: str) -> None:
    command.add_argument(
        "--report", metavar="FILE", action="append", default=[], help=f"also write {kinds}; repeatable"
    )


def add_pool(command: Any) -> None:
    command.add_argument(
        "--opponent-pool",
        metavar="AGENT=WEIGHT",
        nargs="+",
        action="extend",
        help="each other seat is drawn from these for each match, as in champion=3 random=1",
    )


def add_one_table(command: ArgumentParser) -> Any:
    opponents = command.add_mutually_exclusive_group()
    opponents.add_argument("--against", metavar="AGENT", help="fills the other seats (heuristic)")
    opponents.add_argument("--table", metavar="AGENT", nargs="+", help="one for each other seat, clockwise")
    return opponents


def add_measure(command: ArgumentParser) -> None:
    command.add_argument(
        "--measure", help="reward, win_rate, or nash_conv on a short deck (what the rules pay for)"
    )


def add_seed(command: ArgumentParser, default: str) -> None:
    command.add_argument(
        "--seed", metavar="S", help=f"fixes the deals and the agents' random choices ({default})"
    )


def add_search(command: ArgumentParser) -> None:
    command.add_argument(
        "--model", metavar="AGENT", default=MASTER, help="what all seats are taken to play like (master)"
    )
    command.add_argument("--json", action="store_true", help="print JSON in place of tables")
    add_seed(command, "0")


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
