"""The PettingZoo parallel environment."""

from typing import Any

from pettingzoo import ParallelEnv

from sevens_env._adapters.aec import SevensEnv
from sevens_env._adapters.referee import NOT_RESET, Independent
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import IllegalMoveError, SevensError
from sevens_env._core.cards import PASS
from sevens_env._core.encodings import ObservationName
from sevens_env._core.game import Game
from sevens_env._core.rules import RulesLike

ByAgent = dict[str, Any]


class SevensParallelEnv(Independent, ParallelEnv):  # type: ignore[misc]
    """One step is one turn. A seat that is not to move has only the pass, and its action is ignored."""

    metadata = SevensEnv.metadata | {"is_parallelizable": True}

    def __init__(
        self,
        rules: RulesLike = None,
        render_mode: str | None = None,
        on_illegal: str = "raise",
        illegal_penalty: float = 1.0,
        *,
        render_seat: int | None = None,
        observation: ObservationName = "compact",
        **rule_fields: Any,
    ) -> None:
        turns = SevensEnv(
            rules,
            render_mode,
            on_illegal,
            illegal_penalty,
            render_seat=render_seat,
            observation=observation,
            **rule_fields,
        )
        self._turns, self.rules, self.render_mode = turns, turns.rules, turns.render_mode
        self.possible_agents, self.state_space = list(turns.possible_agents), turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents: list[str] = []

    @property
    def game(self) -> Game:
        return self._turns.game

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._turns.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise SevensError(NOT_RESET)
        turns = self._turns
        if not isinstance(actions, dict) or turns.agent_selection not in actions:
            raise IllegalMoveError(
                f"actions must be a dict with an action for {turns.agent_selection}, who is to move"
            )
        turns.step(actions[turns.agent_selection])
        if self.game.over:
            self.agents = []
        # Copies, since toolkits write into what they are given.
        return (
            self._observations(),
            dict(turns.rewards),
            dict(turns.terminations),
            dict(turns.truncations),
            self._infos(),
        )

    def state(self) -> Bytes:
        return self._turns.state()

    def render(self) -> str | Array | None:
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()

    def _observations(self) -> ByAgent:
        seen = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        for agent, observation in seen.items():
            if agent != self._turns.agent_selection or self.game.over:
                observation["action_mask"][PASS] = 1
        return seen

    def _infos(self) -> ByAgent:
        return {agent: dict(info) for agent, info in self._turns.infos.items()}
