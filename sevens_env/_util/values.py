"""Single values, as programs pass them and as people type them."""

import math
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real

from sevens_env._util.errors import SevensError, shown


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int within bounds; 1e6, "1_000_000" and numpy's integers all count."""
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, Real | str) and not isinstance(value, bool):
        with suppress(ArithmeticError):
            number = int(value) if isinstance(value, Integral) else Decimal(str(value))
            if low <= number <= high and number == int(number):
                return int(number)
    raise SevensError(f"{name} must be a whole number from {low:,} to {high:,}, not {shown(value)}")


def real_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return number
    bounds = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
    raise SevensError(f"{name} must be a number {bounds}, not {shown(value)}")


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    """The choice that `value` spells, whatever its letter case and outer spaces."""
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice.lower():
            return choice
    raise SevensError(f"{name} must be one of {', '.join(choices)}, not {shown(value)}")


def true_or_false(name: str, value: object) -> bool:
    return one_of(name, str(value), ("true", "false")) == "true"
