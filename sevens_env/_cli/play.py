"""The command play."""

from argparse import Namespace
from typing import NamedTuple

from sevens_env._agents.agent import Agent, agent_for
from sevens_env._base.errors import IllegalMoveError, SevensError
from sevens_env._base.outputs import check_output
from sevens_env._base.values import whole_number
from sevens_env._cli.output import print_summary
from sevens_env._cli.parser import given, given_rules
from sevens_env._cli.screen import QUIT, UNDO, Screen
from sevens_env._core.cards import PASS, card_id
from sevens_env._core.chance import MAX_SEED, checked_seed, stream
from sevens_env._core.dealing import seed_table
from sevens_env._core.turns import empties_hand
from sevens_env._evaluation.summaries import Summary
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import CHAMPION, MASTER
from sevens_env._game.game import Game, game_of, match_of
from sevens_env._game.record import read_record
from sevens_env._render.scene import NOBODY, scene_of
from sevens_env._render.text import short_name

_HELP = (
    "Type a card (7h, 10s, ts), pass, hint, undo, score or quit. Enter makes a forced move.\n"
    "Cards in [brackets] can be played, and + marks a place that a card fits."
)


def play(options: Namespace) -> None:
    seed = checked_seed(options.seed)
    game, recorded_names = _game_from(options, seed)
    names = _people(game.rules.players, recorded_names, **given(options, "humans", "names"))
    specs, others = options.opponents or [CHAMPION], game.rules.players - len(names)
    if len(specs) not in (1, others):
        raise SevensError(
            f"--opponents needs one agent, or one for each of the {others} other seats, not {len(specs)}"
        )
    agents = {
        seat: agent_for(load_player(specs[index % len(specs)], rules=game.rules), (seed + seat) % MAX_SEED)
        for index, seat in enumerate(range(len(names), game.rules.players))
    }
    names += [f"{agent.name} {seat}" for seat, agent in agents.items()]
    if options.record:
        check_output(options.record)
    sitting = _Sitting(
        game, names, agents, agent_for(load_player(options.hint, rules=game.rules), seed), seed
    )
    try:
        sitting.run()
    except EOFError:
        print("\nYou left the table.")
    finally:
        if options.record:
            sitting.game.save(options.record, names)
    print(f"To be dealt these cards again, use --seed {seed}")


def _game_from(options: Namespace, seed: int) -> tuple[Game, list[str]]:
    if options.start is None:
        return Game(seed=seed, **given_rules(options)), []
    if given_rules(options):
        raise SevensError("--from takes its rules from the record, so give no others")
    record, match = read_record(options.start)
    if match.table.over:
        raise SevensError(f"{options.start}: the match is over, so there is nothing to go on with")
    seed_table(match.table, stream(seed))
    match.note_new_deal()
    return game_of(match), record.names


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


class _Choice(NamedTuple):
    """A person's real choice, which `undo` goes back to."""

    before: Game
    action: int
    news: int
    rounds: int


