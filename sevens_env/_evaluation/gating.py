"""`gate`: a sequential test of whether a new agent is worse than an old one."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.loading import fitted, load_player
from sevens_env._agents.formats.pools import Pool
from sevens_env._agents.formats.specs import AgentSpec
from sevens_env._evaluation.contest import Contest
from sevens_env._evaluation.exact.exploitability import NashConv
from sevens_env._evaluation.exact.tree import build_tree
from sevens_env._evaluation.matches import LARGEST_BLOCK, Deals, Progress, deal_count
from sevens_env._evaluation.measures import chosen_measure, typical_size, widest_gap
from sevens_env._evaluation.opponents import load_one
from sevens_env._evaluation.results import Gate
from sevens_env._evaluation.verdicts import amount, lead_in_words
from sevens_env._game.chance import Purpose, checked_seed
from sevens_env._game.rules import RuleFields, RulesLike, describe_rules
from sevens_env._util.arrays import Array
from sevens_env._util.values import real_number

_ERROR_RATE, _USUAL_MARGIN = 0.05, 0.003
_HIGHEST_STAKE = 0.75  # below 1, so that no one deal can take all of a bettor's wealth
_FIRST_SQUARE = 0.05  # stands in for the deals' spread until some have been played


def gate(
    new: AgentSpec,
    old: AgentSpec,
    against: AgentSpec | Sequence[AgentSpec] | None = None,
    rules: RulesLike = None,
    *,
    measure: str | None = None,
    margin: float | None = None,
    games: int = 1_000_000,
    seed: int | None = 0,
    deterministic: bool = False,
    opponent_pool: Pool | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Gate:
    """Play two agents on the same deals, until it is clear whether the new one is worse.

    An agent that is worse by `margin` or more passes at most 5% of the time, and one that is as good or
    better fails at most 5% of the time. Between the two, either can happen.

    Args:
        new: The spec on trial.
        old: The spec to measure it by.
        against: One spec for the other seats, or a list with one for each; "heuristic" if None.
        rules: A `Rules`, a preset's name or a TOML file's path. If None, the one rule set that the agents
            were trained on, or else the default rules.
        measure: "reward", "win_rate", or on a short deck the exact "nash_conv". By default, what the rules
            pay for: the win rate under the `win` reward, and otherwise the reward.
        margin: The loss to guard against, in that measure. By default 0.003 for the win rate, which is 0.3
            points, and as much of a match's luck for the others.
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
    table = load_one(against, opponent_pool, deterministic)
    agents = [load_player(spec, deterministic) for spec in (old, new)]
    played = rules_to_play([*agents, *table.others], rules, rule_fields)
    measure, count = chosen_measure(measure, played), deal_count(games, played)
    size, widest = typical_size(measure, played), widest_gap(measure.replace("nash_conv", "reward"), played)
    margin = real_number("margin", _USUAL_MARGIN * size if margin is None else margin, 1e-5, widest / 2)
    deals = Deals(played, checked_seed(seed), Purpose.EVALUATION)
    contest = Contest(deals, fitted(agents, played), table.under(played), threads)
    if measure == "nash_conv":
        was, now = map(NashConv(build_tree(played)).of, contest.agents)
        before, after = contest.run(min(count, LARGEST_BLOCK), None, progress)
        outcome = "pass" if now < was + margin else "fail"
        evidence = f"its NashConv is {now:.3g}, against {was:.3g}"
    else:
        test = SequentialTest(margin / widest, size / widest)
        before, after = contest.run(count, None, progress, lambda leads: test.add(leads[measure] / widest))
        figures = (getattr(after.difference, name) for name in (measure, f"{measure}_interval"))
        outcome, evidence = test.outcome, f"the difference is {lead_in_words(measure, *figures)}"
        evidence += f", over {after.games:,} games each against {after.opponent}"
    gap = amount(measure, margin)
    claim = {
        "pass": f"Pass: {after.agent} is no worse than {before.agent}, within a margin of {gap}",
        "fail": f"Fail: {after.agent} is worse than {before.agent}",
        "undecided": f"Undecided: too few games to tell whether {after.agent} is worse than {before.agent}",
    }[outcome]
    verdict = f"{claim}; {evidence} ({describe_rules(played)})."
    return Gate(
        outcome=outcome,
        verdict=verdict,
        measure=measure,
        margin=margin,
        games=after.games,
        old=before,
        new=after,
    )


class SequentialTest:
    """Two bettors: one against "worse by the margin", and one against "no worse".

    A bet against a true claim is at best fair. So, by Ville's inequality, the bettor's wealth ever grows
    twentyfold at most 5% of the time, however the deals are distributed and however often we look.
    """

    def __init__(self, margin: float, typical: float = 1.0) -> None:
        """`typical` is how far luck moves a game's figure, where a win's is 1."""
        self.margin, self.outcome, self._first_square = margin, "undecided", _FIRST_SQUARE * typical**2
        self._deals, (self._log_wealth, self._sums, self._squares) = 0, np.zeros((3, 2, 1))

    def add(self, leads: Array) -> bool:
        """Takes the new agent's lead on each further deal, from -1 to 1, and says whether that decides."""
        payoffs = np.stack([leads + self.margin, -leads])
        # A stake may depend only on earlier deals.
        seen = self._deals + np.arange(1, len(leads) + 1)
        sums, squares = self._sums + payoffs.cumsum(axis=1), self._squares + (payoffs**2).cumsum(axis=1)
        means, spreads = (sums - payoffs) / seen, (squares - payoffs**2 + self._first_square) / seen
        # Kelly's stake for an edge of the margin, or for a larger edge once that is plain.
        edges = np.maximum(self.margin, means - 2 * np.sqrt(spreads / seen))
        stakes = np.minimum(edges / spreads, _HIGHEST_STAKE)
        self._log_wealth += np.log1p(stakes * payoffs).sum(axis=1, keepdims=True)
        self._deals, self._sums, self._squares = seen[-1], sums[:, -1:], squares[:, -1:]
        passes, fails = self._log_wealth[:, 0] >= -np.log(_ERROR_RATE)
        self.outcome = "pass" if passes else "fail" if fails else "undecided"
        return bool(passes or fails)
