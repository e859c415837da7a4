"""How large a game's tree is, and which decks fit."""

from contextlib import suppress
from dataclasses import replace
from math import factorial, prod
from typing import Any

import numpy as np

from sevens_env._engine import batch
from sevens_env._engine.compiling import kernel
from sevens_env._engine.kernels import draw_chance
from sevens_env._game.cards import count_cards, nth_card
from sevens_env._game.chance import stream
from sevens_env._game.dealing import dealt_sizes
from sevens_env._game.legality import legal_actions
from sevens_env._game.rules import MAX_PLAYERS, Rules, deck_in, describe_rules
from sevens_env._game.turns import take_turn
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError

MAX_HISTORIES = 50_000_000
_PROBES = 2048


def deal_total(rules: Rules) -> int:
    sizes = dealt_sizes(0, rules)
    return factorial(sum(sizes)) // prod(map(factorial, sizes))


def estimated_histories(rules: Rules) -> float:
    """Knuth's estimate: a random game stands for as many as the product of its choices."""
    tables = batch.deal_tables(replace(rules, rounds=1), stream(0), np.arange(_PROBES))
    return deal_total(rules) * _probe(tables, np.zeros(MAX_PLAYERS)) / _PROBES


def seems_to_fit(rules: Rules) -> bool:
    """The walk itself has the last word, near the limit."""
    return (
        rules.rounds == 1
        and deal_total(rules) <= MAX_HISTORIES
        and estimated_histories(rules) <= MAX_HISTORIES
    )


def check_fits(rules: Rules) -> None:
    if rules.rounds > 1:
        raise TooLargeError(
            f"exact answers are for one round, and these rules have {rules.rounds}; pass rounds=1"
        )
    if not seems_to_fit(rules):
        raise too_large(rules, estimated_histories(rules))


class TooLargeError(SevensError):
    """A game has no exact answer here."""


def too_large(rules: Rules, histories: float) -> TooLargeError:
    smaller = []
    suits = sorted(rules.suits, key=lambda suit: suit != rules.opening.replace("laid", "7D")[1:])
    for count in range(1, len(suits) + 1):
        for ranks in ("3-10", "4-9", "4-10", "5-8", "5-9", "6-7", "6-8", "7-7"):
            with suppress(SevensError):
                smaller.append(replace(rules, suits="".join(suits[:count]), ranks=ranks, build="both"))
    fitting = [
        each
        for each in smaller
        if deal_total(each) < MAX_HISTORIES and estimated_histories(each) < MAX_HISTORIES / 4
    ]
    advice = 'rules="small" fits'
    if fitting:
        best = max(fitting, key=lambda each: count_cards(deck_in(each)))
        build = ', build="both"' * (rules.build != "both")
        advice = f'suits="{best.suits}", ranks="{best.ranks}"{build} fits'
    return TooLargeError(
        f"{describe_rules(rules)} has about {histories:.1e} histories, and exact answers are limited to "
        f"{MAX_HISTORIES:,}; {advice}"
    )


@kernel
def _probe(tables: Array, rewards: Any) -> float:
    total = 0.0
    for row in range(len(tables)):
        table, alike = tables[row], 1.0
        total += 1
        while not table.over:
            legal = legal_actions(table)
            alike *= count_cards(legal)
            total += alike
            take_turn(table, nth_card(legal, int(draw_chance(table) * count_cards(legal))), rewards)
    return total
