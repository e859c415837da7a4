"""The rules that agents learned, and so the rules that they play when none are given."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from sevens_env._agents.player import Player
from sevens_env._game.rules import RULE_FIELDS, Rules, RulesLike, describe_rules, resolve_rules
from sevens_env._util.errors import SevensError


def only_rules_in(tables: Any) -> Rules | None:
    """From a stored list of tables, each with its choices for each field; None unless they leave just one."""
    with suppress(SevensError, TypeError, ValueError):
        found = set()
        for table in tables:
            fields = {}
            for name in set(table) & set(RULE_FIELDS):
                (fields[name],) = set(table[name]) if isinstance(table[name], list) else [table[name]]
            found.add(Rules(**fields))
        (rules,) = found
        return rules
    return None


def as_tables(rules: Rules | None) -> list[dict[str, Any]]:
    return [{name: [value] for name, value in vars(rules).items()}] if rules else []


def rules_to_play(players: Sequence[Player], rules: RulesLike, fields: Mapping[str, Any]) -> Rules:
    """`fields` override the given `rules`, or else the one set that the players learned, or the default."""
    learned = {} if rules is not None else {each: each.learned for each in players if each.learned}
    found = {resolve_rules(each, fields) for each in learned.values()} or {resolve_rules(rules, fields)}
    if len(found) > 1:
        listed = dict.fromkeys(f"{each.name}: {describe_rules(own)}" for each, own in learned.items())
        raise SevensError(
            f"the agents learned different rules ({'; '.join(listed)}), so give the rules to play"
        )
    return found.pop()
