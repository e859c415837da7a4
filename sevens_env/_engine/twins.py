"""Compiled forms of the few rule functions that lean on Python's own integers and strings."""

from typing import Any

from sevens_env._engine import intrinsics
from sevens_env._engine.compiling import compiled_form_of
from sevens_env._game import cards
from sevens_env._game.observations import layout


@compiled_form_of(cards.count_cards)
def _count_cards(cards: int) -> int:
    return intrinsics.count_ones(cards)


@compiled_form_of(cards.lowest_card)
def _lowest_card(cards: int) -> int:
    return intrinsics.trailing_zeros(cards)


@compiled_form_of(layout.read_cards)
def _read_cards(values: Any, start: int) -> int:
    return intrinsics.gather_deck(values, start)
