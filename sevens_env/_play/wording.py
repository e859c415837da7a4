"""Move values in a card player's terms."""

from collections.abc import Callable, Sequence

from sevens_env._evaluation.summaries import Summary
from sevens_env._game.rules import Rules
from sevens_env._play.advice import Advice, Belief


class ValueFormat:
    """Under the `win` reward, a chance to win says more than a reward does."""

    def __init__(self, rules: Rules) -> None:
        self._players, self._is_win = rules.players, rules.reward == "win"
        self.value_name = "chance to win" if self._is_win else "expected reward"
        names = {"win": "points of win chance", "score": rules.scoring.replace("order", "places")}
        self.loss_name = names.get(rules.reward, "reward")

    def value(self, reward: float, interval: Sequence[float] = ()) -> str:
        ends = f" [{', '.join(self.value(end).removesuffix('%') for end in interval)}]" if interval else ""
        chance = (reward * (self._players - 1) + 1) / self._players
        return f"{chance:z.1%}{ends}" if self._is_win else f"{reward:+z.2f}{ends}"

    def loss(self, gap: float, interval: Sequence[float] = ()) -> str:
        ends = f" [{', '.join(map(self.loss, interval))}]" if interval else ""
        points = 100 * gap * (self._players - 1) / self._players
        return f"{points:z.1f}{ends}" if self._is_win else f"{gap:z.2f}{ends}"


def advice_note(shown_as: ValueFormat, advice: list[Advice]) -> str:
    return (
        f"From {advice[0].deals:,} deals, with 95% intervals. Losses are in {shown_as.loss_name}; "
        "one that starts at 0 may be the best move."
    )


def guess_note(guesser: str, model: str) -> str:
    return (
        f"A guess from what {guesser} could see, assuming that everyone plays like {model}. "
        "0% means that the play so far rules it out."
    )


def holding_words(belief: Belief) -> list[str]:
    """For each other seat. A sample proves neither 0% nor 100%."""
    possible, sampled = belief.possible[1:], [f"{chance:.0%}" for chance in belief.chances[1:]]
    words = ["100%" if sum(possible) == 1 else {"0%": "<1%", "100%": ">99%"}.get(it, it) for it in sampled]
    return [word if is_possible else "0%" for word, is_possible in zip(words, possible, strict=True)]


def advice_tables(
    rules: Rules,
    advice: list[Advice],
    beliefs: list[Belief],
    names: Sequence[str],
    model: str,
    spell: Callable[[int], str],
) -> list[Summary]:
    """`names` run clockwise from the mover."""
    shown_as = ValueFormat(rules)
    moves = [
        [
            spell(each.action),
            shown_as.value(each.value, each.value_interval),
            shown_as.loss(each.loss, each.loss_interval),
        ]
        for each in advice
    ]
    holders = [[spell(each.card), *holding_words(each), each.why(spell)] for each in beliefs]
    headings = ["card", *names[1:], "why it matters"]
    return [
        Summary(
            "Moves, best first", ["move", shown_as.value_name, "loss"], moves, advice_note(shown_as, advice)
        ),
        *[Summary("Who probably holds it", headings, holders, guess_note(names[0], model))] * bool(holders),
    ]
