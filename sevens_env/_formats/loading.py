"""From an agent spec to an agent."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sevens_env._agents.agent import Agent
from sevens_env._agents.callables import CallableAgent, import_callable
from sevens_env._agents.policies import NetworkAgent
from sevens_env._base.errors import SevensError, shown, unknown
from sevens_env._base.files import PathLike, shipped_files
from sevens_env._base.outputs import RUN_AGENT
from sevens_env._base.values import whole_number
from sevens_env._core.chance import checked_seed
from sevens_env._formats.agent_file import file_sha256, read_agent
from sevens_env._formats.onnx_agent import OnnxAgent
from sevens_env._formats.stock import load_stock_agent

AgentSpec = PathLike | Callable[..., Any]

BASELINES = ("random", "greedy", "heuristic")
FILE_SUFFIXES = (".safetensors", ".onnx", ".zip")
_SEARCH = re.compile(r"search(?:@(?P<rollouts>[^:]*))?(?::(?P<base>.+))?", re.IGNORECASE)
_CALLABLE = re.compile(r"[\w.]+ *: *[\w.]+")


def load_agent(
    spec: AgentSpec,
    seed: int | None = None,
    *,
    deterministic: bool = False,
    base: AgentSpec | None = None,
    rollouts: int | None = None,
) -> Agent:
    """The agent for a built-in name, a file, a run folder, `module:callable` or a callable.

    A network samples its move unless `deterministic`. For "search", `base` is the agent to look ahead with,
    and `rollouts` the budget for a move; the spec "search@ROLLOUTS:BASE" says the same.
    """
    if isinstance(spec, str) and (search := _SEARCH.fullmatch(spec.strip())):
        budget = search["rollouts"] if rollouts is None else rollouts
        agent = _search(search["base"] if base is None else base, budget)
    elif base is not None or rollouts is not None:
        raise SevensError(f"base and rollouts are options of the agent 'search', not of {shown(spec)}")
    else:
        agent = _plain_agent(spec, deterministic)
    if agent is not spec or seed is not None:
        agent._random = np.random.default_rng(checked_seed(seed))
    return agent


def shipped_agents() -> dict[str, Path]:
    return shipped_files("checkpoints", ".safetensors")


def agent_path(spec: PathLike) -> Path | None:
    """The file that a spec stands for, if it stands for one."""
    text = os.fspath(spec).strip()
    if isinstance(spec, str) and text.lower() in BASELINES:
        return None
    if isinstance(spec, str) and text.lower() in shipped_agents():
        return shipped_agents()[text.lower()]
    path = Path(os.path.expanduser(text))
    if text and os.path.isdir(path):
        return path / RUN_AGENT
    return path if path.suffix.lower() in FILE_SUFFIXES else None


def _plain_agent(spec: AgentSpec, deterministic: bool) -> Agent:
    if isinstance(spec, Agent):
        return spec._likeliest() if deterministic else spec
    if callable(spec):
        return CallableAgent(spec, getattr(spec, "__name__", type(spec).__name__))
    if not isinstance(spec, str | os.PathLike):
        raise SevensError(f"an agent is a name, a path or a callable, not {shown(spec)}")
    name = os.fspath(spec).strip()
    if path := agent_path(spec):
        agent = _from_file(path, deterministic)
        agent.name = name.lower() if name.lower() in shipped_agents() else name
        return agent
    if name.lower() in BASELINES:
        from sevens_env._agents.baselines import RandomAgent, RuleAgent

        return RandomAgent() if name.lower() == "random" else RuleAgent(name.lower())
    if _CALLABLE.fullmatch(name):
        function = import_callable(name)
        return (
            _plain_agent(function, deterministic)
            if isinstance(function, Agent)
            else CallableAgent(function, name)
        )
    raise SevensError(
        f"{unknown('agent', name, [*BASELINES, 'search', *shipped_agents()])}, "
        f"or give a run folder, a file ({', '.join(FILE_SUFFIXES)}) or module:callable"
    )


def _from_file(path: Path, deterministic: bool) -> Agent:
    agent: Agent
    if path.suffix.lower() == ".onnx":
        agent = OnnxAgent(path, deterministic)
    elif path.suffix.lower() == ".zip":
        agent = load_stock_agent(path, deterministic)
    else:
        agent = NetworkAgent(read_agent(path)[0], str(path), deterministic)
    agent._sha256 = file_sha256(path)
    return agent


def _search(base: AgentSpec | None, rollouts: object) -> Agent:
    from sevens_env._agents.search import DEFAULT_ROLLOUTS, MAX_ROLLOUTS, MIN_ROLLOUTS, SearchAgent

    if isinstance(base, SearchAgent) or (isinstance(base, str) and _SEARCH.fullmatch(base.strip())):
        raise SevensError("search cannot be the base of another search; raise its rollouts instead")
    player = load_agent("champion" if base is None else base)
    budget = whole_number(
        "rollouts", DEFAULT_ROLLOUTS if rollouts is None else rollouts, MIN_ROLLOUTS, MAX_ROLLOUTS
    )
    name = "search" + ("" if rollouts is None else f"@{budget}") + ("" if base is None else f":{player.name}")
    return SearchAgent(player, budget, name)


def listed_specs(specs: Any) -> list[AgentSpec]:
    """One spec, or several, as a list."""
    return list(specs) if isinstance(specs, list | tuple) else [specs]


def absolute_spec(spec: str, folder: Path) -> str:
    """A spec that means the same from any working folder, given the folder that it was written in."""
    if spec.lower() in (*BASELINES, "search", *shipped_agents()):
        return spec.lower()
    if (search := _SEARCH.fullmatch(spec)) and search["base"]:
        return spec[: search.start("base")] + absolute_spec(search["base"], folder)
    path = folder / os.path.expanduser(spec)
    return os.path.abspath(path) if agent_path(path) else spec
