"""Plays numbered deals between agents, once for each rotation of the seats."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._agents.recurrent.memories import Memories
from sevens_env._agents.rollout import Choices, play_on
from sevens_env._engine import batch
from sevens_env._engine.records import python_table
from sevens_env._engine.threads import usable_cores
from sevens_env._game.chance import Purpose, branch, fraction, stream
from sevens_env._game.game import Game, game_of
from sevens_env._game.match import Match
from sevens_env._game.rules import MAX_PLAYERS, Rules, describe_rules
from sevens_env._util.arrays import Array
from sevens_env._util.errors import AgentError, BatchError
from sevens_env._util.values import whole_number

MAX_GAMES = 10**10
# Blocks are powers of two, so that those of any size end together here.
LARGEST_BLOCK = 1024
SEATING = 2**61  # a branch of the stream that no deal has

Progress = Callable[[int, int], None]
ChoiceCallback = Callable[[Choices], None]
BeforeRound = Callable[[Array], None] | None


class Outcomes(NamedTuple):
    """The first four are [deal, rotation, chair]. In rotation r, chair c is at seat (c + r) % players."""

    scores: Array
    places: Array
    sharing: Array
    rewards: Array
    leaders: Array  # [deal]: the seat that moves first


@dataclass(frozen=True)
class Deals:
    """An endless, numbered supply of deals."""

    rules: Rules
    seed: int
    purpose: Purpose

    def seating_chances(self, numbers: range, each: int) -> Array:
        """So many numbers in [0, 1) for each deal, one deal after another."""
        draws: Any = np.arange(numbers.start * each, numbers.stop * each)
        return np.asarray(fraction(branch(branch(stream(self.seed, self.purpose), SEATING), draws)))

    def lineups(self, numbers: range, chairs: Array) -> Array:
        """[game, seat], from `chairs` that broadcast to [deal, rotation, chair]."""
        players, turn = self.rules.players, np.arange(self.rules.players)
        by_chair = np.broadcast_to(chairs, (len(numbers), players, players))
        by_seat = by_chair[:, turn[:, np.newaxis], (turn - turn[:, np.newaxis]) % players]
        lineups = np.zeros((len(numbers) * players, MAX_PLAYERS), np.int64)
        lineups[:, :players] = by_seat.reshape(-1, players)
        return lineups

    def play(
        self,
        numbers: range,
        agents: Sequence[Player],
        chairs: Array,
        watches: Sequence[ChoiceCallback] = (),
        before_round: BeforeRound = None,
    ) -> Outcomes:
        """`chairs` index `agents`. For `before_round`, all tables wait for each other between rounds."""
        players, count = self.rules.players, len(numbers)
        tables, turn, lineups = self._tables(numbers), np.arange(players), self.lineups(numbers, chairs)

        def watch(choices: Choices) -> None:
            for each in watches:
                each(choices)

        rewards, leaders = np.zeros((len(tables), MAX_PLAYERS)), tables["seat"][::players].astype(np.int64)
        try:
            every = np.arange(len(tables))
            memories = Memories().begin(tables, every, agents, lineups)
            for last in range(0 if before_round else self.rules.rounds - 1, self.rules.rounds):
                if before_round:
                    before_round(tables)
                play_on(
                    tables,
                    every,
                    rewards,
                    agents,
                    lineups,
                    last_rounds=np.full(len(tables), last),
                    memories=memories,
                    watch=watch if watches else None,
                )
        except AgentError as error:
            table, (deal, rotation) = tables[error.row], divmod(error.row, players)
            where = f"deal {numbers[deal]}, rotation {rotation}, seat {table['seat']}"
            where += f", round {table['round'] + 1}"
            if isinstance(error, BatchError):
                where = f"among deals {numbers[0]} to {numbers[-1]}"
            error.args = (f"{error} Seed {self.seed}, {where} ({describe_rules(self.rules)}).",)
            raise
        places, sharing = batch.standings(tables, players)
        seats = ((turn + turn[:, np.newaxis]) % players)[np.newaxis]
        by_seat = (tables["totals"].astype(np.int64), places, sharing, rewards)
        by_chair = (np.take_along_axis(each.reshape(count, players, -1), seats, 2) for each in by_seat)
        return Outcomes._make([*by_chair, leaders])

    def play_and_keep(
        self,
        numbers: range,
        agents: Sequence[Player],
        chairs: Array,
        count: int,
        watches: Sequence[ChoiceCallback] = (),
        before_round: BeforeRound = None,
    ) -> tuple[Outcomes, list[Game]]:
        """`play`, and the first `count` of those very matches, by deal and rotation, as games to save."""
        if count <= 0:
            return self.play(numbers, agents, chairs, watches, before_round), []
        tables = self._tables(numbers)[:count]
        games = [
            game_of(Match(self.rules, python_table(tables, row, self.rules))) for row in range(len(tables))
        ]

        def play_forced(game: Game) -> None:
            while len(legal := game.legal_actions()) == 1:
                game.play(legal[0])

        def follow(choices: Choices) -> None:
            kept = choices.rows < count
            for row, action in zip(choices.rows[kept], choices.actions[kept], strict=True):
                games[row].play(action)
                play_forced(games[row])

        for game in games:
            play_forced(game)
        return self.play(numbers, agents, chairs, [*watches, follow], before_round), games

    def games(self, number: int, agents: Sequence[Player], chairs: Array) -> list[Game]:
        """One deal's matches, by rotation."""
        return self.play_and_keep(range(number, number + 1), agents, chairs, self.rules.players)[1]

    def _tables(self, numbers: range) -> Array:
        players = self.rules.players
        repeated = np.arange(numbers.start, numbers.stop).repeat(players)
        tables = batch.deal_tables(self.rules, stream(self.seed, self.purpose), repeated)
        batch.branch_move_chances(tables, np.arange(len(tables)) % players)
        return tables


def part_of(progress: Progress | None, index: int, parts: int) -> Progress | None:
    """Reports one of several equal jobs as its share of the whole."""
    return progress and (lambda done, total: progress(index * total + done, parts * total))


def deal_count(games: object, rules: Rules) -> int:
    return -(-whole_number("games", games, 1, MAX_GAMES) // rules.players)


def blocks(deals: int, agents: Sequence[Player], most: int = LARGEST_BLOCK) -> Iterator[range]:
    size = min(most, *(agent.block for agent in agents))
    return (range(start, min(start + size, deals)) for start in range(0, deals, size))


def thread_count(threads: int | None, agents: Sequence[Player]) -> int:
    asked = (
        min(usable_cores(), 8) if threads is None else whole_number("threads", threads, 1, batch.MAX_THREADS)
    )
    return asked if all(agent.thread_safe for agent in agents) else 1
