"""Sevens (Satte Pe Satta, Fan Tan) as a reinforcement-learning environment."""

import importlib as _importlib
import typing as _typing
from importlib.util import find_spec as _find_spec

from sevens_env._envs.factories import env, parallel_env, raw_env, sb3_vec_env
from sevens_env._envs.factories import register as _register
from sevens_env._game.cards import PASS, card_id, card_name
from sevens_env._game.game import Game
from sevens_env._game.observations.decoding import Observation, decode_moves, decode_observation
from sevens_env._game.observations.encodings import observation_parts
from sevens_env._game.observations.layout import OBSERVATION_PARTS, OBSERVATION_VERSION
from sevens_env._game.rules import Rules
from sevens_env._util.errors import AgentError, IllegalMoveError, SevensError
from sevens_env._util.version import VERSION as _VERSION

__version__ = _VERSION

# These load on first use, since they bring in numba, pydantic or scipy.
_LAZY = {
    "Advice": "_play.advice",
    "Agent": "_agents.agent",
    "AtPosition": "_evaluation.results",
    "Comparison": "_evaluation.results",
    "CurvePoint": "_evaluation.results",
    "Decisions": "_envs.collecting",
    "Difference": "_evaluation.results",
    "Exploitability": "_evaluation.exact.exploitability",
    "Gate": "_evaluation.results",
    "Group": "_evaluation.results",
    "Pair": "_evaluation.results",
    "PlaceShare": "_evaluation.results",
    "Rating": "_evaluation.results",
    "Result": "_evaluation.results",
    "RewardedEnv": "_envs.rewarding",  # this and the next two are Gymnasium's entry points
    "SevensVectorEnv": "_envs.vector",
    "SingleSeatEnv": "_envs.single",
    "Tables": "_envs.tables",
    "Tournament": "_evaluation.results",
    "advise": "_play.advice",
    "beliefs": "_envs.beliefs",
    "benchmark": "_evaluation.benchmark",
    "collect": "_envs.collecting",
    "compare": "_evaluation.comparing",
    "describe": "_agents.text.describing",
    "evaluate": "_evaluation.evaluating",
    "exploitability": "_evaluation.exact.exploitability",
    "solve": "_evaluation.exact.solving",
    "export_agent": "_agents.formats.exporting",
    "features": "_agents.features",
    "gate": "_evaluation.gating",
    "load_agent": "_agents.formats.loading",
    "move_rewards": "_agents.text.rewards",
    "policy_agent": "_agents.batched",
    "puzzles": "_play.puzzles",
    "read_move": "_agents.text.replies",
    "recurrent_agent": "_agents.recurrent.steps",
    "text_agent": "_agents.text.player",
    "tournament": "_evaluation.tournament",
    "with_rewards": "_envs.rewarding",
    "write_report": "_evaluation.reports",
}

if _typing.TYPE_CHECKING:
    from sevens_env._agents.agent import Agent
    from sevens_env._agents.batched import policy_agent
    from sevens_env._agents.features import features
    from sevens_env._agents.formats.exporting import export_agent
    from sevens_env._agents.formats.loading import load_agent
    from sevens_env._agents.recurrent.steps import recurrent_agent
    from sevens_env._agents.text.describing import describe
    from sevens_env._agents.text.player import text_agent
    from sevens_env._agents.text.replies import read_move
    from sevens_env._agents.text.rewards import move_rewards
    from sevens_env._envs.beliefs import beliefs
    from sevens_env._envs.collecting import Decisions, collect
    from sevens_env._envs.rewarding import with_rewards
    from sevens_env._envs.tables import Tables
    from sevens_env._evaluation.benchmark import benchmark
    from sevens_env._evaluation.comparing import compare
    from sevens_env._evaluation.evaluating import evaluate
    from sevens_env._evaluation.exact.exploitability import Exploitability, exploitability
    from sevens_env._evaluation.exact.solving import solve
    from sevens_env._evaluation.gating import gate
    from sevens_env._evaluation.reports import write_report
    from sevens_env._evaluation.results import (
        AtPosition,
        Comparison,
        CurvePoint,
        Difference,
        Gate,
        Group,
        Pair,
        PlaceShare,
        Rating,
        Result,
        Tournament,
    )
    from sevens_env._evaluation.tournament import tournament
    from sevens_env._play.advice import Advice, advise
    from sevens_env._play.puzzles import puzzles
else:

    def __getattr__(name: str) -> object:
        if name == "training":
            return _importlib.import_module("sevens_env.training")
        if name not in _LAZY:
            raise AttributeError(f"module 'sevens_env' has no attribute {name!r}")
        return getattr(_importlib.import_module(f"sevens_env.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "OBSERVATION_PARTS",
    "OBSERVATION_VERSION",
    "PASS",
    "Advice",
    "Agent",
    "AgentError",
    "AtPosition",
    "Comparison",
    "CurvePoint",
    "Decisions",
    "Difference",
    "Exploitability",
    "Game",
    "Gate",
    "Group",
    "IllegalMoveError",
    "Observation",
    "Pair",
    "PlaceShare",
    "Rating",
    "Result",
    "Rules",
    "SevensError",
    "Tables",
    "Tournament",
    "advise",
    "beliefs",
    "benchmark",
    "card_id",
    "card_name",
    "collect",
    "compare",
    "decode_moves",
    "decode_observation",
    "describe",
    "env",
    "evaluate",
    "exploitability",
    "export_agent",
    "features",
    "gate",
    "load_agent",
    "move_rewards",
    "observation_parts",
    "parallel_env",
    "policy_agent",
    "puzzles",
    "raw_env",
    "read_move",
    "recurrent_agent",
    "sb3_vec_env",
    "solve",
    "text_agent",
    "tournament",
    "with_rewards",
    "write_report",
]

if not _find_spec("sevens_env.checkpoints"):  # imported from a clone, where such folders lie beside this one
    __path__.append(f"{__path__[0]}/..")
_register()
