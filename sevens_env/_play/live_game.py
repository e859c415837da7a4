"""People and agents at one table, whether they play in the terminal or in a browser."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import count, cycle
from pathlib import Path

import filelock

from sevens_env._agents.agent import agent_for
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.specs import AgentSpec, Spec, absolute_spec
from sevens_env._agents.recurrent.player import caught_up
from sevens_env._game.cards import PASS, cards_in
from sevens_env._game.chance import MAX_SEED, checked_seed
from sevens_env._game.game import game_of
from sevens_env._game.legality import is_forced
from sevens_env._game.match import Match
from sevens_env._game.record import record_text
from sevens_env._game.rules import Rules
from sevens_env._render.narration import round_end, round_scores
from sevens_env._util.errors import SevensError
from sevens_env._util.outputs import RECORD, check_output, write_output
from sevens_env._util.text import printable

Opponent = AgentSpec | Spec


class LiveGame:
    """The people sit from seat 0. A record's moves count as played here, so they can be taken back."""

    def __init__(
        self,
        match: Match,
        people: list[str],
        opponents: Sequence[Opponent],
        adviser: AgentSpec,
        seed: int,
        record: str | None,
        agents_names: Sequence[str] = (),
    ) -> None:
        """`seed` fixes the agents' choices. It is shown and saved only if it also deals the match."""
        self.match, self.people, self.seed, self.record = match, people, seed, record
        self._opponents, self._adviser, self._first_record = opponents, adviser, record
        specs = dict(zip(range(len(people), match.rules.players), cycle(opponents)))
        players = {seat: load_player(spec, rules=match.rules) for seat, spec in specs.items()}
        self._agents = {seat: agent_for(player, (seed + seat) % MAX_SEED) for seat, player in players.items()}
        self.names = [*people, *(agents_names or (f"{each.name} {seat}" for seat, each in players.items()))]

        self._specs = [*[None] * len(people), *map(_stored_spec, specs.values())]
        self.adviser = agent_for(load_player(adviser, rules=match.rules), seed)
        dealt = _as_dealt_by(seed, match)
        self.deal_seed, self.turns = seed if dealt else None, dealt[:-1] if dealt else list(match.positions())
        self.match = dealt[-1][0] if dealt else match
        self._claim = _claimed(record)

    @property
    def shown_names(self) -> list[str]:
        return list(map(printable, self.names))

    @property
    def is_agents_turn(self) -> bool:
        return not self.match.table.over and self.match.table.seat in self._agents

    @property
    def score_sheet(self) -> list[list[int]]:
        """[round, seat], for the finished rounds."""
        last_moves = [*(deal.first_move for deal in self.match.deals[1:]), len(self.turns)]
        ends = (round_end(*self.turns[number - 1]) for number in dict.fromkeys(last_moves) if number)
        return [round_scores(ended) for ended in ends if ended]

    @property
    def last_choice(self) -> int | None:
        """The index in `turns` that undo goes back to.

        Among friends, a forced move counts too. Skipping one would take it back unasked, and show that it was
        forced.
        """
        for index in reversed(range(len(self.turns))):
            before, people = self.turns[index][0], len(self.people)
            if before.table.seat < people and (people > 1 or not is_forced(before.legal)):
                return index
        return None

    def play(self, action: int | None = None) -> None:
        """None lets the agent whose turn it is choose."""
        before, seat = self.match.copy(), self.match.table.seat
        if action is None:
            action = caught_up(self._agents[seat], before)(game_of(before).observe(seat, "history"))
        self.match.play(action)
        self.turns.append((before, action))

    def undo(self) -> int:
        """Goes back to a person's last choice, and returns the move that was made there."""
        if (index := self.last_choice) is None:
            raise SevensError("There is no choice to take back")
        if self.match.table.over:  # the finished game keeps its file
            record = self._next_record()
            claim = _claimed(record)
            self.close()
            self.record, self._claim = record, claim
        self.match, action = self.turns[index]
        del self.turns[index:]
        return action

    def advisers_choices(self) -> list[tuple[int, float]]:
        """Each legal action with its probability, likeliest first."""
        seen = game_of(self.match).observe(self.match.table.seat, "history")
        chances = caught_up(self.adviser, self.match).probabilities(
            [seen["observation"]], [seen["action_mask"]]
        )[0]
        listed = [(action, float(chances[action])) for action in cards_in(self.match.legal)]
        return sorted(listed, key=lambda each: -each[1])

    @property
    def record_text(self) -> str:
        return record_text(self.match, self.names, self._specs, self.deal_seed)

    def save(self) -> None:
        if self.record:
            write_output(self.record, self.record_text, RECORD)

    def close(self) -> None:
        """Lets another table go on with its record."""
        self._claim.close()

    def _next_record(self) -> str | None:
        """Beside the first one, under the next free number."""
        if not self._first_record:
            return None
        first = Path(self._first_record)
        paths = (str(first.with_stem(f"{first.stem}-{number}")) for number in count(2))
        return next(path for path in paths if not os.path.lexists(path))

    def rematch(self, rules: Rules | None = None, opponent: Opponent | None = None) -> "LiveGame":
        """A new deal, with a record of its own."""
        rules, seed, record = rules or self.match.rules, checked_seed(None), self._next_record()
        if len(self.people) > rules.players:
            raise SevensError(f"those rules seat {rules.players}, and there are {len(self.people)} of you")
        opponents = self._opponents if opponent is None else [opponent]
        following = LiveGame(Match.dealt(rules, seed), self.people, opponents, self._adviser, seed, record)
        following._first_record = self._first_record
        self.close()
        return following


def _claimed(record: str | None) -> ExitStack:
    """Two tables would overwrite each other's moves. The lock goes with the process, however it ends."""
    claim = ExitStack()
    if record:
        check_output(record, RECORD)
        path = Path(os.path.realpath(record))
        lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=0, thread_local=False)
        try:
            claim.enter_context(lock)
        except filelock.Timeout:
            raise SevensError(
                f"{record} is in use at another table; go on there, or stop that one first"
            ) from None
        except OSError as error:
            raise SevensError(f"cannot write {record}: {error.strerror}") from None
        claim.enter_context(suppress(OSError))  # Windows does not let an open file go
        claim.callback(os.remove, lock.lock_file)
    return claim


def _stored_spec(spec: Opponent) -> str:
    if isinstance(spec, str | os.PathLike):
        return absolute_spec(os.fspath(spec), Path())
    return absolute_spec(spec.text, Path()) if isinstance(spec, Spec) else ""


def _as_dealt_by(seed: int, match: Match) -> list[tuple[Match, int]]:
    """Each position with its move, and then the last; none unless that seed deals this very match."""
    again, turns = Match.dealt(match.rules, seed), []
    for action in match.moves:
        if not again.legal >> action & 1:
            return []
        turns.append((again.copy(), action))
        again.play(action)
    return [*turns, (again, PASS)] if again.deals == match.deals else []
