"""The command play."""

from argparse import Namespace

from sevens_env._agents.agent import Agent
from sevens_env._base.errors import SevensError
from sevens_env._base.outputs import check_output
from sevens_env._base.values import whole_number
from sevens_env._cli.output import print_summary
from sevens_env._cli.parser import given, given_rules
from sevens_env._cli.screen import Screen
from sevens_env._core.cards import PASS, card_id
from sevens_env._core.chance import MAX_SEED, checked_seed
from sevens_env._core.game import Game, match_of
from sevens_env._evaluation.summaries import Summary
from sevens_env._formats.loading import load_agent
from sevens_env._render.scene import NOBODY, scene_of
from sevens_env._render.text import short_name

_HELP = (
    "Type a card (7h, 10s, ts), pass, hint, score or quit. Enter makes a forced move.\n"
    "Cards in [brackets] can be played, and + marks a place that a card fits."
)


def play(options: Namespace) -> None:
    seed = checked_seed(options.seed)
    game = Game(seed=seed, **given_rules(options))
    names = _people(game.rules.players, **given(options, "humans", "names"))
    specs, others = options.opponents or ["champion"], game.rules.players - len(names)
    if len(specs) not in (1, others):
        raise SevensError(
            f"--opponents needs one agent, or one for each of the {others} other seats, not {len(specs)}"
        )
    agents = {
        seat: load_agent(specs[index % len(specs)], (seed + seat) % MAX_SEED)
        for index, seat in enumerate(range(len(names), game.rules.players))
    }
    names += [f"{agent.name} {seat}" for seat, agent in agents.items()]
    if options.record:
        check_output(options.record)
    match = _Match(game, names, agents, load_agent(options.hint, seed))
    try:
        match.run()
    except EOFError:
        print("\nYou left the table.")
    finally:
        if options.record:
            game.save(options.record, names)
    print(f"To be dealt these cards again, use --seed {seed}")


def _people(players: int, humans: str | None = None, names: list[str] | None = None) -> list[str]:
    count = whole_number("--humans", (len(names) if names else 1) if humans is None else humans, 0, players)
    if names and len(names) != count:
        raise SevensError(f"--names needs one name for each of the {count} people, not {len(names)}")
    return names or (["You"] if count == 1 else [f"Player {seat + 1}" for seat in range(count)])


class _Match:
    def __init__(self, game: Game, names: list[str], agents: dict[int, Agent], adviser: Agent) -> None:
        self._game, self._names, self._agents, self._adviser = game, names, agents, adviser
        self._screen = Screen()
        self._news: list[str] = []
        self._news_read = {seat: 0 for seat in range(len(names)) if seat not in agents}
        self._totals = [game.scores]

    def run(self) -> None:
        game, screen = self._game, self._screen
        while not game.over:
            if game.seat in self._agents:
                self._move(self._agents[game.seat](game.observe(game.seat, "history")))
            else:
                self._human_turn()
        screen.say("\n".join(["", *self._news[max(self._news_read.values(), default=0) :]]))
        screen.show(scene_of(match_of(game), None, self._names))
        self._show_scores()

    def _move(self, action: int) -> None:
        game = self._game
        name, round_before = self._names[game.seat], game.round
        game.play(action)
        self._news.append(
            f"{name} " + ("passed" if action == PASS else f"played {self._screen.spell(action)}")
        )
        if game.over or game.round != round_before:
            self._totals.append(game.scores)
            self._news.append(f"{name} went out, and won round {round_before + 1}.")

    def _human_turn(self) -> None:
        game, screen, seat = self._game, self._screen, self._game.seat
        among_friends = len(self._news_read) > 1
        if among_friends:
            screen.show(scene_of(match_of(game), NOBODY, self._names))
            if screen.ask(f"Pass the keyboard to {self._names[seat]}, then press Enter ") in (
                "q",
                "quit",
                "exit",
            ):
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
        game, legal = self._game, self._game.legal_actions()
        if answer in ("q", "quit", "exit"):
            raise EOFError
        if answer in ("h", "hint"):
            self._show_hint()
        elif answer in ("s", "score", "scores"):
            self._show_scores()
        elif answer in ("?", "help") or (not answer and len(legal) > 1):
            self._screen.say(_HELP, "dim")
        else:
            try:
                self._move(PASS if answer == "p" else card_id(answer) if answer else legal[0])
                return True
            except SevensError as error:
                self._screen.say(
                    f"Taken back: {str(error).replace(f'player_{game.seat}', 'you', 1)}", "yellow"
                )
        return False

    def _show_hint(self) -> None:
        seen = self._game.observe(self._game.seat, "history")
        chances = self._adviser.probabilities([seen["observation"]], [seen["action_mask"]])[0]
        ranked = sorted(self._game.legal_actions(), key=lambda action: -chances[action])
        listed = ", ".join(f"{self._screen.spell(action)} {chances[action]:.0%}" for action in ranked)
        self._screen.say(f"{self._adviser.name} would play: {listed}")

    def _show_scores(self) -> None:
        rounds = range(1, len(self._totals))
        rows = [
            [
                short_name(name),
                *(
                    str(self._totals[number][seat] - self._totals[number - 1][seat])
                    for number in rounds[-10:]
                ),
                str(self._game.scores[seat]),
                str(self._game.places[seat]),
            ]
            for seat, name in enumerate(self._names)
        ]
        scoring = self._game.rules.scoring
        title = (
            f"Score sheet, by round: {scoring}, {'highest' if scoring == 'chips' else 'lowest'} total wins"
        )
        self._screen.say("")
        print_summary(
            self._screen.console, Summary(title, ["seat", *map(str, rounds[-10:]), "total", "place"], rows)
        )
