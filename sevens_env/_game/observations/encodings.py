"""The kinds of observation, as values. Environments take one, and each agent declares one.

Each kind has a narrow version, and a wide one that goes on from it, for rules that the narrow cannot express.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from sevens_env._game.cards import ALL_CARDS, DECK_SIZE, CardSet, lowest_card
from sevens_env._game.observations import layout
from sevens_env._game.observations.features import FEATURE_LAYOUT, WIDE_FEATURE_LAYOUT, write_features
from sevens_env._game.observations.layout import Layout
from sevens_env._game.rules import (
    MAX_PLAYERS,
    OPEN_7H,
    OPEN_ANY,
    OPEN_LAID,
    OPENING_CARDS,
    RuleFields,
    Rules,
    RulesLike,
    deck_in,
    resolve_rules,
    wide_fields,
)
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.values import one_of

ObservationName = Literal["compact", "history", "features"]
NARROW, WIDE = 1, 2  # versions


@dataclass(frozen=True, eq=False)
class Encoding:
    """A table writes the bytes of `source`. They are the observation, unless `derive` makes one from them."""

    name: str
    version: int
    layout: Layout
    dtype: type = np.int8
    derive: Callable[[Array, list[int], int], None] | None = None  # a shared function that writes over zeros

    def __reduce__(self) -> tuple[Any, ...]:
        return _encoding, (self.name, self.version)

    @cached_property
    def size(self) -> int:
        return len(self.layout.low)

    @cached_property
    def parts(self) -> Mapping[str, slice]:
        return MappingProxyType(self.layout.parts)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        return np.array(self.layout.low, self.dtype), np.array(self.layout.high, self.dtype)

    @cached_property
    def source(self) -> "Encoding":
        return self if self.derive is None else _encoding("history", self.version)

    @cached_property
    def house(self) -> int:
        """Where the wide parts start in its source, or 0."""
        return self.source.parts["finish"].start if self.is_wide else 0

    @cached_property
    def needs_order(self) -> bool:
        return "order" in self.source.parts

    @property
    def is_wide(self) -> bool:
        return self.version == WIDE

    @cached_property
    def plan(self) -> tuple[int, bool]:
        """As kernels take it."""
        return self.house, self.needs_order

    def in_width(self, is_wide: bool) -> "Encoding":
        return _encoding(self.name, WIDE if is_wide else NARROW)

    def can_be_made_from(self, other: "Encoding") -> bool:
        if other.derive is not None:
            return other.name == self.name and other.version >= self.version
        return other.needs_order or not self.needs_order

    def from_source(self, rows: Bytes) -> Array:
        """In plain Python; the engine has the same for many rows."""
        if self.derive is None:
            return rows
        derived: Array = np.zeros((len(rows), self.size), self.dtype)
        for out, seen in zip(derived, rows.tolist(), strict=True):
            self.derive(out, seen, self.house)
        return derived


COMPACT = Encoding("compact", NARROW, layout.COMPACT_LAYOUT)
HISTORY = Encoding("history", NARROW, layout.HISTORY_LAYOUT)
WIDE_COMPACT = Encoding("compact", WIDE, layout.WIDE_COMPACT_LAYOUT)
WIDE_HISTORY = Encoding("history", WIDE, layout.WIDE_HISTORY_LAYOUT)
FEATURES = Encoding("features", NARROW, FEATURE_LAYOUT, np.float32, write_features)
WIDE_FEATURES = Encoding("features", WIDE, WIDE_FEATURE_LAYOUT, np.float32, write_features)
STATE = Encoding("state", NARROW, layout.STATE_LAYOUT)
WIDE_STATE = Encoding("state", WIDE, layout.WIDE_STATE_LAYOUT)
ENCODINGS = {encoding.name: encoding for encoding in (COMPACT, HISTORY, FEATURES)}
# Only for rows and models from outside, which cannot say what they are.
BY_SIZE = {
    encoding.size: encoding for encoding in (*ENCODINGS.values(), WIDE_COMPACT, WIDE_HISTORY, WIDE_FEATURES)
}
_BY_NAME = {
    (encoding.name, encoding.version): encoding for encoding in (*BY_SIZE.values(), STATE, WIDE_STATE)
}
SIZES_IN_WORDS = ", ".join(
    f"{each.size} or {_BY_NAME[name, WIDE].size} ({name})" for name, each in ENCODINGS.items()
)


def _encoding(name: str, version: int) -> Encoding:
    return _BY_NAME[name, version]


def encoding_named(name: object, rules: Rules | None = None) -> Encoding:
    encoding = ENCODINGS[one_of("observation", name, tuple(ENCODINGS))]
    return encoding.in_width(requirements_of(rules).is_wide) if rules else encoding


def state_encoding(rules: Rules) -> Encoding:
    return STATE.in_width(requirements_of(rules).is_wide)


def observation_parts(
    observation: ObservationName = "compact", rules: RulesLike = None, **rule_fields: Unpack[RuleFields]
) -> Mapping[str, slice]:
    """Where each named part lies in an observation.

    Args:
        observation: "compact", "history" or "features".
        rules: A `Rules`, a preset's name or a TOML file's path. Some house rules add parts at the end.
        **rule_fields: Override fields of `rules`.

    Returns:
        A read-only mapping from each part's name to its slice, in order. The last one stops at the width.
    """
    return encoding_named(observation, resolve_rules(rules, rule_fields)).parts


def converted(rows: Array, given: Encoding, needed: Encoding) -> Array:
    """Rows as `needed`, or as its source if it must then be derived; `needed` can be made from `given`."""
    needed = needed if given.derive else needed.source
    if given is needed:
        return rows
    if not needed.is_wide:
        narrow = rows[:, : needed.size].copy()
        if given.house and not given.derive:
            narrow[narrow[:, layout.OPENING] > OPEN_ANY, layout.OPENING] = OPEN_7H  # as `write_round` does
        return narrow
    wide = np.zeros((len(rows), needed.size), np.int8)
    wide[:, : needed.house] = rows[:, : needed.house]
    if given.is_wide:
        wide[:, needed.house :] = rows[:, given.house : given.house + layout.HOUSE_SIZE]
    elif needed.needs_order:
        wide[:, layout.LAPS :] = _laps_in(rows)
    return wide


def first_movers(rows: Bytes) -> Array:
    """From `history` rows, wherever a move has been made."""
    movers, opening = rows[:, HISTORY.parts["played_by"]] - 1, rows[:, layout.OPENING]
    openers = np.where(
        opening == OPEN_LAID,
        lowest_card(OPENING_CARDS[OPEN_LAID]),
        (rows[:, HISTORY.parts["order"]] == 1).argmax(axis=1),
    )
    return np.where(
        opening == OPEN_ANY, rows[:, layout.DEALER] + 1, movers[np.arange(len(rows)), openers]
    ).astype(np.int64)


def _laps_in(rows: Bytes) -> Array:
    """With no passes by choice, a card starts a new lap unless its player sits after the last card's."""
    order = rows[:, HISTORY.parts["order"]].astype(np.int64)
    seats = rows[:, HISTORY.parts["played_by"]] - 1
    offsets = (seats - first_movers(rows)[:, np.newaxis]) % rows[:, [layout.PLAYERS]]
    by_place = np.zeros((len(rows), DECK_SIZE + 1), np.int64)
    np.put_along_axis(by_place, order, offsets, axis=1)
    by_place[:, 0] = MAX_PLAYERS
    return np.take_along_axis((np.diff(by_place, prepend=-1) <= 0).cumsum(axis=1), order, axis=1)


