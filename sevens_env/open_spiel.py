"""Sevens in OpenSpiel. Importing this registers "python_sevens", with the rule fields as its parameters."""

from functools import lru_cache, partial
from typing import Any, Unpack

import numpy as np
import pyspiel

from sevens_env._agents.agent import Agent
from sevens_env._agents.formats.loading import load_agent
from sevens_env._agents.formats.specs import AgentSpec
from sevens_env._envs.spiel_game import GAME_TYPE, SevensGame, SevensState, parameters_of, state_at
from sevens_env._game.game import Game, match_of
from sevens_env._game.rules import RuleFields, Rules, RulesLike, resolve_rules
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError, shown

__all__ = ["as_agent", "as_bot", "load_game", "state_of"]

pyspiel.register_game(GAME_TYPE, SevensGame)


def load_game(rules: RulesLike = None, **rule_fields: Unpack[RuleFields]) -> Any:
    """`pyspiel.load_game("python_sevens", ...)`, from rules as the rest of the package takes them.

    Args:
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        **rule_fields: Override fields of `rules`.
    """
    return _game_for(resolve_rules(rules, rule_fields))


@lru_cache(64)
def _game_for(rules: Rules) -> Any:
    """OpenSpiel's environments take only states of the very same game object."""
    return pyspiel.load_game(GAME_TYPE.short_name, parameters_of(rules))


def state_of(game: Game) -> Any:
    """The `pyspiel.State` at the position of `game`. Its history begins with this round's deal.

    Raises:
        SevensError: The game's order of play is unknown.
    """
    match = match_of(game)
    return state_at(load_game(match.rules), match)


def as_bot(agent: AgentSpec, seed: int | None = None, *, deterministic: bool = False) -> Any:
    """A `pyspiel.Bot` that plays any seat, from that seat's observation alone.

    Args:
        agent: An agent spec.
        seed: Fixes its random choices; random if None.
        deterministic: A network takes its most likely move.
    """
    return _Bot(load_agent(agent, seed, deterministic=deterministic))


def as_agent(bot: Any, name: str | None = None, *, seed: int | None = None) -> Agent:
    """An `Agent` for our evaluator. The bot sees a state with the hidden cards drawn again.

    Args:
        bot: A `pyspiel.Bot` that keeps nothing between moves, or a function from a state to an action. It is
            always player 0.
        name: What results call it.
        seed: Fixes the hidden cards that it is shown; random if None.

    Raises:
        SevensError: `bot` is neither.
    """
    step = getattr(bot, "step", bot)
    if isinstance(owner := getattr(step, "__self__", None), pyspiel.Bot) and not hasattr(
        step.__func__, "__code__"
    ):
        # A C++ bot's own `step` releases the GIL, and would crash in our game. The base class's does not.
        step = partial(pyspiel.Bot.step, owner)
    if not callable(step):
        raise SevensError(f"bot must be a pyspiel.Bot or a function of a state, not {shown(bot)}")
    return _BotAgent(step, name or getattr(bot, "__name__", type(bot).__name__), seed)


class _Bot(pyspiel.Bot):  # type: ignore[misc]
    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self._agent = agent

    def restart_at(self, state: SevensState) -> None:
        """Agents keep nothing between moves."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Bot, (self._agent,)

    def provides_policy(self) -> bool:
        return True

    def get_policy(self, state: SevensState) -> list[tuple[int, float]]:
        return self.step_with_policy(state)[0]

    def step(self, state: SevensState) -> int:
        return self._agent(state.movers_view("history"))

    def step_with_policy(self, state: SevensState) -> tuple[list[tuple[int, float]], int]:
        seen = state.movers_view("history")
        chances = self._agent.probabilities([seen["observation"]], [seen["action_mask"]])[0]
        action = self._agent(seen)
        if self._agent.deterministic or not chances[action]:  # a search may choose otherwise each time
            chances = np.arange(len(chances)) == action
        return [(each, float(chances[each])) for each in state.legal_actions()], action


class _BotAgent(Agent):
    observation = "history"

    def __init__(self, step: Any, name: str, seed: int | None) -> None:
        super().__init__(name)
        self._step, self._random = step, np.random.default_rng(seed)

    def act(self, observations: Any, masks: Any) -> Array:
        games = (Game.from_observation(row, int(self._random.integers(2**63))) for row in observations)
        return np.array([self._step(state_of(game)) for game in games])
