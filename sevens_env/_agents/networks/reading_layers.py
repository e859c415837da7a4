"""The sizes and scales that every form of the `reading` network shares."""

from sevens_env._agents.networks.network import Shape
from sevens_env._util.arrays import Array

BASE = "base."
BASE_SCALE = 0.2  # brings the base's last hidden layer near unit size
LOWEST_ODDS, ODDS_SCALE = -16.0, 0.125  # for the base's log-probability of a move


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
