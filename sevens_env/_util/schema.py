"""The base of every stored document: forgiving about spelling, strict about unknown keys."""

import json
from collections import Counter
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from sevens_env._util.errors import SevensError, unknown
from sevens_env._util.files import check_format_version, tidy_keys
from sevens_env._util.values import one_of, whole_number


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        tidy = tidy_keys(fields)
        # First, since a newer format may well have keys that this one lacks.
        if "format_version" in tidy and "format_version" in cls.model_fields:
            check_format_version(tidy["format_version"], cls.model_fields["format_version"].default)
        for key in tidy:
            if key not in cls.model_fields:
                raise SevensError(unknown("key", key, cls.model_fields))
        return tidy

    @classmethod
    def parse(cls, fields: object) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as errors:
            first = errors.errors()[0]
            place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
            reason = first["msg"].removeprefix("Value error, ").removeprefix("it ")
            raise SevensError(f"{place}: {reason}" if place else reason) from None

    @classmethod
    def parse_json(cls, text: str) -> Self:
        try:
            fields = json.loads(text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            raise SevensError(f"is not valid JSON: {error}") from None
        return cls.parse(fields)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise SevensError(f"the key {key!r} is given twice")
    return dict(pairs)


def whole(low: int, high: int) -> BeforeValidator:
    return BeforeValidator(lambda value: whole_number("it", value, low, high))


def choice(*choices: str) -> BeforeValidator:
    return BeforeValidator(lambda value: one_of("it", value, choices))
