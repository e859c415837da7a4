"""From an agent spec to a player."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._agents.agent import Agent, agent_for, player_of, reseeded
from sevens_env._agents.callables import CallablePlayer
from sevens_env._agents.formats.agent_file import read_agent
from sevens_env._agents.formats.learned import rules_to_play
from sevens_env._agents.formats.onnx_player import read_onnx_player
from sevens_env._agents.formats.preprocessing import preprocessing_for
from sevens_env._agents.formats.sb3 import read_sb3_player
from sevens_env._agents.formats.specs import (
    CHAMPION,
    FILE_SUFFIXES,
    MASTER,
    RULE_PLAYERS,
    AgentSpec,
    BuiltIn,
    Import,
    Search,
    Spec,
    Tempered,
    file_of,
    imported,
    listed_specs,
    parse_spec,
    shipped_agents,
    spec_key,
)
from sevens_env._agents.player import Player
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._game.observations.encodings import requirements_of
from sevens_env._game.rules import MAX_PLAYERS, Rules, RulesLike
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError, shown, unknown
from sevens_env._util.values import real_number, whole_number

_MODEL_LIBRARIES = ("stable_baselines3", "onnx", "onnxruntime")


def load_agent(
    spec: AgentSpec,
    seed: int | None = None,
    *,
    deterministic: bool = False,
    base: AgentSpec | None = None,
    rollouts: int | None = None,
    preprocess: Any = None,
    temperature: float | None = None,
) -> Agent:
    """The agent that a spec names.

    Args:
        spec: A built-in name, a file, a run folder, `module:name`, an `Agent` or a function of one
            observation.
        seed: Fixes its random choices when you call it; random if None.
        deterministic: A network takes its most likely move, and does not sample.
        base: For "search" and "reader", the agent to look ahead with. The spec "search@ROLLOUTS:BASE" says
            the same.
        rollouts: For those two, the budget for a move.
        preprocess: For a `.zip` or `.onnx` that was trained on changed observations: a `VecNormalize`, its
            saved file, or a function of rows. The spec "MODEL+FILE" or "MODEL+module:function" says the same.
        temperature: Divides a network's logits: above 1 it plays more randomly, and 0 takes the likeliest
            move. The spec "AGENT@TEMPERATURE" says the same.

    Raises:
        SevensError: The spec names nothing that can play as its owner meant; the message says why.
    """
    parsed = _parsed(spec)
    if isinstance(parsed, Search) and preprocess is None:
        budget = parsed.rollouts if rollouts is None else rollouts
        player = _search(parsed.kind, parsed.base if base is None else base, budget)
    elif base is not None or rollouts is not None:
        raise SevensError(
            f"base and rollouts are options of the agents 'search' and 'reader', not of {shown(spec)}"
        )
    else:
        player = _loaded(parsed) if preprocess is None else _from_file(parsed, preprocess)
    player = player.likeliest() if deterministic else player
    player = player if temperature is None else _tempered(player, temperature)
    if isinstance(spec, Agent) and player is player_of(spec):
        return reseeded(spec, seed)
    return agent_for(player, seed)


def load_player(
    spec: AgentSpec | Spec | Player, deterministic: bool = False, rules: Rules | None = None
) -> Player:
    """Parse, load, and fit to the `rules`. Without those, whoever learns them must call its `under`."""
    player = _loaded(_parsed(spec))
    player = player.likeliest() if deterministic else player
    return player if rules is None else player.under(requirements_of(rules))


def load_each(specs: Sequence[AgentSpec], deterministic: bool = False) -> list[Player]:
    """A spec that is given twice is loaded once, so that its seats are asked together."""
    distinct = {spec_key(spec): spec for spec in specs}
    loaded = {key: load_player(spec, deterministic) for key, spec in distinct.items()}
    return [loaded[spec_key(spec)] for spec in specs]


def fitted(players: Sequence[Player], rules: Rules) -> list[Player]:
    """As they play these rules. One that is listed twice stays one."""
    able = {each: each.under(requirements_of(rules)) for each in dict.fromkeys(players)}
    return [able[each] for each in players]


def seated_players(
    agents: AgentSpec | Sequence[AgentSpec], rules: RulesLike, fields: Mapping[str, Any], deterministic: bool
) -> tuple[Rules, list[Player], Array]:
    """From one spec for all seats or a list with one for each: the rules, the players and a lineup."""
    seats = load_each(listed_specs(agents), deterministic)
    played, distinct = rules_to_play(seats, rules, fields), list(dict.fromkeys(seats))
    check_one_for_each_seat(agents, played)
    return played, fitted(distinct, played), np.resize(list(map(distinct.index, seats)), MAX_PLAYERS)


def check_one_for_each_seat(agents: object, rules: Rules) -> None:
    if isinstance(agents, list | tuple) and len(agents) != rules.players:
        raise SevensError(
            f"agents must be one spec, or a list with one for each of the {rules.players} seats, "
            f"not {len(agents)}"
        )


def _from_object(spec: Any, name: str | None = None) -> Player:
    if isinstance(spec, Player):
        return spec
    if isinstance(spec, type) and issubclass(spec, Agent):
        try:
            spec = spec()
        except Exception as error:
            raise SevensError(
                f"cannot make the agent {spec.__name__}(): {error!r}; give an instance"
            ) from error
    if isinstance(spec, Agent):
        return player_of(spec)
    if any(kind.__module__.partition(".")[0] in _MODEL_LIBRARIES for kind in type(spec).__mro__):
        raise SevensError(
            f"a {type(spec).__name__} object is not an agent: save the model, as with "
            'model.save("model.zip"), and give that file\'s path'
        )
    if name and (not callable(spec) or isinstance(spec, type)):
        raise SevensError(f"the agent {name} must be a function, an Agent, or an instance that can be called")
    if not callable(spec):
        raise SevensError(f"an agent is a name, a path or a callable, not {shown(spec)}")
    return CallablePlayer(spec, name or getattr(spec, "__name__", None) or type(spec).__name__)


def _parsed(spec: Any) -> Any:
    return parse_spec(spec) if isinstance(spec, str | os.PathLike) else spec


def _loaded(spec: Any) -> Player:
    if not isinstance(spec, Spec):
        return _from_object(spec)
    name = spec.text
    if isinstance(spec, Search):
        return _search(spec.kind, spec.base, spec.rollouts)
    if isinstance(spec, Tempered):
        return _tempered(_loaded(spec.agent), spec.temperature)
    if file_of(spec):
        player = _from_file(spec, getattr(spec, "preprocess", None))
        player.name = name
        return player
    if isinstance(spec, BuiltIn):
        from sevens_env._agents import baselines

        return baselines.rule_player(name)
    if isinstance(spec, Import):
        return _from_object(imported(name, "the agent"), name)
    if beside := _with_a_suffix(name):
        raise SevensError(f"unknown agent {shown(name)}; did you mean {beside}? Give the file's whole name")
    raise SevensError(
        f"{unknown('agent', name, [*RULE_PLAYERS, 'search', 'reader', *shipped_agents()])}, "
        f"or give a run folder, a file ({', '.join(FILE_SUFFIXES)}) or module:callable"
    )


def _tempered(player: Player, given: object) -> Player:
    with suppress(ValueError):
        given = float(given) if isinstance(given, str) else given
    temperature = real_number("temperature", given, 0, 1e6)
    if not isinstance(player, PolicyPlayer):
        raise SevensError(f"temperature is for a network, and {player.name} has no logits")
    return player.tempered(temperature)


def _with_a_suffix(name: str) -> str | None:
    return next((name + end for end in FILE_SUFFIXES if os.path.isfile(os.path.expanduser(name + end))), None)


def _from_file(spec: Any, preprocess: Any) -> Player:
    path = file_of(spec) if isinstance(spec, Spec) else None
    suffix = path.suffix.lower() if path else ""
    if path is None or (preprocess is not None and suffix not in (".zip", ".onnx")):
        named = getattr(spec, "text", spec)
        raise SevensError(f"preprocess is for a .zip or .onnx file, not for {shown(named)}")
    if os.path.isdir(spec.text) and not os.path.exists(path):
        inside = (each for each in Path(spec.text).iterdir() if each.suffix.lower() in FILE_SUFFIXES)
        meant = _with_a_suffix(spec.text) or min(inside, default=None)
        raise SevensError(
            f"{spec.text} is a folder without {path.name}" + (f"; did you mean {meant}?" if meant else "")
        )
    if suffix == ".safetensors":
        return read_agent(path)
    read = read_onnx_player if suffix == ".onnx" else read_sb3_player
    return read(path, None if preprocess is None else preprocessing_for(preprocess))


def _search(kind: str, base: AgentSpec | Spec | None, rollouts: object) -> Player:
    from sevens_env._agents.search.reader import Reader
    from sevens_env._agents.search.search import MAX_ROLLOUTS, MIN_ROLLOUTS, EvenSearcher, Searcher

    searches = {"search": (EvenSearcher, CHAMPION, 1024), "reader": (Reader, MASTER, 3072)}
    searcher, usual_base, usual_budget = searches[kind]
    player = _loaded(BuiltIn(usual_base) if base is None else _parsed(base))
    if isinstance(player, Searcher):
        raise SevensError(f"{player.name} cannot be the base of another search; raise its rollouts instead")
    asked = usual_budget if rollouts is None else rollouts
    budget = whole_number("rollouts", asked, MIN_ROLLOUTS, MAX_ROLLOUTS)
    name = kind + ("" if rollouts is None else f"@{budget}") + ("" if base is None else f":{player.name}")
    return searcher(player, budget, name)
