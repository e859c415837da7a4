"""The command replay."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.recurrent.player import caught_up
from sevens_env._cli.screen import Screen
from sevens_env._game.cards import card_name
from sevens_env._game.game import Game, game_of, match_of
from sevens_env._game.record import Record, read_record
from sevens_env._render.scene import Scene, scene_of
from sevens_env._util.errors import SevensError
from sevens_env._util.outputs import check_output, write_output
from sevens_env._util.text import printable
from sevens_env._util.values import whole_number

MAX_GIF_FRAMES = 1000
_SECONDS_A_MOVE = 0.6


class _Frame(NamedTuple):
    number: int
    round: int  # of the move that led here, from 1
    scene: Scene
    note: str


def add_options(command: ArgumentParser) -> None:
    command.add_argument("record", metavar="RECORD", help="a game record's JSON file")
    command.add_argument("--out", metavar="FILE.gif", help="write a GIF in place of showing the game")
    command.add_argument(
        "--agent", metavar="AGENT", help="mark the moves at which this agent would have played otherwise"
    )
    command.add_argument("--seat", metavar="N", help="show this seat's hand alone (all hands)")
    command.add_argument("--round", metavar="N", help="show this round alone, from 1 (all rounds)")


def run(options: Namespace) -> None:
    record, match = read_record(options.record)
    seat = None if options.seat is None else whole_number("--seat", options.seat, 0, match.rules.players - 1)
    only = None if options.round is None else whole_number("--round", options.round, 1, len(record.rounds))
    if options.out and not options.out.lower().endswith(".gif"):
        raise SevensError(f"cannot write {options.out}: the name must end in .gif")
    if options.out:
        check_output(options.out)
    critic = agent_for(load_player(options.agent, True, match.rules), 0) if options.agent else None
    frames = [frame for frame in _frames(record, seat, critic) if only in (None, frame.round)]
    if not frames:
        raise SevensError(f"round {only} has no moves")
    if options.out:
        _write_gif(frames, options.out)
    else:
        with suppress(EOFError):
            _step_through(frames)


def _frames(record: Record, seat: int | None, critic: Agent | None) -> Iterator[_Frame]:
    before: Game | None = None
    for number, match in enumerate(record.replayed()):
        note = ""
        # A remark on a hidden hand would give away one of its cards.
        if critic and before and seat in (None, before.seat) and len(before.legal_actions()) > 1:
            preferred = caught_up(critic, match_of(before))(before.observe(before.seat, "history"))
            if preferred != match.moves[-1]:
                note = f"{printable(critic.name)} would have played {card_name(preferred)}."
        yield _Frame(number, before.round + 1 if before else 1, scene_of(match, seat, record.names), note)
        before = game_of(match.copy())


def _write_gif(frames: list[_Frame], path: str) -> None:
    from sevens_env._render.picture import animation, scene_picture

    if len(frames) > MAX_GIF_FRAMES:
        raise SevensError(
            f"a GIF holds {MAX_GIF_FRAMES:,} moves, and this has {len(frames):,}; choose one --round"
        )
    held = [*frames, *frames[-1:] * 4]  # linger on the result
    write_output(path, animation((scene_picture(frame.scene, frame.note) for frame in held), _SECONDS_A_MOVE))
    print(printable(path))


def _step_through(frames: list[_Frame]) -> None:
    screen, index = Screen(), 0
    is_watched = bool(sys.stdin) and sys.stdin.isatty() and screen.console.is_terminal
    while index < len(frames):
        frame = frames[index]
        if is_watched:
            screen.wipe()
        screen.say(f"\nMove {frame.number} of {frames[-1].number}", "bold")
        screen.show(frame.scene)
        if frame.note:
            screen.say(f"* {frame.note}", "yellow")
        answer = screen.ask("Enter: next, b: back, a move's number, q: quit > ") if is_watched else ""
        if answer == "q":
            return
        wanted = (
            int(answer) - frames[0].number if answer.isdecimal() else index + (-1 if answer == "b" else 1)
        )
        index = max(0, min(wanted, len(frames) - bool(answer)))
