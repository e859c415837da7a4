"""Dealing and observing arrays of tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sevens_env._engine import kernels
from sevens_env._engine.records import TABLE, blank_tables
from sevens_env._game.cards import ACTIONS, DECK_SIZE, checked_deck
from sevens_env._game.chance import branch
from sevens_env._game.dealing import NO_DEAL
from sevens_env._game.match import NO_ORDER
from sevens_env._game.observations.checking import rule_places
from sevens_env._game.observations.encodings import Encoding, converted
from sevens_env._game.observations.features import write_features
from sevens_env._game.refusals import broken_rule, checked_action
from sevens_env._game.rules import MAX_PLAYERS, Rules
from sevens_env._game.table import Table
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import IllegalMoveError, SevensError, blaming
from sevens_env._util.values import whole_number

MAX_TABLES = 2_000_000
MAX_THREADS = 256
_DERIVING: dict[Any, Any] = {write_features: kernels.derive_features}


def deal_tables(rules: Rules, stream: int, numbers: Array) -> Array:
    """A fresh match for each number. A table depends on its stream and number alone."""
    tables = blank_tables(len(numbers), rules)
    kernels.seed_tables(tables, stream, numbers)
    kernels.start_matches(tables, np.arange(len(tables)))
    return tables


def fix_deals(tables: Array, decks: Any, dealers: Any) -> None:
    """Replace fresh deals with a user's, given as one for each table or one for all."""
    count, last_seat, cards = len(tables), int(tables["players"][0]) - 1, int(tables["deck"][0])
    fixed_dealers = np.empty(0 if dealers is None else count, np.int64)
    fixed_decks = np.empty((0 if decks is None else count, cards.bit_count()), np.int64)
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
                checked.append(checked_deck(deck, cards))
        fixed_decks[:] = checked
    kernels.fix_deals(tables, fixed_dealers, fixed_decks)


def checked_indices(name: str, given: Any, limit: int) -> Array:
    """A user's rows or seats as int64 [n]."""
    indices = as_array(given)
    if indices.ndim > 1 or indices.dtype.kind not in "iu" or not indices.size:
        raise SevensError(
            f"{name} must be one or more integers, not {indices.dtype} of shape {indices.shape}"
        )
    if not 0 <= indices.min() <= indices.max() < limit:
        raise SevensError(
            f"{name} must be from 0 to {limit - 1:,}, not "
            f"{indices.max() if indices.min() >= 0 else indices.min():,}"
        )
    return np.atleast_1d(indices).astype(np.int64)


def _one_or_each(name: str, given: Array, count: int) -> list[Any]:
    if len(given) not in (1, count):
        raise SevensError(f"{name} must have one entry for each of the {count} tables, not {len(given)}")
    return given.tolist()


def blank_views(count: int, encoding: Encoding) -> tuple[Bytes, Bytes]:
    return np.empty((count, encoding.source.size), np.int8), np.empty((count, ACTIONS), np.int8)


def observe(
    tables: Array, rows: Array, encoding: Encoding, seats: Array | None = None
) -> tuple[Array, Bytes]:
    """Observations for the movers, or for `seats`, and the movers' masks."""
    written, masks = blank_views(len(rows), encoding)
    observers = tables["seat"][rows] if seats is None else seats.astype(np.int8)
    kernels.observe(tables, rows, observers, written, masks, encoding.plan)
    return derived(written, encoding), masks


def derived(written: Bytes, encoding: Encoding) -> Array:
    """An encoding's observations, from the bytes that tables wrote for it."""
    if encoding.derive is None:
        return written
    observations: Array = np.zeros((len(written), encoding.size), encoding.dtype)
    _DERIVING[encoding.derive](written, observations, encoding.house)
    return observations


def plainly_sound(observations: Array, masks: Any, encoding: Encoding) -> bool:
    """A quick way to a yes for compact rows as `Tables` gives them. The full checks judge all else."""
    for given, width in ((observations, encoding.size), (masks, ACTIONS)):
        if not (type(given) is np.ndarray and given.dtype == np.int8 and given.flags.carray):
            return False
        if given.shape != (len(observations), width):
            return False
    lowest, highest = (bound.copy() for bound in encoding.bounds)
    if encoding.is_wide:  # every row must have the first one's rules
        places = list(rule_places(encoding).values())
        first = observations[0, places].clip(lowest[places], highest[places])
        lowest[places] = highest[places] = first
    return kernels.are_sound(observations, masks, lowest, highest, encoding.house)


def check_order_is_known(tables: Array, encodings: Iterable[Encoding]) -> None:
    if any(encoding.needs_order for encoding in encodings) and not tables["has_order"].all():
        raise SevensError(f"table {tables['has_order'].argmin()}: {NO_ORDER}")


def states(tables: Array, seats: Array, encoding: Encoding) -> Bytes:
    """Each table's full state, with seats counted from `seats`."""
    written = np.zeros((len(tables), encoding.size), np.int8)
    kernels.observe_states(tables, seats, written, encoding.house)
    return written


def tables_seen_in(observations: Bytes, given: Encoding) -> Array:
    """What each observer knows, as seat 0. The other hands have only their sizes until `redeal`."""
    tables, wide = np.zeros(len(observations), TABLE), given.in_width(True)
    kernels.read_tables(tables, converted(observations, given, wide), wide.plan)
    return tables


def redeal(tables: Array, streams: Array, numbers: Array, observers: Array | None = None) -> None:
    """New hidden cards and later rounds, in place, as far as the movers or `observers` know.

    A table's depend on its stream and number alone.
    """
    seats = tables["seat"].astype(np.int64) if observers is None else observers
    if not kernels.redeal_tables(tables, streams, numbers, seats):
        raise SevensError(NO_DEAL)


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


def branch_move_chances(tables: Array, indices: Any) -> None:
    """Copies of one table then have luck of their own."""
    tables["move_chance"] = branch(tables["move_chance"], indices)  # type: ignore[arg-type]


def draw_chances(tables: Array, rows: Array) -> Array:
    """A number in [0, 1) from each table's own stream."""
    return draw_seat_chances(tables, rows, 1)[:, 0]


def draw_seat_chances(tables: Array, rows: Array, players: int) -> Array:
    """[row, seat]: a draw for each seat."""
    chances = np.empty((len(rows), players))
    kernels.draw_chances(tables, rows, chances)
    return chances


def checked_actions(actions: Any, count: int, name: str = "actions") -> Array:
    given = as_array(actions)
    if given.shape != (count,) or given.dtype.kind not in "iu":
        raise IllegalMoveError(
            f"{name} must be {count} integers, one for each table, not {given.dtype} of shape {given.shape}"
        )
    return given.astype(np.int64, order="C")  # a copy, which nobody can change between the check and the turn


def refusal(table: Table, row: int, action: int) -> IllegalMoveError:
    """The error for an action that is illegal at one table of a batch."""
    try:
        reason = f"player_{table.seat} {broken_rule(table, checked_action(int(action)))}"
    except IllegalMoveError as outside_the_space:
        reason = str(outside_the_space)
    return IllegalMoveError(f"table {row}: {reason}")


def most_choices(tables: Array) -> int:
    """In one round at any of them: each card, and each pass that could be a choice."""
    return DECK_SIZE + MAX_PLAYERS * int(tables["passes"].max(initial=0))
