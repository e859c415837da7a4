"""`gate`: a sequential test of whether a new agent is worse than an old one."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from sevens_env._base.arrays import Array
from sevens_env._base.errors import SevensError
from sevens_env._base.values import real_number
from sevens_env._core.chance import Purpose, checked_seed
from sevens_env._core.rules import RuleFields, RulesLike, resolve_rules
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.matches import Deals, Progress, deal_count
from sevens_env._evaluation.opponents import Pool, load_pool, load_table
from sevens_env._evaluation.results import Gate
from sevens_env._evaluation.verdicts import amount, lead_in_words
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import AgentSpec

_ERROR_RATE = 0.05
_HIGHEST_STAKE = 0.75  # below 1, so that no one deal can take all of a bettor's wealth
_FIRST_SQUARE = 0.05  # stands in for the deals' spread until some have been played


def gate(
    new: AgentSpec,
    old: AgentSpec,
    against: AgentSpec | Sequence[AgentSpec] | None = None,
    rules: RulesLike = None,
    *,
    margin: float = 0.003,
    games: int = 1_000_000,
    seed: int | None = 0,
    deterministic: bool = False,
    opponent_pool: Pool | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Gate:
    """Play two agents on the same deals, until it is clear whether the new one wins less often.

    An agent that is worse by `margin` or more passes at most 5% of the time, and one that is as good or
    better fails at most 5% of the time. Between the two, either can happen.

    Args:
        new: The spec on trial.
        old: The spec to measure it by.
        against: One spec for the other seats, or a list with one for each; "heuristic" if None.
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        margin: The drop in win rate to guard against; 0.003 is 0.3 points.
        games: The most matches for each agent.
        seed: Fixes the deals and the agents' random choices; random if None.
        deterministic: Networks take their most likely move.
        opponent_pool: In place of `against`, as in `evaluate`.
        threads: By default, one for each core, up to 8. They change no figure.
        progress: Gets the games played and the most games.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
        AgentError: An agent failed, or chose an illegal action.
    """
    deals = Deals(resolve_rules(rules, rule_fields), checked_seed(seed), Purpose.EVALUATION)
    test, count = SequentialTest(real_number("margin", margin, 1e-5, 0.5)), deal_count(games, deals.rules)
    if opponent_pool is None:
        table = load_table("heuristic" if against is None else against, deals.rules, deterministic)
    elif against is None:
        table = load_pool(opponent_pool, deals.rules, deterministic)
    else:
        raise SevensError("gate plays at one table: give against or an opponent_pool, and not both")
    agents = [load_player(spec, deterministic, deals.rules) for spec in (old, new)]
    before, after = Contest(deals, agents, table, threads).run(count, None, progress, test.add)
    assert after.difference
    gap = amount("win_rate", test.margin)
    claim = {
        "pass": f"Pass: {after.agent} is no worse than {before.agent}, within a margin of {gap}",
        "fail": f"Fail: {after.agent} is worse than {before.agent}",
        "undecided": f"Undecided: too few games to tell whether {after.agent} is worse than {before.agent}",
    }[test.outcome]
    lead = lead_in_words("win_rate", after.difference.win_rate, after.difference.win_rate_interval)
    verdict = f"{claim}; the difference is {lead}, over {after.games:,} games each against {after.opponent}."
    return Gate(
        outcome=test.outcome, verdict=verdict, margin=test.margin, games=after.games, old=before, new=after
    )


class SequentialTest:
    """Two bettors: one against "worse by the margin", and one against "no worse".

    A bet against a true claim is at best fair. So, by Ville's inequality, the bettor's wealth ever grows
    twentyfold at most 5% of the time, however the deals are distributed and however often we look.
    """

    def __init__(self, margin: float) -> None:
        self.margin, self.outcome = margin, "undecided"
        self._deals, (self._log_wealth, self._sums, self._squares) = 0, np.zeros((3, 2, 1))

    def add(self, leads: Array) -> bool:
        """Takes the new agent's lead on each further deal, from -1 to 1, and says whether that decides."""
        payoffs = np.stack([leads + self.margin, -leads])
        # A stake may depend only on earlier deals.
        seen = self._deals + np.arange(1, len(leads) + 1)
        sums, squares = self._sums + payoffs.cumsum(axis=1), self._squares + (payoffs**2).cumsum(axis=1)
        means, spreads = (sums - payoffs) / seen, (squares - payoffs**2 + _FIRST_SQUARE) / seen
        # Kelly's stake for an edge of the margin, or for a larger edge once that is plain.
        edges = np.maximum(self.margin, means - 2 * np.sqrt(spreads / seen))
        stakes = np.minimum(edges / spreads, _HIGHEST_STAKE)
        self._log_wealth += np.log1p(stakes * payoffs).sum(axis=1, keepdims=True)
        self._deals, self._sums, self._squares = seen[-1], sums[:, -1:], squares[:, -1:]
        passes, fails = self._log_wealth[:, 0] >= -np.log(_ERROR_RATE)
        self.outcome = "pass" if passes else "fail" if fails else "undecided"
        return bool(passes or fails)
