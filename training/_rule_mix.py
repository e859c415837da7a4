"""An entry of a config's `tables`: the rules that a share of the training tables is drawn from."""

from dataclasses import replace
from functools import cache, reduce
from itertools import product
from operator import or_
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, create_model

from sevens_env._game.observations.encodings import Requirements, requirements_of
from sevens_env._game.rules import RULE_FIELDS, Rules, checked_field, rule_code
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError
from sevens_env._util.schema import Document

_BEARING_ON_EACH_OTHER = ("players", "opening", "build", "scoring", "knockout", "suits", "ranks")

Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_LISTS: Any = dict.fromkeys(RULE_FIELDS, (Annotated[list[Any], Listed, Field(max_length=100)], []))


class _Survey(NamedTuple):
    requirements: Requirements
    is_unplayable: Array  # by the codes of the fields that bear on each other


class RuleMix(create_model("RuleLists", __base__=Document, **_LISTS)):  # type: ignore[misc]
    """Each table draws every rule field from that field's list, and again if that cannot be played."""

    weight: Annotated[float, Field(gt=0, le=1e9)] = 1.0
    rules: str = "indian"

    def spelt_out(self, overrides: dict[str, Any]) -> "RuleMix":
        """With every field, so that a run needs no other file."""
        usual, given = Rules.load(self.rules), RuleMix.parse(dict(self) | overrides)
        lists = {name: getattr(given, name) or [getattr(usual, name)] for name in RULE_FIELDS}
        checked = {name: [checked_field(name, value) for value in each] for name, each in lists.items()}
        (mix := RuleMix(weight=self.weight, **checked)).requirements  # noqa: B018 (it refuses bad rules)
        return mix

    def choices(self, name: str) -> list[Any]:
        return getattr(self, name) or [getattr(Rules, name)]

    @property
    def requirements(self) -> Requirements:
        """Of every rule set that can be drawn."""
        return self._survey().requirements

    def draw(self, tables: Array, rows: Array, random: np.random.Generator) -> None:
        """Write the rule fields of those rows."""
        codes = {name: [rule_code(name, value) for value in self.choices(name)] for name in RULE_FIELDS}
        is_unplayable = self._survey().is_unplayable
        while len(rows):
            for name, each in codes.items():
                tables[name][rows] = random.choice(each, len(rows)) if len(each) > 1 else each[0]
            rows = rows[is_unplayable[tuple(tables[name][rows] for name in _BEARING_ON_EACH_OTHER)]]

    def _survey(self) -> _Survey:
        return _surveyed(**{name: tuple(dict.fromkeys(self.choices(name))) for name in RULE_FIELDS})


@cache
def _surveyed(**choices: tuple[Any, ...]) -> _Survey:
    """The first values must be playable together, and every other in some combination."""
    first = Rules(**{name: values[0] for name, values in choices.items()})
    codes = ([rule_code(name, value) for value in choices[name]] for name in _BEARING_ON_EACH_OTHER)
    is_unplayable = np.zeros([max(each) + 1 for each in codes], np.bool_)
    if all(len(values) == 1 for values in choices.values()):
        return _Survey(requirements_of(first), is_unplayable)
    playable, faults = list[Rules](), dict[tuple[str, Any], str]()
    for values in product(*(choices[name] for name in _BEARING_ON_EACH_OTHER)):
        fields = dict(zip(_BEARING_ON_EACH_OTHER, values, strict=True))
        try:
            playable.append(Rules(**fields))
        except SevensError as error:
            is_unplayable[tuple(map(rule_code, fields, values))] = True
            faults = dict.fromkeys(fields.items(), str(error)) | faults
    for (name, value), fault in faults.items():
        if all(getattr(rules, name) != value for rules in playable):
            raise SevensError(f"{name}={value} can be played with none of the other values: {fault}")
    playable += [replace(first, **{name: value}) for name in ("courts", "passes") for value in choices[name]]
    return _Survey(reduce(or_, map(requirements_of, playable))._replace(rules=None), is_unplayable)