class Requirements(NamedTuple):
    """What some rules ask of a player. The `beyond` fields name what a narrow kind cannot show truly."""

    is_wide: bool = False
    beyond_compact: str = ""
    beyond_history: str = ""
    rules: Rules | None = None  # if there is only one set, and it is known
    deck: CardSet = ALL_CARDS  # of all the sets together
    players: int = 0  # the most, if that is known

    def unshown_in(self, encoding: Encoding) -> str:
        return (
            "" if encoding.is_wide else self.beyond_history if encoding.needs_order else self.beyond_compact
        )

    def __or__(self, other: Any) -> "Requirements":
        joined = Requirements._make(own or theirs for own, theirs in zip(self, other, strict=True))
        return joined._replace(
            rules=self.rules if self.rules == other.rules else None,
            deck=self.deck | other.deck,
            players=max(self.players, other.players),
        )


@lru_cache(256)
def requirements_of(rules: Rules) -> Requirements:
    """Another opening card, or other values for the courts, change nothing that a narrow row says."""
    fields = wide_fields(rules)
    unshown = [f"{name}={getattr(rules, name)}" for name in fields if name not in ("opening", "courts")]
    laid = ["opening=laid"] * (rules.opening == "laid")  # its sevens have no place in the order of play
    return Requirements(
        bool(fields), ", ".join(unshown), ", ".join(laid + unshown), rules, deck_in(rules), rules.players
    )
