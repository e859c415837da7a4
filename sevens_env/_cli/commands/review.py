"""The command review."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import fitted, load_player
from sevens_env._agents.formats.specs import CHAMPION
from sevens_env._agents.player import Player
from sevens_env._cli.options import add_report, add_rules, add_search, given, given_fields, given_rules
from sevens_env._cli.output import plain_console, print_summary, progress_bar, remark
from sevens_env._evaluation.matches import Deals
from sevens_env._evaluation.summaries import Summary
from sevens_env._game.chance import Purpose, checked_seed
from sevens_env._game.game import match_of
from sevens_env._game.record import read_record
from sevens_env._play import findings
from sevens_env._play.reviewing import ReviewedMove, Turn, real_turns, review_turns
from sevens_env._play.web import story
from sevens_env._play.web.page import review_page
from sevens_env._util.errors import SevensError
from sevens_env._util.outputs import check_output, write_output
from sevens_env._util.values import whole_number

MAX_GAMES, USUAL_GAMES = 10_000, 100

_Review = tuple[dict[str, Any], list[Summary], Callable[[], dict[str, Any]]]  # as JSON, tables and a story


def add_options(command: ArgumentParser) -> None:
    command.add_argument("record", metavar="RECORD", nargs="?", help="a game record's JSON file")
    command.add_argument("--seat", metavar="S", help="review this seat alone, and hide the other hands")
    command.add_argument(
        "--agent", metavar="AGENT", help="in place of a record: play many games, and show where it loses"
    )
    command.add_argument("--against", metavar="AGENT", help="with --agent: fills the other seats (champion)")
    command.add_argument("--games", metavar="N", help="with --agent: matches to play (100)")
    add_report(command, "an .html page or .json")
    add_search(command)
    add_rules(command)


def run(options: Namespace) -> None:
    if (options.record is None) == (options.agent is None):
        raise SevensError("review takes a game record, or --agent AGENT, and not both")
    for_an_agent = given(options, "against", "games") | given_rules(options)
    stray = for_an_agent if options.record else given(options, "seat")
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
    found, tables, told = (_of_a_record if options.record else _of_an_agent)(options)
    as_json = json.dumps(found, indent=1) + "\n"
    try:
        for path in options.report:
            write_output(path, as_json if path.lower().endswith(".json") else review_page(told()))
            remark(f"wrote {path}")
    finally:
        if options.json:
            print(as_json, end="")
        else:
            for table in tables:
                print_summary(plain_console(), table)


def _reviewed(turns: list[Turn], model: Player, options: Namespace, **choices: Any) -> list[ReviewedMove]:
    with progress_bar("reviewing") as progress:
        return review_turns(turns, model, checked_seed(options.seed or 0), progress, **choices)


def _of_a_record(options: Namespace) -> _Review:
    record, match = read_record(options.record)
    seats, model = range(match.rules.players), load_player(options.model, rules=match.rules)
    seat = None if options.seat is None else whole_number("--seat", options.seat, 0, seats[-1])
    names = record.names or [f"player_{each}" for each in seats]
    has_page = any(path.lower().endswith(".html") for path in options.report)
    decisions = _reviewed(real_turns(match, seat), model, options, with_wins=has_page)
    found = findings.of_a_record(decisions, names, seats if seat is None else [seat], match.rules)
    heading = f"review of {Path(options.record).name}"
    told = partial(story.of_a_match, heading, match, names, decisions, seat, model)
    return found, findings.finding_tables(found, match.rules, names), told


def _of_an_agent(options: Namespace) -> _Review:
    agents = list(map(load_player, (options.agent, options.against or CHAMPION)))
    rules = rules_to_play(agents, options.rules, given_fields(options))
    games = whole_number("--games", options.games or USUAL_GAMES, 2, MAX_GAMES)
    model, *players = fitted([load_player(options.model), *agents], rules)
    deals = Deals(rules, checked_seed(options.seed or 0), Purpose.EVALUATION)
    chairs, turns = np.minimum(np.arange(rules.players), 1), []
    for game in range(games):  # each on a deal of its own, so that games are independent
        seat = game % rules.players
        match = match_of(deals.games(game, players, chairs)[seat])
        turns += real_turns(match, seat, game)
    decisions = _reviewed(turns, model, options, most_suspects=findings.MOST_SUSPECTS)

    def names_at(turn: Turn) -> list[str]:
        seated = enumerate(np.roll(chairs, turn.before.table.seat))
        return [players[chair].name + f" {at}" * int(chair) for at, chair in seated]

    found = findings.of_an_agent(decisions, players[0].name, games, rules)
    tables, heading = findings.finding_tables(found, rules, []), f"review of {Path(options.agent).name}"
    mistakes = [(each, names_at(each.turn)) for each in findings.mistakes(decisions)]
    return found, tables, partial(story.of_an_agent, heading, match, mistakes, tables, model.name)
