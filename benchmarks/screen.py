"""Are the shipped networks worse than `heuristic` under any legal rules? A seeded screen of random ones."""

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import sevens_env
from benchmarks.strength import NETWORKS
from benchmarks.timing import table
from sevens_env import Result, Rules
from sevens_env._game.rules import ACE_POINTS, CHOICES, describe_rules

_RULE_SETS, _GAMES = 400, 3000


def random_rules(seed: int) -> Iterator[Rules]:
    """Any legal rules of up to four rounds can come. About half have a short deck."""
    draw = random.Random(seed)
    while True:
        fields = {name: draw.choice(values) for name, values in CHOICES.items()}
        fields["suits"] = "".join(draw.sample("CDHS", draw.choice([1, 2, 2, 3, 4, 4, 4])))
        fields["ranks"] = draw.choice(["all", f"{draw.choice('234567')}-{draw.choice([*'789JQK', '10'])}"])
        numbers = {
            "players": draw.randint(2, 8),
            "ace_points": draw.choice(ACE_POINTS),
            "rounds": draw.choice([1, 1, 1, 2, 4]),
            "passes": draw.choice([0, draw.randint(1, 7)]),
            "sevens_first": draw.random() < 0.5,
            "knockout": fields["scoring"] == "order" and draw.random() < 0.5,
        }
        with suppress(sevens_env.SevensError):
            yield Rules(**fields, **numbers)


def screened(agent: str, rule_sets: int = _RULE_SETS) -> tuple[int, list[Result]]:
    """How often it is clearly ahead, and where it is behind. A first look only finds suspects."""
    ahead, behind = 0, []
    for rules in islice(random_rules(0), rule_sets):
        (first,) = sevens_env.evaluate(agent, "heuristic", rules, games=_GAMES)
        ahead += first.reward_interval[0] > 0
        if first.reward < 0:
            (second,) = sevens_env.evaluate(agent, "heuristic", rules, games=20 * _GAMES, seed=1)
            if second.reward + 1.6 * (second.reward_interval[1] - second.reward) < 0:  # one-sided 99.9%
                behind.append(second)
    return ahead, sorted(behind, key=lambda each: each.reward)


def _in_words(loss: Result) -> str:
    """Each scoring has its own units, so `random` gives the scale."""
    (worst,) = sevens_env.evaluate("random", "heuristic", loss.rules, games=loss.games, seed=1)
    return f"{loss.reward:.3f} under `{describe_rules(loss.rules)}`, where `random` earns {worst.reward:.3f}"


def measured() -> str:
    rows = []
    for name, agent in NETWORKS.items():
        ahead, behind = screened(agent)
        rows.append([name, ahead, len(behind), _in_words(behind[0]) if behind else "none"])
    return table([f"of {_RULE_SETS} rule sets", "clearly ahead", "clearly behind", "worst reward"], rows)


def run() -> None:
    print(f"\n## Against heuristic, under random rules\n\n{measured()}")
