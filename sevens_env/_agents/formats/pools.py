"""A pool of opponents, as a list or with weights."""

from collections.abc import Mapping, Sequence
from typing import Any

from sevens_env._agents.formats.specs import AgentSpec, listed_specs, spec_key
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.values import real_number

MAX_POOL = 2000
Pool = Mapping[AgentSpec, float] | Sequence[AgentSpec] | AgentSpec


def pool_shares(pool: Any) -> tuple[list[Any], list[float]]:
    """Its distinct specs, and each one's share. In a list, each mention has a weight of 1."""
    entries = list(pool.items()) if isinstance(pool, Mapping) else [(spec, 1) for spec in listed_specs(pool)]
    if len(entries) > MAX_POOL:
        raise SevensError(f"opponent_pool has {len(entries):,} agents, and the limit is {MAX_POOL:,}")
    specs, weights = dict[object, Any](), dict[object, float]()
    for spec, given in entries:
        if weight := real_number(f"the weight of {shown(spec)}", given, 0, 1e30):
            key = spec_key(spec)
            specs[key], weights[key] = spec, weights.get(key, 0) + weight
    if not specs:
        raise SevensError("opponent_pool needs at least one agent, with a weight above zero")
    total = sum(weights.values())
    return list(specs.values()), [weight / total for weight in weights.values()]


def pool_name(names: Sequence[str], shares: Sequence[float]) -> str:
    if len(shares) < 2:
        return " + ".join(names)
    return " + ".join(f"{100 * share:.3g}% {name}" for share, name in zip(shares, names, strict=True))
