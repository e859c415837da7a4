"""The command advise."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from typing import Any

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.player import Player
from sevens_env._cli.advice import show_advice
from sevens_env._cli.options import add_rules, add_search, chosen_rules, given
from sevens_env._cli.screen import QUIT, UNDO, Screen
from sevens_env._game.cards import PASS, SEVENS, card_name, cards_in
from sevens_env._game.chance import checked_seed
from sevens_env._game.from_moves import match_from_moves
from sevens_env._game.legality import is_forced
from sevens_env._game.match import Match
from sevens_env._game.turns import moves_at
from sevens_env._game.typed import typed_actions
from sevens_env._game.typed_round import RoundOverError
from sevens_env._play.advice import MAX_DEALS, USUAL_DEALS, Advice, advice_from, move_values_at
from sevens_env._render.scene import scene_of
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.values import whole_number

_HELP = "Type each move as it is made (7h, 10s, p), undo or quit. On your turn, Enter takes the advice."


_KNOCKOUT_HELP = (
    " When a seat is knocked out, type its number and its cards in place of the pass: 2: 4h 9s ks."
)


def add_options(command: ArgumentParser) -> None:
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
    add_search(command)
    add_rules(command)


def run(options: Namespace) -> None:
    if options.follow and options.json:
        raise SevensError("--follow is for a person at the keyboard, so it has no --json")
    adviser = _Adviser(options)
    if options.follow:
        with suppress(EOFError):
            adviser.follow(options.first)
        return
    match = adviser.position(adviser.moves, options.first)
    if match.table.seat:
        raise SevensError(
            f"with that --first, seat {match.table.seat} is to move, not you; --follow goes on from there"
        )
    if options.json:
        advice = advice_from(match, move_values_at(match, *adviser.search))
        print(json.dumps(list(map(asdict, advice)), indent=1))
    else:
        adviser.show(match)


class _Adviser:
    def __init__(self, options: Namespace) -> None:
        self._rules, self._screen = chosen_rules(options), Screen()
        self._hand, self.moves = " ".join(options.hand), typed_actions(" ".join(options.moves), "move")
        self._setting: dict[str, Any] = given(options, "dealer", "totals")
        if options.round is not None:
            self._setting["round"] = whole_number("--round", options.round, 1, self._rules.rounds) - 1
        self._face_up: dict[int, list[int]] = {}
        self._face_up_at: dict[int, dict[int, list[int]]] = {}  # by the number of moves, for undo
        for text in options.face_up:
            self._note_face_up(text)
        self._seed, self._options = checked_seed(options.seed or 0), options
        self._names = ["You", *(f"seat {seat}" for seat in range(1, self._rules.players))]

    @cached_property
    def search(self) -> tuple[Player, int, int]:
        return (
            load_player(self._options.model),
            self._seed,
            whole_number("--deals", self._options.deals or USUAL_DEALS, 1, MAX_DEALS),
        )

    def position(self, moves: list[int], first: int | None) -> Match:
        return match_from_moves(
            self._hand, moves, self._rules, self._seed, first=first, face_up=self._face_up, **self._setting
        )

    def _note_face_up(self, text: str) -> None:
        """Laid sevens are kept, and a seat's other cards replace any typed before."""
        seat, colon, cards = text.partition(":")
        if not colon:
            raise SevensError(
                f'face-up cards follow their seat and a colon, as in "1: 7D 7S", not {shown(text)}'
            )
        number = whole_number("the seat", seat, 0, self._rules.players - 1)
        sevens = [card for card in self._face_up.get(number, []) if SEVENS >> card & 1]
        self._face_up[number] = list(dict.fromkeys([*sevens, *typed_actions(cards, "card")]))

    def show(self, match: Match) -> Advice:
        model, seed, deals = self.search
        self._screen.show(scene_of(match, 0, self._names))
        self._screen.say("")
        return show_advice(self._screen, match, self._names, model, seed, deals)

    def follow(self, given_first: str | None) -> None:
        screen, moves, first = self._screen, self.moves, self._first_mover(given_first)
        match = self.position(moves, first)
        screen.say(_HELP + _KNOCKOUT_HELP * self._rules.knockout, "dim")
        while True:
            usual = None
            if match.table.seat == 0:
                usual = cards_in(match.legal)[0] if is_forced(match.legal) else self.show(match).action
            prompt = self._names[match.table.seat] + (
                "" if usual is None else f" (Enter for {screen.spell(usual)})"
            )
            while True:
                if (answer := screen.ask(f"{prompt}> ")) in QUIT:
                    return
                try:
                    self._face_up = dict(self._face_up_at.setdefault(len(moves), self._face_up))
                    typed = self._after(moves, answer, usual)
                    match, moves = self.position(typed, first), typed
                    self._face_up_at[len(moves)] = self._face_up
                    break
                except RoundOverError as ending:
                    screen.say(f"{str(ending).capitalize()}.")
                    return
                except SevensError as error:
                    screen.say(str(error), "yellow")

    def _after(self, moves: list[int], answer: str, usual: int | None) -> list[int]:
        if ":" in answer:  # a knocked-out seat's cards, in place of its pass
            self._note_face_up(answer)
            return [*moves, PASS]
        if answer in UNDO and moves:
            self._screen.say(f"Taken back: {card_name(moves[-1])}")
            self._face_up = self._face_up_at.get(len(moves) - 1, self._face_up)
            return moves[:-1]
        if answer in ("?", "help", *UNDO) or (not answer and usual is None):
            raise SevensError("There is no move to take back." if answer in UNDO else _HELP)
        return moves + (typed_actions(answer, "entry") if answer else [usual or 0])

    def _first_mover(self, given_first: str | None) -> int:
        last = self._rules.players - 1
        if given_first is not None:
            return whole_number("--first", given_first, 0, last)
        if self._rules.opening == "laid":
            return 0  # the seven of diamonds says who
        if self.moves and self._rules.scoring == "order":
            return moves_at(self.position(self.moves, None).table)[0][0]
        if self.moves or self._rules.opening in map(card_name, typed_actions(self._hand, "the hand's card")):
            return -len(self.moves) % self._rules.players
        while (
            answer := self._screen.ask(f"Who moves first? Count clockwise from you, 0 to {last}> ")
        ) not in QUIT:
            with suppress(SevensError):
                return whole_number("the seat", answer, 0, last)
        raise EOFError
