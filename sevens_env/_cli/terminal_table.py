"""A game in the terminal."""

from contextlib import suppress

from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import MASTER
from sevens_env._cli.output import print_summary, progress_bar
from sevens_env._cli.screen import QUIT, UNDO, Screen
from sevens_env._evaluation.summaries import Summary
from sevens_env._game.cards import card_id, cards_in
from sevens_env._game.game import game_of
from sevens_env._game.rule_words import goal_sentence, rule_sentences
from sevens_env._play.live_game import LiveGame
from sevens_env._render.narration import scoring_note, told
from sevens_env._render.scene import NOBODY, scene_of
from sevens_env._util.errors import IllegalMoveError, SevensError

_HELP = (
    "Type a card (7h, 10s, ts), pass, hint, undo, score, rules or quit. Enter makes a forced move.\n"
    "Cards in [brackets] can be played, and + marks a place that a card fits."
)
_ROUNDS_SHOWN = 10


def play_in_terminal(live: LiveGame) -> None:
    try:
        while True:
            table = _TerminalGame(live)
            try:
                table.run()
            except EOFError:
                print("\nYou left the table.")
            finally:
                live.save()
            if live.deal_seed is not None:
                print(f"To be dealt these cards again, use --seed {live.seed}")
            if not (live.people and live.match.table.over and table.wants_rematch()):
                return
            live = live.rematch()
            if live.record:
                Screen().say(f"This game is saved as {live.record}")
    finally:
        live.close()


class _TerminalGame:
    def __init__(self, live: LiveGame) -> None:
        self._live, self._names, self._screen = live, live.names, Screen()
        self._moves_seen: list[int | None] = [None] * len(live.people)
        self._has_failed_to_save = False

    def run(self) -> None:
        live = self._live
        if live.people:
            self._show_rules()
        while not live.match.table.over:
            self._save()
            if live.is_agents_turn:
                live.play()
            else:
                self._human_turn()
        self._save()
        self._screen.say("\n".join(["", *self._news(max(filter(None, self._moves_seen), default=0))]))
        self._screen.show(scene_of(live.match, None, self._names))
        self._show_scores()

    def _save(self) -> None:
        """After every move, since a closed window gives no time for it."""
        try:
            self._live.save()
        except SevensError as error:
            if not self._has_failed_to_save:
                self._screen.say(f"The game goes on, but its record is not saved: {error}", "yellow")
            self._has_failed_to_save = True

    def wants_rematch(self) -> bool:
        with suppress(EOFError):
            while (answer := self._screen.ask("\nType rematch or review, or Enter to leave> ")) == "review":
                self._show_review()
            return answer == "rematch"
        return False

    def _news(self, since: int) -> list[str]:
        turns = self._live.turns[since:]
        return [line for turn in turns for line in told(*turn, self._names, self._screen.spell)]

    def _human_turn(self) -> None:
        match, screen = self._live.match, self._screen
        seat, among_friends = match.table.seat, len(self._moves_seen) > 1
        if among_friends:
            screen.show(scene_of(match, NOBODY, self._names))
            if screen.ask(f"Pass the keyboard to {self._names[seat]}, then press Enter ") in QUIT:
                raise EOFError
            screen.wipe()
        if (seen := self._moves_seen[seat]) is None:
            screen.say(_HELP, "dim")
        if news := self._news(seen or 0):
            screen.say("\n  ".join(["\nSince your last turn:" if seen else "\nSo far:", *news]))
        if match.table.round and len(match.round_moves) < len(self._names):
            self._show_scores()
        screen.show(scene_of(match, seat, self._names))
        self._moves_seen[seat] = len(match.moves) + 1
        prompt = f"{self._names[seat]} ({' '.join(map(screen.spell, cards_in(match.legal)))})> "
        try:
            while not self._obey(screen.ask(prompt)):
                pass
        finally:
            if among_friends:
                screen.wipe()

    def _obey(self, answer: str) -> bool:
        """Whether the answer ended the turn."""
        live, screen = self._live, self._screen
        legal, mover = cards_in(live.match.legal), f"player_{live.match.table.seat}"
        if answer in QUIT:
            raise EOFError
        if answer in ("h", "hint"):
            self._show_hint()
        elif answer in ("s", "score", "scores"):
            self._show_scores()
        elif answer in ("r", "rules"):
            self._show_rules()
        elif answer in ("?", "help") or (not answer and len(legal) > 1):
            screen.say(_HELP, "dim")
        else:
            try:
                self._undo() if answer in UNDO else live.play(card_id(answer) if answer else legal[0])
                return True
            except IllegalMoveError as error:
                screen.say(f"Taken back: {str(error).replace(mover, 'you', 1)}", "yellow")
            except SevensError as error:
                screen.say(f"{error}. Type help for the commands.", "yellow")
        return False

    def _undo(self) -> None:
        action, match = self._live.undo(), self._live.match
        self._moves_seen = [seen and min(seen, len(match.moves)) for seen in self._moves_seen]
        self._screen.say(f"{self._names[match.table.seat]} took back {self._screen.spell(action)}")

    def _show_rules(self) -> None:
        rules = self._live.match.rules
        self._screen.say(f"The goal: {goal_sentence(rules)}", "bold")
        self._screen.say("\n".join(f"- {each}" for each in rule_sentences(rules, self._screen.spell)) + "\n")

    def _show_hint(self) -> None:
        live, screen, choices = self._live, self._screen, self._live.advisers_choices()
        listed = ", ".join(f"{screen.spell(action)} {chance:.0%}" for action, chance in choices)
        screen.say(f"{live.adviser.name} would play: {listed}\n")
        if len(choices) > 1:
            from sevens_env._cli.advice import show_advice

            show_advice(screen, live.match, self._names, load_player(MASTER), live.seed)

    def _show_scores(self) -> None:
        game = game_of(self._live.match)
        sheet = list(enumerate(self._live.score_sheet, 1))[-_ROUNDS_SHOWN:]
        rows = [
            [
                name,
                *(str(scores[seat]) for _, scores in sheet),
                str(game.scores[seat]),
                str(game.places[seat]),
            ]
            for seat, name in enumerate(self._names)
        ]
        headings = ["seat", *(str(number) for number, _ in sheet), "total", "place"]
        title = f"Score sheet, by round: {scoring_note(self._live.match)}"
        self._screen.say("")
        print_summary(self._screen.console, Summary(title, headings, rows))

    def _show_review(self) -> None:
        from sevens_env._play import findings
        from sevens_env._play.reviewing import real_turns, review_turns

        match = self._live.match
        with progress_bar("reviewing") as progress:
            decisions = review_turns(real_turns(match, None), load_player(MASTER), 0, progress)
        found = findings.of_a_record(decisions, self._names, range(len(self._names)), match.rules)
        for summary in findings.finding_tables(found, match.rules, self._names):
            print_summary(self._screen.console, summary)
