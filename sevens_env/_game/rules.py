"""`Rules`: which variant is played."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import lru_cache, wraps
from os import PathLike as OsPathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np

from sevens_env._game.cards import (
    ACE,
    RANKS,
    SEVEN,
    SEVENS,
    SUITS,
    CardSet,
    card_id,
    card_name,
    count_cards,
    deck_of,
    lowest_card,
    plainly_spelt,
)
from sevens_env._util.errors import SevensError, blaming, shown, unknown
from sevens_env._util.files import (
    PathLike,
    check_format_version,
    is_meant_as_file,
    note_built_in,
    read_toml,
    tidy_keys,
)
from sevens_env._util.values import one_of, true_or_false, whole_number

FORMAT_VERSION = 2
MIN_PLAYERS, MAX_PLAYERS, MAX_ROUNDS, MAX_PASSES = 2, 8, 100, 7
NARROW_MIN_PLAYERS = 3
ACE_POINTS = (1, 11, 15)
# A choice's position is its code in tables and observations, so the order is fixed.
CHOICES = {
    "opening": ("7H", "7D", "any", "7C", "7S", "laid"),
    "ace": ("high", "low"),
    "build": ("both", "up"),
    "scoring": ("cards", "pips", "chips", "order"),
    "reward": ("win", "rank", "score"),
    "courts": ("ten", "rank"),
}
_CODED = CHOICES | {
    "suits": tuple(
        "".join(suit for bit, suit in enumerate(SUITS) if not out >> bit & 1) for out in range(15)
    ),
    "ranks": ("all", *(f"{low}-{high}" for low in RANKS[: SEVEN + 1] for high in RANKS[SEVEN:ACE])),
}
_BOUNDS = {"players": (MIN_PLAYERS, MAX_PLAYERS), "rounds": (1, MAX_ROUNDS), "passes": (0, MAX_PASSES)}
_FLAGS = ("sevens_first", "knockout")
# The highest code of each field that narrow observations can hold.
_NARROW = {"opening": 2, "scoring": 2, "courts": 0, "passes": 0, "knockout": 0, "suits": 0, "ranks": 0}
OPEN_7H, OPEN_7D, OPEN_ANY, OPEN_7C, OPEN_7S, OPEN_LAID = range(6)
OPENING_CARDS = tuple(
    SEVENS if name == "any" else 1 << card_id(name.replace("laid", "7D")) for name in CHOICES["opening"]
)
ACE_HIGH, ACE_LOW = range(2)
BUILD_BOTH, BUILD_UP = range(2)
CARDS, PIPS, CHIPS, BY_ORDER = range(4)
WIN, RANK, SCORE = range(3)

_FREE_CHOICE: dict[str, Any] = {"sevens_first": False, "ace": "low"}
PRESETS: dict[str, dict[str, Any]] = {
    "indian": {},
    "fan-tan": {"opening": "7D", "sevens_first": False, "scoring": "chips", "reward": "score"},
    "casual": {"opening": "any", "sevens_first": False},
    "points": {"scoring": "pips", "rounds": 5, "reward": "score"},
    "stops": {"build": "up"},
    "classic": _FREE_CHOICE | {"opening": "7D"},
    "badam-satti": _FREE_CHOICE | {"scoring": "pips", "courts": "rank", "rounds": 7, "reward": "score"},
    "shichinarabe": _FREE_CHOICE
    | {"opening": "laid", "passes": 3, "knockout": True, "scoring": "order", "reward": "rank"},
    "tiny": {"players": 3, "suits": "HS", "ranks": "5-9"},
    "small": {"players": 3, "suits": "HS", "ranks": "4-9"},
}


# Names that people try, for rules that have another name or that we do not play.
_ASKED_FOR = {
    "must_play": "must-play holds, except that passes=N allows a seat N passes by choice",
    "target": "a match has no target score, and lasts a fixed number of rounds",
    "target_score": "a match has no target score, and lasts a fixed number of rounds",
    "jokers": "the deck has no jokers",
    "partnerships": "there are no partnerships",
    "teams": "there are no partnerships",
}


def unknown_field(name: str) -> str:
    if name in _ASKED_FOR:
        return f"unknown rule field {name!r}: {_ASKED_FOR[name]}; choose from {', '.join(RULE_FIELDS)}"
    return unknown("rule field", name, RULE_FIELDS)


def _naming_unknown_fields(cls: "type[Rules]") -> "type[Rules]":
    """A dataclass would answer a misspelt field with a bare TypeError."""
    assign = cls.__init__

    @wraps(assign)
    def checked(self: "Rules", /, *values: Any, **named: Any) -> None:
        for name in named:
            if name not in RULE_FIELDS:
                raise SevensError(unknown_field(name))
        assign(self, *values, **named)

    cls.__init__ = checked  # type: ignore[assignment]
    return cls


@_naming_unknown_fields
@dataclass(frozen=True)
class Rules:
    """A variant of Sevens. docs/rules.md explains each field in full.

    Args:
        players: Seats at the table, 2 to 8.
        opening: The card that opens a round: "7H", "7D", "7C", "7S" or "any"; or all sevens are "laid".
        sevens_first: A seven must be played before any other card.
        ace: "high" or "low" in its row.
        build: Rows grow "both" ways from the seven, or only "up".
        scoring: A round is scored by "cards" left, their "pips", "chips", or the "order" of going out.
        ace_points: What an ace counts under pips: 1, 11 or 15.
        rounds: Rounds in a match, 1 to 100.
        reward: Agents are rewarded for a "win", their "rank" or their "score".
        courts: Under pips, J, Q and K count "ten" each, or their "rank": 11, 12 and 13.
        passes: A seat may pass by choice until it has passed this many times in the round, 0 to 7.
        knockout: A seat that must pass with all its passes used is out. Needs scoring="order".
        suits: The suits in the deck: any of the letters "CDHS".
        ranks: The ranks in the deck: "all", or a range such as "5-9".

    Raises:
        SevensError: A field is unknown or has a value that is not among these, or the rules cannot be played.
    """

    players: int = 4
    opening: str = "7H"
    sevens_first: bool = True
    ace: str = "high"
    build: str = "both"
    scoring: str = "cards"
    ace_points: int = 1
    rounds: int = 1
    reward: str = "win"
    courts: str = "ten"
    passes: int = 0
    knockout: bool = False
    suits: str = SUITS
    ranks: str = "all"

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, checked_field(name, value))
        if fault := _why_unplayable(self):
            raise SevensError(fault)

    @classmethod
    def load(cls, source: PathLike) -> "Rules":
        """The rules that `source`, a preset's name or a TOML file's path, stands for; or a `SevensError`."""
        if not isinstance(source, str | OsPathLike):
            raise SevensError(f"rules must be a Rules, a preset's name or a path, not {shown(source)}")
        if isinstance(source, str) and (name := source.strip().lower().replace("_", "-")) in PRESETS:
            if os.path.isfile(source):
                note_built_in(name, Path(source).absolute())
            return cls(**PRESETS[name])
        if not is_meant_as_file(source):
            raise SevensError(f"{unknown('preset', str(source), PRESETS)}, or give a TOML file's path")
        with blaming(source):
            stored = tidy_keys(read_toml(source))
            check_format_version(stored.pop("format_version", FORMAT_VERSION), FORMAT_VERSION)
            return cls(**stored)


class RuleFields(TypedDict, total=False):
    """The keywords that override fields of `rules`. Any letter case works too, but is not typed."""

    players: int
    opening: Literal["7H", "7D", "any", "7C", "7S", "laid"]
    sevens_first: bool
    ace: Literal["high", "low"]
    build: Literal["both", "up"]
    scoring: Literal["cards", "pips", "chips", "order"]
    ace_points: int
    rounds: int
    reward: Literal["win", "rank", "score"]
    courts: Literal["ten", "rank"]
    passes: int
    knockout: bool
    suits: str
    ranks: str


RULE_FIELDS = tuple(field.name for field in fields(Rules))
RulesLike = Rules | PathLike | None


def _ace_points(value: object) -> int:
    try:
        return ACE_POINTS[ACE_POINTS.index(whole_number("ace_points", value, 1, 15))]
    except ValueError:
        raise SevensError(f"ace_points must be one of 1, 11, 15, not {shown(value)}") from None


def _suits(value: object) -> str:
    letters = re.sub("[ ,]", "", plainly_spelt(value)) if isinstance(value, str) else ""
    if not letters or len(set(letters) & set(SUITS)) != len(letters):
        raise SevensError(
            f'suits must be some of the letters {SUITS}, each once, as in "HS", not {shown(value)}'
        )
    return "".join(sorted(letters))


def _ranks(value: object) -> str:
    text = (
        re.sub(r" *(?:-|\u2013|\.\.|TO) *", "-", plainly_spelt(str(value)))
        .replace("T", "10")
        .replace("ALL", "all")
    )
    if text not in _CODED["ranks"]:
        raise SevensError(
            'ranks must be "all", or a range within 2 to K that holds the seven, as in "5-9", not '
            f"{shown(value)}"
        )
    return text


def checked_field(name: str, value: Any) -> Any:
    """One field's value in its usual spelling."""
    if name in _BOUNDS:
        return whole_number(name, value, *_BOUNDS[name])
    if name in _FLAGS:
        return true_or_false(name, value)
    if name == "opening":
        with suppress(SevensError):  # a card in any spelling, such as 7♦
            value = card_name(card_id(value))
    if name in CHOICES:
        return one_of(name, value, CHOICES[name])
    return {"ace_points": _ace_points, "suits": _suits, "ranks": _ranks}[name](value)


