"""A game as the page sees it, and all that the page may ask of it."""

import logging
import re
import threading
import time
from dataclasses import replace
from typing import Any

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import CHAMPION, MASTER, BuiltIn
from sevens_env._game.arms import INWARD
from sevens_env._game.cards import PASS, card_id, card_symbol, cards_in, lowest_card
from sevens_env._game.legality import is_forced
from sevens_env._game.match import Match
from sevens_env._game.refusals import broken_rule, checked_action
from sevens_env._game.rule_words import PRESET_NOTES, counted
from sevens_env._game.rules import PRESETS, Rules
from sevens_env._game.turns import empties_hand
from sevens_env._play.advice import CHAINS, move_values_at
from sevens_env._play.live_game import LiveGame
from sevens_env._play.reviewing import real_turns, review_turns
from sevens_env._play.web import panels, story
from sevens_env._render.narration import match_result, round_end, round_result, told
from sevens_env._render.scene import NOBODY
from sevens_env._util.errors import AgentError, SevensError, UnplayableError
from sevens_env._util.text import printable
from sevens_env._util.values import one_of

_SAME = "same"
_LEVELS = {name: BuiltIn(name) for name in ("random", "easy", "medium", "heuristic", CHAMPION, MASTER)}
_NEWS = 60  # moves
_AT_ANY_STEP = ("undo", "rematch", "hide")  # agents' moves do not change what these mean
COMMANDS = ("move", "step", "reveal", "hide", "next", "undo", "hint", "rematch", "review")


class OutOfDateError(SevensError):
    """The page has not seen the latest position, so what it asks may no longer be meant."""


class BrowserTable:
    """Every change has a new version, and a command must name the current one. So none counts twice."""

    def __init__(self, live: LiveGame) -> None:
        self.live, self.lock = live, threading.RLock()
        self._version = time.time_ns() // 10**6  # so that a page left from an earlier server is out of date
        self._changed()
        self._steps_from = self._version  # only agents have moved since

    def warm_up(self) -> None:
        """Compile what a hint needs while the people are still reading the rules."""
        match = Match.dealt(self.live.match.rules, 0)
        work = match, load_player(MASTER), 0, CHAINS
        threading.Thread(target=move_values_at, args=work, daemon=True).start()

    def _changed(self, ended: Match | None = None) -> None:
        self._version += 1
        self._ended = ended  # a round whose result is on show
        self._is_revealed = len(self.live.people) < 2
        self._hint: dict[str, Any] | None = None
        self._review: dict[str, Any] = {}
        self._trouble = self._undone = ""
        try:
            self.live.save()
        except SevensError as error:
            self._trouble = f"The game goes on, but its record is not saved: {error}"

    @property
    def _phase(self) -> str:
        if self.live.match.table.over:
            return "over"
        if self._ended:
            return "round"
        return "agent" if self.live.is_agents_turn else "turn" if self._is_revealed else "curtain"

    @property
    def _viewer(self) -> int | None:
        people = len(self.live.people)
        if not people or self._phase == "over":
            return None
        return 0 if people == 1 else self.live.match.table.seat if self._phase == "turn" else NOBODY

    def state(self) -> dict[str, Any]:
        with self.lock:
            live, phase, names = self.live, self._phase, self.live.shown_names
            match, ended = live.match, self._ended
            return panels.setting(match, names) | {
                "version": self._version,
                "phase": phase,
                "people": len(live.people),
                "viewer": self._viewer,
                "board": panels.board(ended or match, self._viewer, names),
                "refusals": _refusals(match) if phase == "turn" else {},
                "result": round_result(ended, names) if ended else "",
                "headline": match_result(match, names) if phase == "over" else "",
                "moves": len(live.turns),
                "news": [line for turn in live.turns[-_NEWS:] for line in self._told(turn)],
                "event": self._undone or self._event,
                "warning": _warning(match) if phase == "turn" else "",
                "holds_forced": bool(self._undone) or (phase == "turn" and _faces_knockout(match)),
                "sheet": live.score_sheet,
                "undo": self._to_undo,
                "hint": self._hint,
                "review": self._review.get("progress"),
                "trouble": self._trouble or self._review.get("trouble", ""),
                "record": live.record,
                "is_saved": bool(live.record) and not self._trouble,
                "seed": str(live.seed) if phase == "over" and live.deal_seed is not None else None,
                "choices": {"level": list(_LEVELS), "preset": PRESET_NOTES},
            }

    def _told(self, turn: tuple[Match, int]) -> list[str]:
        return told(*turn, self.live.shown_names, card_symbol, self._viewer)

    @property
    def _event(self) -> str:
        """Who has left the round in the last lap."""
        table = self.live.match.table
        turns = (turn for turn in self.live.turns[-table.players :] if turn[0].table.round == table.round)
        return " ".join(line for turn in turns if not round_end(*turn) for line in self._told(turn)[1:])

    @property
    def _to_undo(self) -> str:
        if (index := self.live.last_choice) is None:
            return ""
        before, action = self.live.turns[index]
        whose = f"{self.live.shown_names[before.table.seat]}'s" if len(self.live.people) > 1 else "your"
        return f"{whose} {card_symbol(action)}"

    def obey(self, command: str, asked: dict[str, Any]) -> None:
        with self.lock:
            oldest = self._steps_from if command in _AT_ANY_STEP else self._version
            if type(version := asked.get("version")) is not int or not oldest <= version <= self._version:
                raise OutOfDateError("the game has moved on since this page last saw it")
            needed = {"move": "turn", "hint": "turn", "step": "agent", "next": "round", "review": "over"}
            if self._phase != needed.get(command, self._phase) or (
                command == "reveal"
                and self._phase not in ("curtain", "turn")  # a page may hide a hand itself
            ):
                raise SevensError(f"this is not the moment for {command}")
            before = self._version
            try:
                getattr(self, f"_do_{command}")(asked)
            except AgentError as error:
                failed = (
                    self.live.shown_names[self.live.match.table.seat] if command == "step" else "the hint"
                )
                raise SevensError(_kept_from_the_page(failed, error)) from None
            if command != "step" and self._version != before:
                self._steps_from = self._version

    def record(self) -> str:
        with self.lock:
            if self._viewer is not None:
                raise SevensError("the record shows every hand, so it is given once the game is over")
            return self.live.record_text

    def review(self) -> dict[str, Any]:
        if not (found := self._review.get("story")):
            raise SevensError("there is no review yet: finish the game, and choose Review")
        return found

    def _do_move(self, asked: dict[str, Any]) -> None:
        action, match = checked_action(asked.get("action")), self.live.match
        if not match.legal >> action & 1:
            raise SevensError(_refusal(match, action))
        self.live.play(action)
        self._changed(round_end(*self.live.turns[-1]))

    def _do_step(self, _: dict[str, Any]) -> None:
        self.live.play()
        self._changed(round_end(*self.live.turns[-1]))

    def _do_reveal(self, _: dict[str, Any]) -> None:
        self._version, self._is_revealed = self._version + 1, True

    def _do_hide(self, _: dict[str, Any]) -> None:
        self._version, self._is_revealed, self._hint = self._version + 1, len(self.live.people) < 2, None

    def _do_next(self, _: dict[str, Any]) -> None:
        self._changed()

    def _do_undo(self, _: dict[str, Any]) -> None:
        move, moves = self._to_undo, len(self.live.turns)
        self.live.undo()
        self._changed()
        later = moves - len(self.live.turns) - 1
        self._undone = f"Took back {move}" + f", and {counted(later, 'later move')}" * bool(later) + "."

    def _do_hint(self, _: dict[str, Any]) -> None:
        live, match = self.live, self.live.match
        if is_forced(match.legal):
            raise SevensError("there is only one move")
        if self._hint is None:
            model = load_player(MASTER, rules=match.rules)
            values = panels.move_values(
                match, move_values_at(match, model, live.seed), live.shown_names, model.name
            )
            self._hint = values | {
                "adviser": live.adviser.name,
                "choice": live.advisers_choices()[0][0],
            }

    def _do_rematch(self, asked: dict[str, Any]) -> None:
        level = one_of("level", asked.get("level", _SAME), (_SAME, *_LEVELS))
        preset = one_of("preset", asked.get("preset", _SAME), (_SAME, *PRESETS))
        rules = self.live.match.rules
        try:
            rules = rules if preset == _SAME else replace(Rules(**PRESETS[preset]), players=rules.players)
        except SevensError:
            raise SevensError(
                f"{preset} has too few cards for {rules.players} players. Choose other rules."
            ) from None
        try:
            self.live = self.live.rematch(rules, _LEVELS.get(level))
        except UnplayableError:
            raise SevensError(
                f"an opponent or the adviser cannot play {preset}, as it never learned such rules. Choose "
                "other opponents or rules."
            ) from None
        self._changed()

    def _do_review(self, _: dict[str, Any]) -> None:
        if "progress" not in self._review:
            self._review = {"progress": 0.0}
            work = self._review, self.live.match.copy(), self.live.names
            threading.Thread(target=_work_out_review, args=work, daemon=True).start()


