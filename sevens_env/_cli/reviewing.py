"""The command review."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._analysis import findings
from sevens_env._analysis.page import frame, review_page
from sevens_env._analysis.reviewing import Decision, Turn, price_turns, real_turns
from sevens_env._base.errors import SevensError
from sevens_env._base.outputs import check_output, write_output
from sevens_env._base.values import whole_number
from sevens_env._cli.output import plain_console, print_summary, progress_bar, remark
from sevens_env._cli.parser import given, given_rules
from sevens_env._core.chance import Purpose, checked_seed
from sevens_env._core.rules import Rules, resolve_rules
from sevens_env._evaluation.matches import Deals
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import CHAMPION
from sevens_env._game.game import match_of
from sevens_env._game.record import read_record

MAX_GAMES, USUAL_GAMES = 10_000, 100
_SUSPECTS_OF_AN_AGENT = 12

Frames = list[dict[str, Any]]


def review(options: Namespace) -> None:
    if (options.record is None) == (options.agent is None):
        raise SevensError("review takes a game record, or --agent AGENT, and not both")
    stray = (
        given(options, "against", "games") | given_rules(options)
        if options.record
        else given(options, "seat")
    )
    if stray:
        raise SevensError(
            f"--{next(iter(stray)).replace('_', '-')} does not go with "
            f"{'a record' if options.record else '--agent'}"
        )
    for path in options.report:
        if Path(path).suffix.lower() not in (".html", ".json"):
            raise SevensError(f"cannot write a review to {path}: the name must end in .html or .json")
        if options.record and Path(path).resolve() == Path(options.record).resolve():
            raise SevensError(f"cannot write a review to {path}: it is the record itself")
        check_output(path)
    found, rules, names, frames = (_of_a_record if options.record else _of_an_agent)(options)
    tables, as_json = findings.finding_tables(found, rules, names), json.dumps(found, indent=1) + "\n"
    try:
        for path in options.report:
            heading = f"review of {Path(options.record or options.agent).name}"
            write_output(
                path, as_json if path.lower().endswith(".json") else review_page(heading, tables, frames)
            )
            remark(f"wrote {path}")
    finally:
        if options.json:
            print(as_json, end="")
        else:
            for table in tables:
                print_summary(plain_console(), table)


def _reviewed(turns: list[Turn], options: Namespace, most_suspects: int | None = None) -> list[Decision]:
    with progress_bar("reviewing") as progress:
        return price_turns(
            turns, load_player(options.model), checked_seed(options.seed or 0), progress, most_suspects
        )


def _of_a_record(options: Namespace) -> tuple[dict[str, Any], Rules, list[str], Frames]:
    record, match = read_record(options.record)
    seats = range(match.rules.players)
    seat = None if options.seat is None else whole_number("--seat", options.seat, 0, seats[-1])
    names, decisions = (
        record.names or [f"player_{each}" for each in seats],
        _reviewed(real_turns(match, seat), options),
    )
    by_move = {each.turn.number: each for each in decisions}
    frames = [
        frame(f"Move {number} of {len(match.moves)}", before, action, by_move.get(number), names, seat)
        for number, (before, action) in enumerate(match.positions(), 1)
    ]
    found = findings.of_a_record(decisions, names, seats if seat is None else [seat], match.rules)
    return found, match.rules, names, [*frames, frame("The end", match, None, None, names, seat)]


def _of_an_agent(options: Namespace) -> tuple[dict[str, Any], Rules, list[str], Frames]:
    fields = given_rules(options)
    rules, games = (
        resolve_rules(fields.pop("rules", None), fields),
        whole_number("--games", options.games or USUAL_GAMES, 2, MAX_GAMES),
    )
    players = [load_player(spec, rules=rules) for spec in (options.agent, options.against or CHAMPION)]
    deals, chairs = (
        Deals(rules, checked_seed(options.seed or 0), Purpose.EVALUATION),
        np.minimum(np.arange(rules.players), 1),
    )
    turns = []
    for game in range(games):  # each on a deal of its own, so that games are independent
        seat = game % rules.players
        turns += real_turns(match_of(deals.games(game, players, chairs)[seat]), seat, game)
    decisions, frames = _reviewed(turns, options, _SUSPECTS_OF_AN_AGENT), []
    for each in findings.mistakes(decisions):
        turn, seat = each.turn, each.turn.before.table.seat
        names = [
            players[chair].name + f" {at}" * int(chair) for at, chair in enumerate(np.roll(chairs, seat))
        ]
        frames.append(
            frame(f"Game {turn.game}, move {turn.number}", turn.before, turn.action, each, names, None)
        )
    return findings.of_an_agent(decisions, players[0].name, games, rules), rules, [], frames
