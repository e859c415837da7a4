"""Arguments that the environments share."""

from collections.abc import Mapping
from typing import Any, Literal

from sevens_env._game.rules import RULE_FIELDS, Rules, RulesLike, resolve_rules, unknown_field
from sevens_env._util.errors import UnknownKeywordError
from sevens_env._util.values import whole_number

MAX_STEPS = 10**15
OnIllegal = Literal["raise", "penalize"]
RenderMode = Literal["ansi", "human", "rgb_array"]


def environment_rules(rules: RulesLike, keywords: Mapping[str, Any]) -> Rules:
    for name in keywords:
        if name not in RULE_FIELDS:
            cause = unknown_field(name)
            raise UnknownKeywordError(f"got an unexpected keyword argument {name!r}: {cause}")
    return resolve_rules(rules, keywords)


def step_limit(name: str, given: object) -> int:
    return MAX_STEPS if given is None else whole_number(name, given, 1, MAX_STEPS)
