"""Observations decoded into named fields, a table, or the round's moves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevens_env._game.cards import PASS, cards_in, count_cards
from sevens_env._game.observations import layout
from sevens_env._game.observations.checking import NO_GAME, checked_observations, rules_in
from sevens_env._game.observations.encodings import COMPACT, HISTORY, WIDE_HISTORY, converted, first_movers
from sevens_env._game.rules import MAX_PLAYERS, Rules
from sevens_env._game.scoring import pot
from sevens_env._game.table import Table, blank_table
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import SevensError
from sevens_env._util.values import whole_number

_MAX_TURNS = layout.MAX_LAPS * MAX_PLAYERS


@dataclass(frozen=True)
class Observation:
    """What one seat knows. Seats count clockwise from the observer, which is seat 0; cards are ids.

    Under `order` scoring, `finish` has the position of each seat that is out, and 0 for the others.
    """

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
    finish: Sequence[int] = ()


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
        passes=table.pass_counts[: rules.players],
        totals=table.totals[: rules.players],
        pot=pot(table),
        to_move=table.seat,
        dealer=table.dealer,
        round=table.round,
        finish=table.finish[: rules.players],
    )


def table_seen_in(observation: Any) -> tuple[Rules, Table]:
    flat = observation.get("observation") if isinstance(observation, Mapping) else observation
    rows, given = checked_observations(as_array(flat)[np.newaxis], COMPACT)
    (rules,), wide = rules_in(rows, given), given.in_width(True)
    table, values = blank_table(rules), converted(rows, given, wide)[0].tolist()
    layout.read_observation(table, values, *wide.plan)
    sizes = values[layout.HAND_SIZES : layout.HAND_SIZES + rules.players]
    positions = list(filter(None, table.finish))
    is_out = [rules.scoring == "order" and (table.over or not size) for size in sizes]
    if (
        sum(sizes) + count_cards(table.layout) != count_cards(table.deck)
        or sizes[0] != count_cards(table.hands[0])
        or table.hands[0] & table.layout
        or (table.hands[0] | table.layout) & ~table.deck
        or max(table.seat, table.dealer, *table.dealt_to) >= rules.players
        or table.round >= rules.rounds
        or not (table.over or sizes[table.seat])
        or is_out != [position > 0 for position in table.finish[: rules.players]]
        or len(set(positions) & set(range(rules.players + 1))) != len(positions)
    ):
        raise SevensError(NO_GAME)
    return rules, table


def decode_moves(observations: Any, turns: int | None = None) -> tuple[Array, Array]:
    """Every turn of the round so far, passes included.

    Args:
        observations: `history` rows, [row, width].
        turns: A fixed width, which keeps each row's latest turns. By default, the longest row's.

    Returns:
        `seats` and `actions`, int64 [row, turn], oldest first, and padded at the end with -1. Seats count
        clockwise from the observer.

    Raises:
        SevensError: The rows are in another encoding, or no game gives them.
    """
    rows, given = checked_observations(observations, HISTORY, "decode_moves")
    return _moves_in(
        converted(rows, given, WIDE_HISTORY),
        None if turns is None else whole_number("turns", turns, 1, _MAX_TURNS),
    )


def _moves_in(rows: Bytes, width: int | None) -> tuple[Array, Array]:
    """On a grid of [row, lap, seat from the first mover], in which a seat has its turns until it is out."""
    laps = rows[:, layout.LAPS :]
    players = rows[:, [layout.PLAYERS]].astype(np.int64)
    first = first_movers(rows)
    seats, (owners, cards) = (first[:, np.newaxis] + np.arange(MAX_PLAYERS)) % players, np.nonzero(laps)
    offsets = (rows[owners, layout.PLAYED_BY + cards] - 1 - first[owners]) % players[owners, 0]
    turns = np.take_along_axis(rows[:, HISTORY.parts["passes"]], seats, axis=1) * (
        np.arange(MAX_PLAYERS) < players
    )
    np.add.at(turns, (owners, offsets), 1)
    is_turn = np.arange(max(turns.max(initial=0), laps.max(initial=0)))[:, np.newaxis] < turns[:, np.newaxis]
    grid = np.full(is_turn.shape, PASS, np.int8)
    grid[owners, laps[owners, cards] - 1, offsets] = cards
    (row, lap, offset), lengths = np.nonzero(is_turn), turns.sum(axis=1, dtype=np.int64)
    width = int(lengths.max(initial=0)) if width is None else width
    columns = np.arange(len(row)) - (lengths.cumsum() - np.minimum(lengths, width))[row]
    found, kept = np.full((2, len(rows), width), -1), columns >= 0
    found[:, row[kept], columns[kept]] = seats[row, offset][kept], grid[row, lap, offset][kept]
    return found[0], found[1]
