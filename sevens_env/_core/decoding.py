"""Observations that come from users: checked, and decoded into named fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevens_env._base.arrays import Bytes, as_array
from sevens_env._base.errors import SevensError
from sevens_env._core import observation as layout
from sevens_env._core.cards import DECK_SIZE, cards_in, count_cards
from sevens_env._core.observation import OBSERVATION_PARTS, OBSERVATION_SIZE
from sevens_env._core.rules import RULE_FIELDS, Rules, rules_from_codes
from sevens_env._core.scoring import pot
from sevens_env._core.table import Table


@dataclass(frozen=True)
class Observation:
    """What one seat knows. Seats count clockwise from the observer, which is seat 0."""

    rules: Rules
    hand: list[int]
    layout: list[int]
    fitting: list[int]
    played_by: dict[int, int]
    lacks: list[list[int]]
    hand_sizes: list[int]
    passes: list[int]
    totals: list[int]
    pot: int
    to_move: int
    dealer: int
    round: int


def decode_observation(observation: Any) -> Observation:
    """Name the parts of a flat observation, or of the dict that holds one."""
    rules, table = table_seen_in(observation)
    seats = range(rules.players)
    return Observation(
        rules=rules,
        hand=cards_in(table.hands[0]),
        layout=cards_in(table.layout),
        fitting=cards_in(table.fitting),
        played_by={card: table.played_by[card] - 1 for card in cards_in(table.layout)},
        lacks=[cards_in(table.lacks[seat]) for seat in seats],
        hand_sizes=[count_cards(table.hands[seat]) for seat in seats],
        passes=table.passes[: rules.players],
        totals=table.totals[: rules.players],
        pot=pot(table),
        to_move=table.seat,
        dealer=table.dealer,
        round=table.round,
    )


def checked_observations(observations: Any) -> Bytes:
    """Rows of observations as int8, provided that each value is one that its place can hold."""
    rows = as_array(observations)
    if rows.ndim != 2 or rows.shape[1] != OBSERVATION_SIZE or rows.dtype.kind not in "iuf":
        raise SevensError(
            f"observations must be rows of {OBSERVATION_SIZE} numbers, not {rows.dtype} of shape {rows.shape}"
        )
    valid = (rows >= layout.OBSERVATION_LOW) & (rows <= layout.OBSERVATION_HIGH)
    if rows.dtype.kind == "f":
        valid &= rows == np.rint(rows)
    if not valid.all():
        row, index = np.argwhere(~valid)[0]
        name = next(name for name, part in OBSERVATION_PARTS.items() if index < part.stop)
        raise SevensError(
            f"an observation cannot hold {rows[row, index]} in its part {name!r}; pass it unscaled"
        )
    return np.ascontiguousarray(rows, np.int8)


def table_seen_in(observation: Any) -> tuple[Rules, Table]:
    flat = observation.get("observation") if isinstance(observation, Mapping) else observation
    values = checked_observations(as_array(flat)[np.newaxis])[0].tolist()
    rules = rules_from_codes({name: values[OBSERVATION_PARTS[name].start] for name in RULE_FIELDS})
    table = Table(rules)
    layout.read_observation(table, values)
    sizes = values[layout.HAND_SIZES : layout.HAND_SIZES + rules.players]
    if (
        sum(sizes) + count_cards(table.layout) != DECK_SIZE
        or sizes[0] != count_cards(table.hands[0])
        or table.hands[0] & table.layout
        or max(table.seat, table.dealer, *table.dealt_to) >= rules.players
        or table.round >= rules.rounds
    ):
        raise SevensError("no game gives this observation: its cards, seats and rounds do not add up")
    return rules, table
