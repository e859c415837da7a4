"""Compiles the shared rule functions and our kernels, with a disk cache where one can be had."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from sevens_env._core import cards, observation, turns
from sevens_env._core.cards import DECK_SIZE
from sevens_env._core.shared import SHARED_FUNCTIONS, Function
from sevens_env._engine import intrinsics

assert turns.take_turn in SHARED_FUNCTIONS  # importing it has listed every rule that it calls

# Nothing compiled allocates, so numba's reference counting, which threads would fight over, is off.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINED = {**_OPTIONS, "forceinline": True}


def _source_digest() -> str:
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for layer in ("_core", "_engine", "_agents"):
        for source in sorted((package / layer).glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


_SOURCE_DIGEST = _source_digest()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point that runs without the GIL."""
    # numba names a cache entry after its function, and notices no change in the files that it calls.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled


def inlined(function: Function) -> Function:
    """Let kernels call a function."""
    register_jitable(**_INLINED)(function)
    return function


for _function in SHARED_FUNCTIONS:
    inlined(_function)


def _compiled_form_of(original: Callable[..., Any]) -> Callable[[Function], Function]:
    def register(twin: Function) -> Function:
        overload(original, jit_options=_INLINED, strict=False)(lambda *_: twin)
        return twin

    return register


@_compiled_form_of(cards.count_cards)
def _count_cards(cards: int) -> int:
    return intrinsics.count_ones(cards)


@_compiled_form_of(cards.lowest_card)
def _lowest_card(cards: int) -> int:
    return intrinsics.trailing_zeros(cards)


@_compiled_form_of(observation.write_cards)
def _write_cards(out: Any, start: int, cards: int) -> None:
    intrinsics.spread_deck(out, start, cards)


@_compiled_form_of(observation.read_cards)
def _read_cards(values: Any, start: int) -> int:
    return intrinsics.gather_deck(values, start)


@_compiled_form_of(observation.write_players)
def _write_players(out: Any, start: int, table: Any, observer: int) -> None:
    played_by, part = table.played_by, out[start:]
    own, players = np.int8(observer), table.players  # all in bytes, so that 32 cards go at once
    for card in range(DECK_SIZE):
        player = played_by[card]
        position = np.int8(player - own) if player > own else np.int8(player - own + players)
        part[card] = position if player else np.int8(0)
