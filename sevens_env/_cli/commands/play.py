"""The command play: who sits where, and whether they play in the terminal or in a browser."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import load_each
from sevens_env._agents.formats.specs import CHAMPION
from sevens_env._cli.options import add_rules, add_seed, given, given_fields, given_rules
from sevens_env._game.chance import checked_seed, stream
from sevens_env._game.dealing import seed_table
from sevens_env._game.match import Match
from sevens_env._game.record import read_record
from sevens_env._play.live_game import LiveGame
from sevens_env._play.seats import seated_agents, trusted
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.values import whole_number


def add_options(command: ArgumentParser) -> None:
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
    add_seed(command, "a new one each time")
    add_rules(command)


def run(options: Namespace) -> None:
    if options.port is not None and not options.web:
        raise SevensError("--port goes with --web")
    port = whole_number("--port", options.port or 0, 0, 65535)
    if options.record and os.path.lexists(options.record) and not _is_same(options.record, options.start):
        raise SevensError(
            f"{options.record} exists, and would be lost: go on with it by --from {options.record}, or "
            "choose another name"
        )
    live = _new_game(options) if options.start is None else _saved_game(options)
    if options.web:
        _serve(live, port)
    else:
        from sevens_env._cli.terminal_table import play_in_terminal

        play_in_terminal(live)


def _serve(live: LiveGame, port: int) -> None:
    from sevens_env._play.web.server import Server

    with closing(live), Server(live, port) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.address} in your browser. Ctrl-C stops the server.", flush=True)
        server.table.warm_up()
        server.serve_forever()


def _new_game(options: Namespace) -> LiveGame:
    seed, agents = checked_seed(options.seed), load_each(options.opponents or [])
    match = Match.dealt(rules_to_play(agents, options.rules, given_fields(options)), seed)
    people = _people(match.rules.players, [], 1, **given(options, "humans", "names"))
    opponents = _opponents(options.opponents or [CHAMPION], match.rules.players - len(people))
    return LiveGame(match, people, opponents, options.hint, seed, options.record)


def _saved_game(options: Namespace) -> LiveGame:
    """It goes on as it stood, and in its own file, but for what the options change."""
    if given_rules(options):
        raise SevensError("--from takes its rules from the record, so give no others")
    record, match = read_record(options.start)
    if match.table.over:
        raise SevensError(f"{options.start}: the match is over, so there is nothing to go on with")
    seed = checked_seed(record.seed if options.seed is None else options.seed)
    if seed != record.seed:
        seed_table(match.table, stream(seed))
        match.note_new_deal()
    specs, players = seated_agents(record, match.rules.players), match.rules.players
    people = _people(players, record.names, specs.count(None), **given(options, "humans", "names"))
    if options.opponents:
        opponents, names = _opponents(options.opponents, players - len(people)), []
    else:
        with blaming(options.start):
            opponents = [trusted(spec or CHAMPION) for spec in specs[len(people) :]]
        names = record.names[len(people) :] if all(specs[len(people) :]) else []
    try:
        return LiveGame(match, people, opponents, options.hint, seed, options.record or options.start, names)
    except SevensError as error:
        hint = "" if options.opponents else " (--opponents seats others, and --record saves elsewhere)"
        raise SevensError(f"{error}{hint}") from None


def _is_same(path: str, other: str | None) -> bool:
    return other is not None and os.path.realpath(path) == os.path.realpath(other)


def _opponents(specs: list[str], seats: int) -> list[str]:
    if len(specs) not in (1, seats):
        raise SevensError(
            f"--opponents needs one agent, or one for each of the {seats} other seats, not {len(specs)}"
        )
    return specs


def _people(
    players: int, recorded: list[str], usual: int, humans: str | None = None, names: list[str] | None = None
) -> list[str]:
    count = whole_number(
        "--humans", (len(names) if names else usual) if humans is None else humans, 0, players
    )
    if names and len(names) != count:
        raise SevensError(f"--names needs one name for each of the {count} people, not {len(names)}")
    if names and (len({name.strip().casefold() for name in names} - {""}) < count):
        raise SevensError("--names needs a different name for each person, and none may be empty")
    return (
        names
        or recorded[:count]
        or (["You"] if count == 1 else [f"Player {seat + 1}" for seat in range(count)])
    )
