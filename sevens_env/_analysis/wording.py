"""Prices in a card player's terms."""

from collections.abc import Callable, Sequence

from sevens_env._analysis.advice import Advice, Belief
from sevens_env._core.cards import card_name
from sevens_env._core.rules import Rules
from sevens_env._evaluation.summaries import Summary
from sevens_env._render.text import short_name


class Units:
    """Under the `win` reward, a chance to win says more than a reward does."""

    def __init__(self, rules: Rules) -> None:
        self._players, self._is_win = rules.players, rules.reward == "win"
        self.value_name = "chance to win" if self._is_win else "expected reward"
        self.loss_name = (
            "points of win chance"
            if self._is_win
            else rules.scoring.replace("order", "places")
            if rules.reward == "score"
            else "reward"
        )

    def value(self, reward: float, interval: Sequence[float] = ()) -> str:
        ends = f" [{', '.join(self.value(end).removesuffix('%') for end in interval)}]" if interval else ""
        return (
            f"{(reward * (self._players - 1) + 1) / self._players:z.1%}"
            if self._is_win
            else f"{reward:+z.2f}"
        ) + ends

    def loss(self, gap: float, interval: Sequence[float] = ()) -> str:
        ends = f" [{', '.join(map(self.loss, interval))}]" if interval else ""
        return (
            f"{100 * gap * (self._players - 1) / self._players:z.1f}" if self._is_win else f"{gap:z.2f}"
        ) + ends


def advice_tables(
    rules: Rules,
    advice: list[Advice],
    beliefs: list[Belief],
    others: Sequence[str],
    spell: Callable[[int], str] = card_name,
) -> list[Summary]:
    """`others` names the other seats, clockwise from the mover."""
    units = Units(rules)
    moves = [
        [
            spell(each.action),
            units.value(each.value, each.value_interval),
            units.loss(each.loss, each.loss_interval),
        ]
        for each in advice
    ]
    holders = [
        [spell(each.card), *(f"{chance:.0%}" for chance in each.chances[1:]), each.reason] for each in beliefs
    ]
    note = (
        f"From {advice[0].deals:,} deals, with 95% intervals. Losses are in {units.loss_name}; "
        "one that starts at 0 may be the best move."
    )
    found = [Summary("Moves, best first", ["move", units.value_name, "loss"], moves, note)]
    return found + [
        Summary("Who probably holds it", ["card", *map(short_name, others), "why it matters"], holders)
    ] * bool(holders)