def _work_out_review(review: dict[str, Any], match: Match, names: list[str]) -> None:
    def progress(done: int, total: int) -> None:
        review["progress"] = min(done / total, 0.99)

    try:
        model = load_player(MASTER, rules=match.rules)
        decisions = review_turns(real_turns(match, None), model, 0, progress, with_wins=True)
        review["story"] = story.of_a_match("review", match, names, decisions, None, model)
        review["progress"] = 1.0
    except Exception as error:  # or the page would wait for ever
        review["trouble"] = _kept_from_the_page("The review", error)
        del review["progress"]


def _kept_from_the_page(failed: str, error: Exception) -> str:
    """An agent's error lists its hand."""
    logging.getLogger("sevens_env").error("%s", printable(str(error)))
    return f"{failed} failed. The terminal has the details."


def _faces_knockout(match: Match) -> bool:
    return bool(match.legal >> PASS & 1) and empties_hand(match.table, PASS)


def _warning(match: Match) -> str:
    table = match.table
    if _faces_knockout(match):
        return "No card of yours fits, and you have no passes left. This pass knocks you out."
    is_last = table.knockout and match.legal >> PASS & 1 and table.pass_counts[table.seat] == table.passes - 1
    return "You have one pass left. After it, you are knocked out as soon as no card fits." if is_last else ""


def _refusals(match: Match) -> dict[int, str]:
    held = match.table.hands[match.table.seat] | 1 << PASS
    return {action: _refusal(match, action) for action in cards_in(held & ~match.legal)}


def _refusal(match: Match, action: int) -> str:
    table = match.table
    if table.layout and table.hands[table.seat] >> action & 1 and not table.fitting >> action & 1:
        needed = lowest_card(int(INWARD[table.ace + 2 * table.build, action]) & table.fitting)
        return f"{card_symbol(action)} does not fit yet: {card_symbol(needed)} must be played first."
    reason = re.sub(
        r"\b(10|[2-9JQKA])[CDHS]\b", lambda name: card_symbol(card_id(name[0])), broken_rule(table, action)
    )
    return f"You {reason}."
