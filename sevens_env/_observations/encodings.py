"""The kinds of observation, as values. Environments take one, and each agent declares one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._base.values import one_of
from sevens_env._core.rules import Rules
from sevens_env._observations.features import FEATURE_LAYOUT, write_features
from sevens_env._observations.layout import (
    COMPACT_LAYOUT,
    HISTORY_LAYOUT,
    HISTORY_SIZE,
    OBSERVATION_RULES,
    OBSERVATION_SIZE,
    OBSERVATION_VERSION,
    Layout,
)

ObservationName = Literal["compact", "history", "features"]


@dataclass(frozen=True, eq=False)
class Encoding:
    """A table writes `written` bytes. They are the observation, unless `derive` makes one from them."""

    name: str
    version: int
    layout: Layout
    dtype: type
    written: int
    derive: Callable[[Array, list[int]], None] | None = None  # a shared function that writes over zeros
    rule_fields: tuple[str, ...] = OBSERVATION_RULES

    def __reduce__(self) -> tuple[Any, ...]:
        return encoding_named, (self.name,)

    @cached_property
    def size(self) -> int:
        return len(self.layout.low)

    @cached_property
    def parts(self) -> Mapping[str, slice]:
        return MappingProxyType(self.layout.parts)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        return np.array(self.layout.low, self.dtype), np.array(self.layout.high, self.dtype)

    @property
    def needs_order(self) -> bool:
        return self.written > OBSERVATION_SIZE

    def can_be_made_from(self, other: "Encoding") -> bool:
        return other is self or (other.derive is None and other.written >= self.written)

    def from_bytes(self, rows: Bytes) -> Array:
        """In plain Python; the engine has the same for many rows."""
        if self.derive is None:
            return np.ascontiguousarray(rows[:, : self.size])
        derived: Array = np.zeros((len(rows), self.size), self.dtype)
        for out, seen in zip(derived, rows.tolist(), strict=True):
            self.derive(out, seen)
        return derived

    def check_expresses(self, rules: Rules) -> None:
        """A rule that came after this encoding would be invisible in it, so it must be at its default."""
        for name, value in vars(rules).items():
            if name not in self.rule_fields and value != getattr(Rules, name):
                raise SevensError(f"the observation {self.name!r} cannot express the rule {name}={value}")


COMPACT = Encoding("compact", OBSERVATION_VERSION, COMPACT_LAYOUT, np.int8, OBSERVATION_SIZE)
HISTORY = Encoding("history", 1, HISTORY_LAYOUT, np.int8, HISTORY_SIZE)
FEATURES = Encoding("features", 1, FEATURE_LAYOUT, np.float32, HISTORY_SIZE, write_features)
ENCODINGS = {encoding.name: encoding for encoding in (COMPACT, HISTORY, FEATURES)}
BY_SIZE = {encoding.size: encoding for encoding in ENCODINGS.values()}
SIZES_IN_WORDS = ", ".join(f"{encoding.size} ({encoding.name})" for encoding in ENCODINGS.values())


def encoding_named(name: object, rules: Rules | None = None) -> Encoding:
    encoding = ENCODINGS[one_of("observation", name, tuple(ENCODINGS))]
    if rules is not None:
        encoding.check_expresses(rules)
    return encoding


def observation_parts(observation: ObservationName = "compact") -> Mapping[str, slice]:
    """Where each named part lies in a kind of observation.

    Args:
        observation: "compact", "history" or "features".

    Returns:
        A read-only mapping from each part's name to its slice, in order. The last one stops at the width.
    """
    return encoding_named(observation).parts
