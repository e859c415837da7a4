"""Dealing and observing arrays of tables."""

from typing import Any

import numpy as np

from sevens_env._base.arrays import Array, Bytes, as_array
from sevens_env._base.errors import IllegalMoveError, SevensError, blaming
from sevens_env._base.values import whole_number
from sevens_env._core.cards import ACTIONS, DECK_SIZE, checked_deck
from sevens_env._core.observation import OBSERVATION_SIZE
from sevens_env._core.refusals import broken_rule, checked_action
from sevens_env._core.rules import Rules
from sevens_env._core.table import Table
from sevens_env._engine import kernels
from sevens_env._engine.records import blank_tables

MAX_TABLES = 2_000_000
MAX_THREADS = 256


def deal_tables(rules: Rules, stream: int, numbers: Array) -> Array:
    """A fresh match for each number. A table depends on its stream and number alone."""
    tables = blank_tables(len(numbers), rules)
    kernels.seed_tables(tables, stream, numbers)
    kernels.start_matches(tables, np.arange(len(tables)))
    return tables


def fix_deals(tables: Array, decks: Any, dealers: Any) -> None:
    """Replace fresh deals with a user's, given as one for each table or one for all."""
    count, last_seat = len(tables), int(tables["players"][0]) - 1
    fixed_dealers = np.empty(0 if dealers is None else count, np.int64)
    fixed_decks = np.empty((0 if decks is None else count, DECK_SIZE), np.int64)
    if dealers is not None:
        each = _one_or_each("dealers", np.atleast_1d(as_array(dealers)), count)
        fixed_dealers[:] = [whole_number("dealer", dealer, 0, last_seat) for dealer in each]
    if decks is not None:
        checked = []
        listed = np.atleast_1d(np.array(decks, object))
        is_one_deck = not (len(listed) and np.ndim(listed[0]))
        for row, deck in enumerate(
            _one_or_each("decks", listed[np.newaxis] if is_one_deck else listed, count)
        ):
            with blaming(f"table {row}"):
                checked.append(checked_deck(deck))
        fixed_decks[:] = checked
    kernels.fix_deals(tables, fixed_dealers, fixed_decks)


def _one_or_each(name: str, given: Array, count: int) -> list[Any]:
    if len(given) not in (1, count):
        raise SevensError(f"{name} must have one entry for each of the {count} tables, not {len(given)}")
    return given.tolist()


def blank_views(count: int) -> tuple[Bytes, Bytes]:
    return np.empty((count, OBSERVATION_SIZE), np.int8), np.empty((count, ACTIONS), np.int8)


def observe(tables: Array, rows: Array, seats: Array | None = None) -> tuple[Bytes, Bytes]:
    """Observations for the movers, or for `seats`, and the movers' masks."""
    observations, masks = blank_views(len(rows))
    observers = tables["seat"][rows] if seats is None else seats.astype(np.int8)
    kernels.observe(tables, rows, observers, observations, masks)
    return observations, masks


def legal_actions(tables: Array, rows: Array) -> Array:
    """Each mover's legal actions, as the bits of an integer."""
    legal = np.empty(len(rows), np.int64)
    kernels.list_legal(tables, rows, legal)
    return legal


def standings(tables: Array, players: int) -> tuple[Array, Array]:
    """[table, seat]: places, and how many seats share each."""
    places, sharing = np.empty((2, len(tables), players), np.int64)
    kernels.standings(tables, places, sharing)
    return places, sharing


def draw_chances(tables: Array, rows: Array) -> Array:
    """A number in [0, 1) from each table's own stream."""
    chances = np.empty(len(rows))
    kernels.draw_chances(tables, rows, chances)
    return chances


def draw_seat_chances(tables: Array, rows: Array, players: int) -> Array:
    """[row, seat]: a draw for each seat."""
    return np.stack([draw_chances(tables, rows) for _ in range(players)], axis=1)


def checked_actions(actions: Any, count: int) -> Array:
    given = as_array(actions)
    if given.shape != (count,) or given.dtype.kind not in "iu":
        raise IllegalMoveError(
            f"actions must be {count} integers, one for each table, not {given.dtype} of shape {given.shape}"
        )
    return np.require(given, np.int64, ("C", "A", "W"))  # the one form that the kernels are compiled for


def refusal(table: Table, row: int, action: int) -> IllegalMoveError:
    """The error for an action that is illegal at one table of a batch."""
    try:
        reason = f"player_{table.seat} {broken_rule(table, checked_action(int(action)))}"
    except IllegalMoveError as outside_the_space:
        reason = str(outside_the_space)
    return IllegalMoveError(f"table {row}: {reason}")
