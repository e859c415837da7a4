"""`Rules`: which variant is played."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import lru_cache, wraps
from os import PathLike as OsPathLike
from typing import Any, Literal, TypedDict

from sevens_env._base.errors import SevensError, blaming, shown, unknown
from sevens_env._base.files import PathLike, check_format_version, is_meant_as_file, read_toml, tidy_keys
from sevens_env._base.values import one_of, true_or_false, whole_number
from sevens_env._core.cards import card_id, card_name

FORMAT_VERSION = 1
MIN_PLAYERS, MAX_PLAYERS, MAX_ROUNDS = 3, 8, 100
ACE_POINTS = (1, 11, 15)
# A choice's position is its code in tables and observations, so the order is fixed.
CHOICES = {
    "opening": ("7H", "7D", "any"),
    "ace": ("high", "low"),
    "build": ("both", "up"),
    "scoring": ("cards", "pips", "chips"),
    "reward": ("win", "rank", "score"),
}
OPEN_7H, OPEN_7D, OPEN_ANY = range(3)
ACE_HIGH, ACE_LOW = range(2)
BUILD_BOTH, BUILD_UP = range(2)
CARDS, PIPS, CHIPS = range(3)
WIN, RANK, SCORE = range(3)

PRESETS: dict[str, dict[str, Any]] = {
    "indian": {},
    "fan-tan": {"opening": "7D", "sevens_first": False, "scoring": "chips", "reward": "score"},
    "casual": {"opening": "any", "sevens_first": False},
    "points": {"scoring": "pips", "rounds": 5, "reward": "score"},
    "stops": {"build": "up"},
}


# Names that people try, for rules that have another name or that we do not play.
_ASKED_FOR = {
    "must_play": "must-play always holds",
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
    """A variant of Sevens. Every combination of fields is valid; docs/rules.md explains each in full.

    Args:
        players: Seats at the table, 3 to 8.
        opening: The card that opens a round: "7H", "7D" or "any".
        sevens_first: A seven must be played before any other card.
        ace: "high" or "low" in its row.
        build: Rows grow "both" ways from the seven, or only "up".
        scoring: A round is scored by "cards" left, their "pips", or "chips".
        ace_points: What an ace counts under pips: 1, 11 or 15.
        rounds: Rounds in a match, 1 to 100.
        reward: Agents are paid for a "win", their "rank" or their "score".

    Raises:
        SevensError: A field is unknown, or has a value that is not among these.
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

    def __post_init__(self) -> None:
        with suppress(SevensError):  # a card in any spelling, such as 7♦
            object.__setattr__(self, "opening", card_name(card_id(self.opening)))
        tidy = {
            "players": whole_number("players", self.players, MIN_PLAYERS, MAX_PLAYERS),
            "sevens_first": true_or_false("sevens_first", self.sevens_first),
            "ace_points": _ace_points(self.ace_points),
            "rounds": whole_number("rounds", self.rounds, 1, MAX_ROUNDS),
            **{name: one_of(name, getattr(self, name), choices) for name, choices in CHOICES.items()},
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    @classmethod
    def load(cls, source: PathLike) -> "Rules":
        """The rules that `source`, a preset's name or a TOML file's path, stands for; or a `SevensError`."""
        if not isinstance(source, str | OsPathLike):
            raise SevensError(f"rules must be a Rules, a preset's name or a path, not {shown(source)}")
        if isinstance(source, str) and (name := source.strip().lower().replace("_", "-")) in PRESETS:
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
    opening: Literal["7H", "7D", "any"]
    sevens_first: bool
    ace: Literal["high", "low"]
    build: Literal["both", "up"]
    scoring: Literal["cards", "pips", "chips"]
    ace_points: int
    rounds: int
    reward: Literal["win", "rank", "score"]


RULE_FIELDS = tuple(field.name for field in fields(Rules))
RulesLike = Rules | PathLike | None


def _ace_points(value: object) -> int:
    try:
        return ACE_POINTS[ACE_POINTS.index(whole_number("ace_points", value, 1, 15))]
    except ValueError:
        raise SevensError(f"ace_points must be one of 1, 11, 15, not {shown(value)}") from None


def resolve_rules(rules: RulesLike, overrides: Mapping[str, Any]) -> Rules:
    if not isinstance(rules, Rules):
        rules = Rules() if rules is None else Rules.load(rules)
    return Rules(**asdict(rules) | dict(overrides)) if overrides else rules


def rule_code(name: str, value: Any) -> int:
    """A field's value as a small integer."""
    return CHOICES[name].index(value) if name in CHOICES else int(value)


@lru_cache(256)
def rule_codes(rules: Rules) -> dict[str, int]:
    return {name: rule_code(name, value) for name, value in vars(rules).items()}


def rules_from_codes(codes: dict[str, int]) -> Rules:
    values: dict[str, Any] = {
        name: CHOICES[name][code] if name in CHOICES else code for name, code in codes.items()
    }
    values["sevens_first"] = bool(codes["sevens_first"])
    return Rules(**values)


def describe_rules(rules: Rules) -> str:
    """The nearest preset's name, with the fields that differ from it."""

    def differences(preset: str) -> list[str]:
        usual = vars(Rules(**PRESETS[preset]))
        changed = {name: value for name, value in vars(rules).items() if value != usual[name]}
        return [f"{name}={value}" for name, value in changed.items() if name != "players"]

    nearest = min(PRESETS, key=lambda preset: len(differences(preset)))
    return ", ".join([nearest, f"{rules.players} players", *differences(nearest)])