def _why_unplayable(rules: Rules) -> str | None:
    deck, opener = deck_in(rules), OPENING_CARDS[rule_code("opening", rules.opening)]
    size, smallest_hand = count_cards(deck), count_cards(deck) // rules.players
    if rules.knockout and rules.scoring != "order":
        return (
            f'knockout needs scoring="order", not "{rules.scoring}", so that the round goes on without a seat'
        )
    if rules.ranks != "all" and rules.build != "both":
        return f'ranks="{rules.ranks}" needs build="both": the cards below the seven could never be laid'
    if not deck & opener:
        return (
            f'opening="{rules.opening}" needs {card_name(lowest_card(opener))}, which '
            f'suits="{rules.suits}" leaves out'
        )
    if smallest_hand < 2:
        return f"a deck of {size} cards gives some of the {rules.players} seats fewer than two"
    if rules.opening == "laid" and smallest_hand <= len(rules.suits):
        return (
            f'under opening="laid", a hand of {smallest_hand} cards could be all sevens; use a larger '
            "deck or fewer players"
        )
    return None


def deck_in(rules: Rules) -> CardSet:
    return deck_of(rule_code("suits", rules.suits), rule_code("ranks", rules.ranks))


def is_wide_value(name: str, value: Any) -> bool:
    """Whether it calls for wide observations."""
    if name == "players":
        return bool(value < NARROW_MIN_PLAYERS)
    return name in _NARROW and rule_code(name, value) > _NARROW[name]


