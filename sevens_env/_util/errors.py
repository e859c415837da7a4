"""The errors that a user's mistake can raise."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class SevensError(ValueError):
    """Bad input. The message names the cause and what would work."""


class IllegalMoveError(SevensError):
    """A move that the rules forbid. The game is as it was."""


class AgentError(SevensError):
    """An agent raised an exception or gave a bad answer. `row` is the row at fault in a batch, or 0."""

    row = 0


class BatchError(AgentError):
    """The fault lies with a batch as a whole, or with no row that can be told."""


class UnplayableError(SevensError):
    """A network cannot be shown positions under these rules."""


class UnknownKeywordError(SevensError, TypeError):
    """Toolkits try keywords of their own, and look for Python's usual error."""


class MissingExtraError(SevensError, ImportError):
    """A feature needs libraries that are not installed."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices."""
    from difflib import get_close_matches

    valid = list(choices)
    nearest = get_close_matches(str(name)[:80].lower(), valid, n=1, cutoff=0.6)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {kind} {shown(name)}{hint}; choose from {', '.join(valid)}"


def shown(value: object) -> str:
    """A user's value, cut short enough for a message."""
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number of over 30 digits"
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file, or of a place in it, before any of our errors."""
    try:
        yield
    except SevensError as error:
        error.args = (f"{source}: {error}",)
        raise


@contextmanager
def rows_of(rows: Any) -> Iterator[None]:
    """An agent was asked about these rows of a larger batch: let its error name the row there."""
    try:
        yield
    except AgentError as error:
        error.row = int(rows[error.row])
        raise


@contextmanager
def needing_train_extra(feature: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}, which comes with the train extra, sevens-env[train]: "
            'run pip install ".[train]" in a clone of sevens-env'
        ) from error
