"""Several agents, each in turn at one table of opponents, on the same deals."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sevens_env._agents.player import SLOW_BLOCK, Player
from sevens_env._agents.rollout import Choices
from sevens_env._engine.threads import in_order
from sevens_env._evaluation import luck, matches
from sevens_env._evaluation.checkpoints import steps_of
from sevens_env._evaluation.matches import ChoiceCallback, Deals, Outcomes, Progress
from sevens_env._evaluation.measures import chosen_measure
from sevens_env._evaluation.opponents import Opponents
from sevens_env._evaluation.results import Difference, Result
from sevens_env._evaluation.statistics import Tally
from sevens_env._evaluation.tallies import AgentTallies, figures
from sevens_env._evaluation.verdicts import verdict
from sevens_env._game.game import Game
from sevens_env._util.arrays import Array
from sevens_env._util.version import versions


class Recording(NamedTuple):
    """Where each agent's first games are saved."""

    folder: Path
    label: str
    games: int


class _BlockResult(NamedTuple):
    """One agent's share of a block of deals."""

    outcomes: Outcomes
    estimates: Array | None  # with reduce_luck
    records: list[tuple[Game, list[str]]]  # with the names by seat
    replies: tuple[Counter[str], Counter[str]]  # of text agents: its own, and its opponents'


@dataclass
class Contest:
    deals: Deals
    agents: list[Player]
    opponents: Opponents
    threads: int | None = None
    keeps_deals: bool = False
    recording: Recording | None = None
    reduce_luck: bool = False

    def __post_init__(self) -> None:
        for agent in self.agents * self.reduce_luck:
            luck.check_is_exact([each or agent for each in self.opponents.players])

    def run(
        self,
        count: int,
        precision: float | None = None,
        progress: Progress | None = None,
        until: Callable[[dict[str, Array]], bool] | None = None,
    ) -> list[Result]:
        """`until` gets the last agent's leads over the first, by metric and deal, and may stop play."""
        players, everyone = self.deals.rules.players, [*self.agents, *self.opponents.others]
        by_agent = [AgentTallies(self.deals.rules, self.keeps_deals, self.reduce_luck) for _ in self.agents]
        is_slow = any(each.is_slow for each in everyone)
        threads = matches.thread_count(self.threads, everyone)
        # Precision is looked at where blocks of any size end together, so that batching changes no figure.
        stride, expected = SLOW_BLOCK if is_slow or self.reduce_luck else matches.LARGEST_BLOCK, count

        def report(games: int) -> None:
            if progress:
                progress(games, max(games, expected * players))

        play = partial(self._play, report=report if is_slow else None)
        with in_order(play, matches.blocks(count, everyone, stride), threads) as blocks:
            for block in blocks:
                for index, (tallied, played) in enumerate(zip(by_agent, block, strict=True)):
                    self._save(index, played.records, tallied.deals)
                    leads = tallied.add(played.outcomes, played.estimates, played.replies, by_agent[0])
                done = by_agent[0].deals
                if until and until(leads):
                    break
                if precision is not None:
                    watched = [tallied.paired for tallied in by_agent[1:]] or [by_agent[0].own]
                    shortfall = max(tallies["win_rate"].margin for tallies in watched) / precision
                    if shortfall <= 1 and done % stride == 0:
                        break
                    expected = min(count, max(done, int(done * shortfall**2)))
                report(done * players)
        return [self._result(index, tallied) for index, tallied in enumerate(by_agent)]

    def _save(self, index: int, records: list[tuple[Game, list[str]]], first_deal: int) -> None:
        for number, (game, names) in enumerate(records):
            assert self.recording
            deal, seat = divmod(number, self.deals.rules.players)
            name = f"agent{index + 1}-{self.recording.label}-deal{first_deal + deal}-seat{seat}.json"
            game.save(self.recording.folder / name, names)

    def _play(self, numbers: range, report: Callable[[int], None] | None) -> list[_BlockResult]:
        players, played = self.deals.rules.players, list[_BlockResult]()

        def count_finished(choices: Choices) -> None:
            finished = len(played) * len(choices.tables) + int(choices.tables["over"].sum())
            if report:
                report(numbers.start * players + finished // len(self.agents))

        for agent in self.agents:
            played.append(self._play_one(agent, numbers, [count_finished] if report else []))
        return played

    def _play_one(self, agent: Player, numbers: range, watches: list[ChoiceCallback]) -> _BlockResult:
        rules, (seated, chairs) = self.deals.rules, self.opponents.seating(agent, self.deals, numbers)
        before, lineups = _replies(seated), self.deals.lineups(numbers, chairs)
        kept = self.recording.games - numbers.start * rules.players if self.recording else 0
        estimate = luck.LuckEstimator(self.deals, numbers, seated, lineups) if self.reduce_luck else None
        outcomes, games = self.deals.play_and_keep(
            numbers,
            seated,
            chairs,
            kept,
            [*watches, estimate.watch] if estimate else watches,
            estimate.note_round if estimate else None,
        )
        names = ([seated[index].name for index in lineup[: rules.players]] for lineup in lineups)
        after = _replies(seated)
        return _BlockResult(
            outcomes,
            estimate.by_game() if estimate else None,
            list(zip(games, names, strict=False)),
            (after[0] - before[0], after[1] - before[1]),
        )

    def _result(self, index: int, tallied: AgentTallies) -> Result:
        agent, rules, table = self.agents[index], self.deals.rules, self.opponents.name
        others = [each or agent for each in self.opponents.listed]
        hashes = [each.sha256 for each in others]
        metric = chosen_measure(None, rules)
        games = tallied.deals * rules.players

        def judged(tally: Tally, other: str, par: float = 0.0) -> str:
            low, high = tally.interval
            return verdict((agent.name, other), metric, tally.mean - par, (low - par, high - par), games)

        first, (own, theirs) = self.agents[0].name, tallied.replies
        difference = Difference(
            versus=first, **figures(tallied.paired), verdict=judged(tallied.paired[metric], first)
        )
        par = 1 / rules.players if metric == "win_rate" else 0
        return Result(
            agent=agent.name,
            opponent=table,
            games=games,
            **figures(tallied.own),
            win_rate_par=1 / rules.players,
            place_par=tallied.table["place"].mean / rules.players,
            score_par=tallied.table["score"].mean / rules.players,
            reward_par=0.0,
            difference=difference if index else None,
            steps=steps_of(agent.name),
            agent_deterministic=agent.deterministic,
            opponent_deterministic=all(each.deterministic for each in others),
            agent_sha256=agent.sha256,
            opponent_sha256=" + ".join(each or "none" for each in hashes) if any(hashes) else None,
            seed=self.deals.seed,
            deals=self.deals.purpose.name.lower(),
            rules=rules,
            versions=versions() | {name: text for each in (agent, *others) for name, text in each.versions},
            positions=tallied.positions,
            places=tallied.places,
            deal_values=tallied.deal_values,
            verdict=judged(tallied.own[metric], "par", par),
            reduce_luck=self.reduce_luck,
            illegal_reply_rate=_share(own, "illegal", "replies"),
            fallback_rate=_share(own, "fallbacks", "choices"),
            opponent_fallback_rate=_share(theirs, "fallbacks", "choices"),
        )


def _replies(seated: list[Player]) -> tuple[Counter[str], Counter[str]]:
    counts = [Counter(each.replies) for each in seated]
    return counts[0], sum(counts[1:], Counter())


def _share(counts: Counter[str], part: str, whole: str) -> float | None:
    return counts[part] / counts[whole] if counts[whole] else None
