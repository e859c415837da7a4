"""Writing a table's observation, inside kernels. `Views` keeps the same bytes for plain Python."""

from typing import Any

import numpy as np

from sevens_env._engine import intrinsics
from sevens_env._engine.compiling import inlined
from sevens_env._game.arms import ROW_ENDS
from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.legality import legal_actions, row_end
from sevens_env._game.observations import layout
from sevens_env._game.observations.layout import (
    seen_from,
    write_holders,
    write_house,
    write_round,
    write_wide,
)
from sevens_env._game.scoring import pot

_ENDS = np.zeros((2, 2, ROW_ENDS), np.int64)  # [ace, build, end]: the cards that are laid there
for _ace, _build, _card in np.ndindex(2, 2, DECK_SIZE):
    _ENDS[_ace, _build, row_end(_card, _ace, _build)] |= 1 << _card


@inlined
def read_mask(mask: Any) -> int:
    return intrinsics.gather_deck(mask, 0) | mask[DECK_SIZE] << DECK_SIZE


@inlined
def write_mask(out: Any, actions: int) -> None:
    intrinsics.spread_deck(out, 0, actions)
    out[DECK_SIZE] = actions >> DECK_SIZE


@inlined
def _write_play(out: Any, table: Any, observer: int) -> None:
    """The parts that change from turn to turn."""
    intrinsics.spread_deck(out, layout.HAND, table.hands[observer])
    intrinsics.spread_deck(out, layout.LAYOUT, table.layout)
    players, ends = table.players, _ENDS[table.ace & 1, table.build & 1]
    intrinsics.write_seats_from(out[layout.PLAYED_BY :], table.played_by, observer, players)
    for seat in range(players):
        position = seen_from(observer, seat, players) & 7  # a known range spares numba's index checks
        out[layout.HAND_SIZES + position] = intrinsics.count_ones(table.hands[seat])
        out[layout.PASSES + position] = table.pass_counts[seat]
        intrinsics.write_overlaps(
            out, layout.LACKS + ROW_ENDS * position, table.lacks[seat] & table.fitting, ends
        )
    out[layout.TO_MOVE] = seen_from(observer, table.seat, players)
    write_wide(out, layout.POT, pot(table))


@inlined
def show(table: Any, seat: int, observation: Any, mask: Any, plan: tuple[int, bool]) -> None:
    house, has_order = plan
    for index in range(layout.LACKS, layout.OBSERVATION_SIZE):  # the cards before are written whole
        observation[index] = 0
    write_round(observation, table, seat)
    _write_play(observation, table, seat)
    if has_order:
        intrinsics.copy_deck(observation, layout.ORDER, table.order)
    if house:
        write_house(observation, house, table, seat)
        if has_order:
            intrinsics.copy_deck(observation, layout.LAPS, table.laps)
    write_mask(mask, 0 if table.over else legal_actions(table))


@inlined
def write_state(out: Any, table: Any, observer: int, house: int) -> None:
    """Over zeros."""
    write_round(out, table, observer)
    _write_play(out, table, observer)
    write_holders(out, table, observer)
    if house:
        write_house(out, house, table, observer)
