"""A SplitMix generator on 62 bits, so that Python's integers and compiled ones agree."""

import os
from enum import IntEnum

from sevens_env._game.shared import shared
from sevens_env._util.values import whole_number

MAX_SEED = 2**64 - 1
_MASK = 2**62 - 1
_STRIDE = 0x278DDE6E5FD29F05  # odd, and near 2**62 over the golden ratio


class Purpose(IntEnum):
    """One seed gives unrelated deals for each purpose, so reports never use a deal seen in training."""

    PLAY = 0
    TRAINING = 1
    SELECTION = 2
    EVALUATION = 3
    BENCHMARK = 4
    RATING = 5
    REFERENCE = 6
    PUZZLES = 7


@shared
def advanced(state: int) -> int:
    return (state + _STRIDE) & _MASK


@shared
def scrambled(state: int) -> int:
    state = ((state ^ (state >> 30)) * 0x3F58476D1CE4E5B9) & _MASK
    state = ((state ^ (state >> 27)) * 0x14D049BB133111EB) & _MASK
    return state ^ (state >> 31)


@shared
def below(state: int, bound: int) -> int:
    """The draw that `state` stands for, from 0 to `bound - 1`."""
    return ((scrambled(state) >> 14) * bound) >> 48


@shared
def fraction(state: int) -> float:
    """The draw that `state` stands for, in [0, 1)."""
    return (scrambled(state) >> 9) / 9007199254740992.0


@shared
def branch(state: int, index: int) -> int:
    """The start of the `index`th of many unrelated streams."""
    return scrambled(advanced(scrambled(advanced(state)) ^ index))


def checked_seed(seed: object) -> int:
    """The user's seed, or a fresh one for None."""
    return int.from_bytes(os.urandom(8)) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def stream(seed: int | None, purpose: Purpose = Purpose.PLAY) -> int:
    number = checked_seed(seed)
    return branch(branch(int(purpose), number >> 32), number & 0xFFFFFFFF)
