"""The layers of the `reading` network, for torch, numpy and ONNX alike. compiled_reading.py repeats them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from sevens_env._agents.networks.network import Shape
from sevens_env._util.arrays import Array

BASE = "base."
BASE_SCALE = 0.2  # brings the base's last hidden layer near unit size
LOWEST_ODDS, ODDS_SCALE = -16.0, 0.125  # for the base's log-probability of a move
_FAR_BELOW = -1e9


class Backend(NamedTuple):
    """What the layers need beside sums and products. Vectors lie along the last axis."""

    dense: Callable[[str, Any], Any]
    relu: Callable[[Any], Any]
    exp: Callable[[Any], Any]
    at_least: Callable[[Any, float], Any]
    join: Callable[[Any, Any], Any]


class Groups(Protocol):
    """Entries that each belong to one group, as cells do to seats."""

    def total(self, values: Any) -> Any:
        """For each group, the sum over its entries."""

    def each(self, values: Any) -> Any:
        """For each entry, its group's value."""

    def log_softmax(self, values: Any) -> Any:
        """Within each group."""


class Links(NamedTuple):
    """A pair is a move and a rival's seat."""

    cells_by_seat: Groups
    cells_by_arm: Groups
    seats_by_table: Groups
    moves_by_table: Groups
    pairs_by_move: Groups
    pairs_by_seat: Groups
    opened: Callable[[Any], Any]  # for each pair, the sum of that seat's cells on the move's arms


class Inputs(NamedTuple):
    """Sums of embedding rows; and for each move, the base's last hidden layer and its logit."""

    cells: Any
    seats: Any
    table: Any
    moves: Any
    base_hidden: Any
    base_logits: Any


class Outputs(NamedTuple):
    logits: Any  # by move
    threats: Any  # by seat: a logit for winning
    table: Any
    cells: Any


def apply_layers(given: Inputs, links: Links, trust: Any, backend: Backend) -> Outputs:
    dense, relu = backend.dense, backend.relu
    by_seat, by_arm, by_table = links.cells_by_seat, links.cells_by_arm, links.seats_by_table
    cells = relu(given.cells)
    seats = relu(given.seats + dense("seat_cells", by_seat.total(cells)))
    around = by_arm.each(dense("cell_arm", by_arm.total(cells))) + by_seat.each(dense("cell_seat", seats))
    cells = relu(cells + dense("cell_cell", cells) + around)
    seats = relu(seats + dense("seat_again", by_seat.total(cells)))
    table = relu(given.table + dense("table_seats", by_table.total(seats)))
    rivals = relu(dense("rival_seat", seats) + by_table.each(dense("rival_table", table)))
    threats = dense("threat", rivals)

    by_move, of_rival, opened = links.pairs_by_move, links.pairs_by_seat.each, links.opened(cells)
    log_odds = links.moves_by_table.log_softmax(given.base_logits)
    low_odds = backend.at_least(log_odds, LOWEST_ODDS) * ODDS_SCALE
    moves = given.moves + dense("move_base", given.base_hidden * BASE_SCALE)
    moves = moves + dense("move_odds", backend.join(low_odds, backend.exp(log_odds)))
    moves = moves + links.moves_by_table.each(dense("move_table", table))
    moves = moves + dense("move_arm", by_move.total(opened))
    pairs = relu(by_move.each(moves) + dense("pair_cell", opened) + of_rival(dense("pair_rival", rivals)))
    pooled = by_move.total(pairs * of_rival(backend.exp(by_table.log_softmax(threats))))
    verdicts = relu(dense("verdict_pairs", pooled) + dense("verdict_move", relu(moves)))
    return Outputs(dense("logit", verdicts) + low_odds * trust, threats, table, cells)


class _Axis(NamedTuple):
    """Groups along one axis of a padded array. A group's value keeps that axis, so it broadcasts."""

    axis: int
    is_there: Any
    softened: Callable[[Any, int], Any]

    def total(self, values: Any) -> Any:
        return (values * self.is_there).sum(self.axis, keepdims=True)

    def each(self, values: Any) -> Any:
        return values

    def log_softmax(self, values: Any) -> Any:
        return self.softened(values + (1 - self.is_there) * _FAR_BELOW, self.axis)


def padded_links(
    opens: Any, log_softmax: Callable[[Any, int], Any], *, live: Any = 1, seated: Any = 1, legal: Any = 1
) -> Links:
    """For arrays that end in [rival, arm or move, width]. `opens` is [move, arm]; the rest mask padding."""
    masks = (-2, live), (-3, live), (-3, seated), (-2, legal), (-3, 1), (-2, 1)
    return Links._make(
        [*(_Axis(axis, mask, log_softmax) for axis, mask in masks), lambda cells: opens @ (cells * live)]
    )


def reading_shape(widths: tuple[int, ...], base_widths: tuple[int, ...], house_rules: bool) -> Shape:
    return Shape(
        kind="reading",
        widths=widths,
        activation="relu",
        observation="history",
        base_widths=base_widths,
        house_rules=house_rules,
    )


def dense_sizes(shape: Shape) -> dict[str, tuple[int, int]]:
    """Each dense layer, named for what it makes and what from, with its outputs and inputs."""
    cell, wide = shape.widths
    return {
        "seat_cells": (wide, cell),
        "cell_cell": (cell, cell),
        "cell_arm": (cell, cell),
        "cell_seat": (cell, wide),
        "seat_again": (wide, cell),
        "table_seats": (wide, wide),
        "rival_seat": (wide, wide),
        "rival_table": (wide, wide),
        "threat": (1, wide),
        "move_base": (wide, shape.base_widths[-1]),
        "move_odds": (wide, 2),
        "move_table": (wide, wide),
        "move_arm": (wide, cell),
        "pair_cell": (wide, cell),
        "pair_rival": (wide, wide),
        "verdict_pairs": (wide, wide),
        "verdict_move": (wide, wide),
        "logit": (1, wide),
    }


def dense_layer(tensors: dict[str, Array], name: str) -> tuple[Array, Array]:
    return tensors[f"dense.{name}.weight"], tensors[f"dense.{name}.bias"]
