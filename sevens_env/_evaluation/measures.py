"""What a verdict can be about, and how far each figure can range."""

import math

from sevens_env._evaluation.exact.sizes import check_fits
from sevens_env._game.cards import cards_in
from sevens_env._game.observations.layout import MAX_LAPS
from sevens_env._game.rules import CHOICES, Rules, deck_in
from sevens_env._game.scoring import card_pips, reward_swing
from sevens_env._util.errors import SevensError
from sevens_env._util.values import one_of

MEASURES = ("reward", "win_rate", "nash_conv")


def chosen_measure(measure: str | None, rules: Rules) -> str:
    """By default, what the rules pay for. The `win` reward is the win rate on another scale."""
    if measure is None:
        return "win_rate" if rules.reward == "win" else "reward"
    spelt = "_".join(str(measure).lower().replace("-", " ").split()).replace("nashconv", "nash_conv")
    if (found := one_of("measure", spelt, MEASURES)) == "nash_conv":
        try:
            check_fits(rules)
        except SevensError as error:
            raise SevensError(f"nash_conv is for short decks: {error}") from None
    return found


def typical_size(measure: str, rules: Rules) -> float:
    """How far luck moves one match's figure, as a multiple of how far it moves a win."""
    if measure == "win_rate":
        return 1.0
    return 2 * reward_swing(rules) * math.sqrt(rules.rounds if rules.reward == "score" else 1)


def bounds_of(metric: str, rules: Rules) -> tuple[float, float]:
    """No match's figure lies outside these."""
    others, (lowest, highest) = rules.players - 1, _round_scores(rules)
    lowest, highest = lowest * rules.rounds, highest * rules.rounds
    by_score = (lowest, highest) if rules.scoring == "chips" else (lowest - highest, highest - lowest)
    rewards = {"win": (-1 / others, 1.0), "rank": (-1.0, 1.0), "score": by_score}[rules.reward]
    return {
        "win_rate": (0.0, 1.0),
        "place": (1.0, 1.0 + others),
        "score": (lowest, highest),
        "reward": rewards,
    }[metric]


def widest_gap(metric: str, rules: Rules) -> float:
    lowest, highest = bounds_of(metric, rules)
    return highest - lowest


def _round_scores(rules: Rules) -> tuple[float, float]:
    deck = cards_in(deck_in(rules))
    hand, courts = math.ceil(len(deck) / rules.players), CHOICES["courts"].index(rules.courts)
    pips = sum(sorted(card_pips(card, rules.ace_points, courts) for card in deck)[-hand:])
    paid = 1.0 + MAX_LAPS + hand  # the ante, passes and cards left
    scores = {"cards": (0, hand), "pips": (0, pips), "order": (1, rules.players)}
    lowest, highest = scores.get(rules.scoring, (-paid, paid * (rules.players - 1)))
    return float(lowest), float(highest)
