"""Several agents, each in turn at one table of opponents, on the same deals."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._base.arrays import Array
from sevens_env._base.version import versions
from sevens_env._engine.threads import in_order
from sevens_env._evaluation import matches
from sevens_env._evaluation.checkpoints import steps_of
from sevens_env._evaluation.matches import Deals, Outcomes, Progress
from sevens_env._evaluation.results import Difference, Result
from sevens_env._evaluation.sheets import Sheet, figures
from sevens_env._game.game import Game

SELF = "self"


class Recording(NamedTuple):
    """Where each agent's first games are saved."""

    folder: Path
    label: str
    games: int


@dataclass
class Contest:
    """`opponents` has one opponent for all other seats, or one for each, clockwise.

    None is the agent itself.
    """

    deals: Deals
    agents: list[Player]
    opponents: list[Player | None]
    threads: int | None = None
    keeps_deals: bool = False
    recording: Recording | None = None

    def run(
        self, count: int, precision: float | None = None, progress: Progress | None = None
    ) -> list[Result]:
        rules, everyone = self.deals.rules, [*self.agents, *filter(None, self.opponents)]
        sheets = [Sheet(rules, self.keeps_deals) for _ in self.agents]
        threads = matches.thread_count(self.threads, everyone)
        with in_order(self._play, matches.blocks(count, everyone), threads) as blocks:
            for block in blocks:
                for index, (sheet, (outcomes, games)) in enumerate(zip(sheets, block, strict=True)):
                    self._save(index, games, sheet.own["win_rate"].deals)
                    sheet.add(outcomes, block[0][0])
                played, expected = sheets[0].own["win_rate"].deals, count
                if precision is not None:
                    watched = [sheet.paired for sheet in sheets[1:]] or [sheets[0].own]
                    shortfall = max(tallies["win_rate"].margin for tallies in watched) / precision
                    if shortfall <= 1 and played % matches.LARGEST_BLOCK == 0:
                        break
                    expected = min(count, max(played, int(played * shortfall**2)))
                if progress:
                    progress(played * rules.players, expected * rules.players)
        return [self._result(index, sheet) for index, sheet in enumerate(sheets)]

    def _save(self, index: int, games: list[Game], first_deal: int) -> None:
        seated, chairs = self._seating(self.agents[index])
        for number, game in enumerate(games):
            assert self.recording
            deal, seat = divmod(number, self.deals.rules.players)
            name = f"agent{index + 1}-{self.recording.label}-deal{first_deal + deal}-seat{seat}.json"
            game.save(self.recording.folder / name, [seated[chair].name for chair in np.roll(chairs, seat)])

    def _seating(self, agent: Player) -> tuple[list[Player], Array]:
        """The distinct players, and which of them has each chair."""
        others = [each or agent for each in self.opponents]
        seated = list(dict.fromkeys([agent, *others]))
        return seated, np.array(
            [0, *np.resize(list(map(seated.index, others)), self.deals.rules.players - 1)]
        )

    def _play(self, numbers: range) -> list[tuple[Outcomes, list[Game]]]:
        kept = self.recording.games - numbers.start * self.deals.rules.players if self.recording else 0
        return [self.deals.play_and_keep(numbers, *self._seating(agent), kept) for agent in self.agents]

    def _result(self, index: int, sheet: Sheet) -> Result:
        agent, rules = self.agents[index], self.deals.rules
        lineup = self.opponents if len(set(self.opponents)) > 1 else self.opponents[:1]
        hashes = [(each or agent).sha256 for each in lineup]
        return Result(
            agent=agent.name,
            opponent=" + ".join(each.name if each else SELF for each in lineup),
            games=sheet.own["win_rate"].deals * rules.players,
            **figures(sheet.own),
            win_rate_par=1 / rules.players,
            place_par=sheet.table["place"].mean / rules.players,
            score_par=sheet.table["score"].mean / rules.players,
            reward_par=0.0,
            difference=Difference(versus=self.agents[0].name, **figures(sheet.paired)) if index else None,
            steps=steps_of(agent.name),
            agent_deterministic=agent.deterministic,
            opponent_deterministic=all((each or agent).deterministic for each in lineup),
            agent_sha256=agent.sha256,
            opponent_sha256=" + ".join(each or "none" for each in hashes) if any(hashes) else None,
            seed=self.deals.seed,
            deals=self.deals.purpose.name.lower(),
            rules=rules,
            versions=versions(),
            positions=sheet.positions,
            places=sheet.places,
            deal_values=sheet.deal_values,
        )
