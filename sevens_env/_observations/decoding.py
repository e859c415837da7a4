"""Observations decoded into named fields, a table, or the round's moves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevens_env._base.arrays import Array, Bytes, as_array
from sevens_env._base.errors import SevensError
from sevens_env._base.values import whole_number
from sevens_env._core.cards import DECK_SIZE, PASS, cards_in, count_cards
from sevens_env._core.rules import MAX_PLAYERS, OPEN_ANY, Rules, rules_from_codes
from sevens_env._core.scoring import pot
from sevens_env._core.table import Table
from sevens_env._observations import layout
from sevens_env._observations.checking import NO_GAME, checked_observations
from sevens_env._observations.encodings import COMPACT, HISTORY

_MAX_TURNS = DECK_SIZE * MAX_PLAYERS


@dataclass(frozen=True)
class Observation:
    """What one seat knows. Seats count clockwise from the observer, which is seat 0; cards are ids."""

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
    """Name the parts of one observation.

    Args:
        observation: A flat `compact` or `history` array, or the dict that holds one. From `history`,
            `played_by` lists the cards in the order of play.

    Raises:
        SevensError: No game gives this observation.
    """
    rules, table = table_seen_in(observation)
    seats, laid = range(rules.players), cards_in(table.layout)
    return Observation(
        rules=rules,
        hand=cards_in(table.hands[0]),
        layout=laid,
        fitting=cards_in(table.fitting),
        played_by={card: table.played_by[card] - 1 for card in sorted(laid, key=table.order.__getitem__)},
        lacks=[cards_in(table.lacks[seat]) for seat in seats],
        hand_sizes=[count_cards(table.hands[seat]) for seat in seats],
        passes=table.passes[: rules.players],
        totals=table.totals[: rules.players],
        pot=pot(table),
        to_move=table.seat,
        dealer=table.dealer,
        round=table.round,
    )


def table_seen_in(observation: Any) -> tuple[Rules, Table]:
    flat = observation.get("observation") if isinstance(observation, Mapping) else observation
    rows, encoding = checked_observations(as_array(flat)[np.newaxis], COMPACT)
    values = rows[0].tolist()
    rules = rules_from_codes({name: values[encoding.parts[name].start] for name in encoding.rule_fields})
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
        raise SevensError(NO_GAME)
    return rules, table


def decode_moves(observations: Any, turns: int | None = None) -> tuple[Array, Array]:
    """Every turn of the round so far, passes included.

    Args:
        observations: `history` rows, [row, 318].
        turns: A fixed width, which keeps each row's latest turns. By default, the longest row's.

    Returns:
        `seats` and `actions`, int64 [row, turn], oldest first, and padded at the end with -1. Seats count
        clockwise from the observer.

    Raises:
        SevensError: The rows are of another kind, or no game gives them.
    """
    rows, _ = checked_observations(observations, HISTORY, "decode_moves")
    return moves_in(rows, None if turns is None else whole_number("turns", turns, 1, _MAX_TURNS))


def moves_in(rows: Bytes, width: int | None = None) -> tuple[Array, Array]:
    """Turns go round the table, so the seats between two cards' players passed."""
    order, players = rows[:, HISTORY.parts["order"]], rows[:, layout.PLAYERS, np.newaxis].astype(np.int64)
    owners, cards = np.nonzero(order)
    places, plays = order[owners, cards] - 1, np.count_nonzero(order, axis=1)
    # The seat of each play, and after the last, the seat whose turn would come next.
    movers = np.repeat(
        rows[:, layout.TO_MOVE]
        + ((rows[:, HISTORY.parts["hand_sizes"]] == 0).sum(axis=1) > MAX_PLAYERS - players[:, 0]),
        DECK_SIZE,
    ).reshape(-1, DECK_SIZE)
    movers[owners, places] = rows[owners, layout.PLAYED_BY + cards] - 1
    first = np.where(rows[:, layout.OPENING] == OPEN_ANY, rows[:, layout.DEALER] + 1, movers[:, 0])[
        :, np.newaxis
    ]
    times = ((np.diff(movers, prepend=first - 1) - 1) % players + 1).cumsum(axis=1) - 1
    lengths = times[np.arange(len(rows)), plays][:, np.newaxis]

    width = int(lengths.max(initial=0)) if width is None else width
    skipped = (lengths - width).clip(0)
    turn = skipped + np.arange(width)
    actions = np.where(turn < lengths, PASS, -1)
    columns = times[owners, places] - skipped[owners, 0]
    actions[owners[columns >= 0], columns[columns >= 0]] = cards[columns >= 0]
    return np.where(turn < lengths, (first + turn) % players, -1), actions
