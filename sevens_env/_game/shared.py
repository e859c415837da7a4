"""Marks the functions that `Game` runs as Python and the batch engine compiles."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

SHARED_FUNCTIONS: list[Callable[..., Any]] = []


def shared(function: Function) -> Function:
    """A shared function allocates nothing, and keeps its integers within 63 bits."""
    SHARED_FUNCTIONS.append(function)
    return function