def wide_fields(rules: Rules) -> list[str]:
    return [name for name, value in vars(rules).items() if is_wide_value(name, value)]


def resolve_rules(rules: RulesLike, overrides: Mapping[str, Any]) -> Rules:
    if not isinstance(rules, Rules):
        rules = Rules() if rules is None else Rules.load(rules)
    return Rules(**asdict(rules) | dict(overrides)) if overrides else rules


_DEFAULTS = {name: getattr(Rules, name) for name in RULE_FIELDS}
DECKS = np.array(
    [
        [deck_of(suits, ranks) for ranks in range(len(_CODED["ranks"]))]
        for suits in range(len(_CODED["suits"]))
    ]
)


def rule_code(name: str, value: Any) -> int:
    """A field's value as a small integer."""
    return _CODED[name].index(value) if name in _CODED else int(value)


@lru_cache(256)
def rule_codes(rules: Rules) -> dict[str, int]:
    return {name: rule_code(name, value) for name, value in vars(rules).items()}


def rules_from_codes(codes: dict[str, int]) -> Rules:
    values: dict[str, Any] = {
        name: _CODED[name][code] if name in _CODED else code for name, code in codes.items()
    }
    values |= {name: bool(codes.get(name)) for name in _FLAGS}
    return Rules(**values)


def _differences(rules: Rules, preset: str) -> list[str]:
    usual = _DEFAULTS | PRESETS[preset]
    return [
        f"{name}={value}" for name, value in vars(rules).items() if name != "players" and value != usual[name]
    ]


def preset_of(rules: Rules) -> str | None:
    """The one that has these rules, for some number of players."""
    return next((preset for preset in PRESETS if not _differences(rules, preset)), None)


def describe_rules(rules: Rules) -> str:
    """The nearest preset's name, with the fields that differ from it."""
    nearest = min(PRESETS, key=lambda preset: len(_differences(rules, preset)))
    return ", ".join([nearest, f"{rules.players} players", *_differences(rules, nearest)])
