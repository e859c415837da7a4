"""The command play: who sits where, and whether they play in the terminal or in a browser."""

from argparse import Namespace
from contextlib import suppress

from sevens_env._analysis.sitting import Sitting
from sevens_env._base.errors import SevensError
from sevens_env._base.values import whole_number
from sevens_env._cli.parser import given, given_rules
from sevens_env._core.chance import checked_seed, stream
from sevens_env._core.dealing import seed_table
from sevens_env._formats.specs import CHAMPION
from sevens_env._game.game import Game, match_of
from sevens_env._game.match import Match
from sevens_env._game.record import read_record


def play(options: Namespace) -> None:
    if options.port is not None and not options.web:
        raise SevensError("--port goes with --web")
    seed, port = checked_seed(options.seed), whole_number("--port", options.port or 0, 0, 65535)
    match, recorded_names = _match_from(options, seed)
    people = _people(match.rules.players, recorded_names, **given(options, "humans", "names"))
    specs, others = options.opponents or [CHAMPION], match.rules.players - len(people)
    if len(specs) not in (1, others):
        raise SevensError(
            f"--opponents needs one agent, or one for each of the {others} other seats, not {len(specs)}"
        )
    sitting = Sitting(match, people, specs, options.hint, seed, options.record)
    if options.web:
        _serve(sitting, port)
    else:
        from sevens_env._cli.terminal_table import play_in_terminal

        play_in_terminal(sitting)


def _serve(sitting: Sitting, port: int) -> None:
    from sevens_env._web.server import Server

    with Server(sitting, port) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.address} in your browser. Ctrl-C stops the server.", flush=True)
        server.serve_forever()


def _match_from(options: Namespace, seed: int) -> tuple[Match, list[str]]:
    if options.start is None:
        return match_of(Game(seed=seed, **given_rules(options))), []
    if given_rules(options):
        raise SevensError("--from takes its rules from the record, so give no others")
    record, match = read_record(options.start)
    if match.table.over:
        raise SevensError(f"{options.start}: the match is over, so there is nothing to go on with")
    seed_table(match.table, stream(seed))
    match.note_new_deal()
    return match, record.names


def _people(
    players: int, recorded: list[str], humans: str | None = None, names: list[str] | None = None
) -> list[str]:
    count = whole_number("--humans", (len(names) if names else 1) if humans is None else humans, 0, players)
    if names and len(names) != count:
        raise SevensError(f"--names needs one name for each of the {count} people, not {len(names)}")
    return (
        names
        or recorded[:count]
        or (["You"] if count == 1 else [f"Player {seat + 1}" for seat in range(count)])
    )