class _Sitting:
    def __init__(
        self, game: Game, names: list[str], agents: dict[int, Agent], adviser: Agent, seed: int
    ) -> None:
        self._names, self._agents, self._adviser, self._seed = names, agents, adviser, seed
        self._screen = Screen()
        self._news: list[str] = []
        self._news_read = {seat: 0 for seat in range(len(names)) if seat not in agents}
        self._totals = [[0] * len(names)]
        self._choices: list[_Choice] = []
        for before, action in game.positions():  # a record's moves become news, and can be taken back
            self.game = before
            self._move(action)
        self.game = game

    def run(self) -> None:
        screen = self._screen
        while not (game := self.game).over:
            if game.seat in self._agents:
                self._move(self._agents[game.seat](game.observe(game.seat, "history")))
            else:
                self._human_turn()
        screen.say("\n".join(["", *self._news[max(self._news_read.values(), default=0) :]]))
        screen.show(scene_of(match_of(game), None, self._names))
        self._show_scores()

    def _move(self, action: int) -> None:
        game, before = self.game, self.game.copy()
        game.play(action)
        if before.seat not in self._agents and len(before.legal_actions()) > 1:
            self._choices.append(_Choice(before, action, len(self._news), len(self._totals)))
        name = self._names[before.seat]
        self._news.append(
            f"{name} " + ("passed" if action == PASS else f"played {self._screen.spell(action)}")
        )
        has_ended, is_by_order = game.over or game.round != before.round, game.rules.scoring == "order"
        if is_by_order and empties_hand(match_of(before).table, action):
            position = (
                game.scores[before.seat] - before.scores[before.seat]
                or match_of(game).table.finish[before.seat]
            )
            self._news.append(
                f"{name} {'is knocked out' if action == PASS else 'went out'}, in position {position}."
            )
        if has_ended:
            self._totals.append(game.scores)
            self._news.append(
                f"Round {before.round + 1} is over."
                if is_by_order
                else f"{name} went out, and won round {before.round + 1}."
            )

    def _undo(self) -> bool:
        if not self._choices:
            self._screen.say("There is no choice to take back.", "yellow")
            return False
        self.game, action, news, rounds = self._choices.pop()
        del self._news[news:], self._totals[rounds:]
        self._news_read = {seat: min(read, news) for seat, read in self._news_read.items()}
        self._news.append(f"{self._names[self.game.seat]} took back {self._screen.spell(action)}")
        return True

    def _human_turn(self) -> None:
        game, screen, seat = self.game, self._screen, self.game.seat
        among_friends = len(self._news_read) > 1
        if among_friends:
            screen.show(scene_of(match_of(game), NOBODY, self._names))
            if screen.ask(f"Pass the keyboard to {self._names[seat]}, then press Enter ") in QUIT:
                raise EOFError
            screen.wipe()
        if not self._news_read[seat]:
            screen.say(_HELP, "dim")
        if news := self._news[self._news_read[seat] :]:
            screen.say(
                "\n  ".join(["\nSince your last turn:" if self._news_read[seat] else "\nSo far:", *news])
            )
        if game.round and len(game.moves) < len(self._names):
            self._show_scores()
        screen.show(scene_of(match_of(game), seat, self._names))
        self._news_read[seat] = len(self._news) + 1
        try:
            while not self._obey(
                screen.ask(f"{self._names[seat]} ({' '.join(map(screen.spell, game.legal_actions()))})> ")
            ):
                pass
        finally:
            if among_friends:
                screen.wipe()

    def _obey(self, answer: str) -> bool:
        """Whether the answer ended the turn."""
        game, legal = self.game, self.game.legal_actions()
        if answer in QUIT:
            raise EOFError
        if answer in UNDO:
            return self._undo()
        if answer in ("h", "hint"):
            self._show_hint()
        elif answer in ("s", "score", "scores"):
            self._show_scores()
        elif answer in ("?", "help") or (not answer and len(legal) > 1):
            self._screen.say(_HELP, "dim")
        else:
            try:
                self._move(card_id(answer) if answer else legal[0])
                return True
            except IllegalMoveError as error:
                self._screen.say(
                    f"Taken back: {str(error).replace(f'player_{game.seat}', 'you', 1)}", "yellow"
                )
            except SevensError as error:
                self._screen.say(f"{error}. Type help for the commands.", "yellow")
        return False

    def _show_hint(self) -> None:
        game, screen = self.game, self._screen
        seen = game.observe(game.seat, "history")
        chances = self._adviser.probabilities([seen["observation"]], [seen["action_mask"]])[0]
        ranked = sorted(game.legal_actions(), key=lambda action: -chances[action])
        listed = ", ".join(f"{screen.spell(action)} {chances[action]:.0%}" for action in ranked)
        screen.say(f"{self._adviser.name} would play: {listed}\n")
        if len(ranked) > 1:
            from sevens_env._cli.advising import show_advice

            show_advice(screen, match_of(game), self._names, load_player(MASTER), self._seed)

    def _show_scores(self) -> None:
        rounds = range(1, len(self._totals))
        rows = [
            [
                short_name(name),
                *(
                    str(self._totals[number][seat] - self._totals[number - 1][seat])
                    for number in rounds[-10:]
                ),
                str(self.game.scores[seat]),
                str(self.game.places[seat]),
            ]
            for seat, name in enumerate(self._names)
        ]
        scoring = self.game.rules.scoring
        title = (
            f"Score sheet, by round: {scoring}, {'highest' if scoring == 'chips' else 'lowest'} total wins"
        )
        self._screen.say("")
        print_summary(
            self._screen.console, Summary(title, ["seat", *map(str, rounds[-10:]), "total", "place"], rows)
        )
