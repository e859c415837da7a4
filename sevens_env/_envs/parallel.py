"""The PettingZoo parallel environment."""

from typing import Any, Unpack

from pettingzoo import ParallelEnv

from sevens_env._envs.aec import SevensEnv
from sevens_env._envs.fixed import with_fixed
from sevens_env._envs.options import MAX_STEPS, OnIllegal, RenderMode, step_limit
from sevens_env._envs.resets import NOT_RESET
from sevens_env._game.cards import PASS
from sevens_env._game.game import Game
from sevens_env._game.observations.encodings import ObservationName
from sevens_env._game.rules import RuleFields, RulesLike
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.copies import DeepCopied
from sevens_env._util.errors import IllegalMoveError, SevensError

ByAgent = dict[str, Any]


@with_fixed("rules", "render_mode", "possible_agents", "observation_spaces", "action_spaces", "state_space")
class SevensParallelEnv(DeepCopied, ParallelEnv):  # type: ignore[misc]
    """Sevens as a PettingZoo parallel environment. One step is one turn.

    A seat that is not to move has only the pass, and its action is ignored.

    Args:
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        render_mode: As for `env`, as are `on_illegal`, `illegal_penalty`, `render_seat` and `observation`.
        flat: Observations are bare arrays, and each seat's info holds its "action_mask".
        max_cycles: Truncate after this many steps.
        compiled: As for `env`.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
    """

    metadata = SevensEnv.metadata | {"is_parallelizable": True}

    def __init__(
        self,
        rules: RulesLike = None,
        render_mode: RenderMode | None = None,
        on_illegal: OnIllegal = "raise",
        illegal_penalty: float = 1.0,
        *,
        render_seat: int | None = None,
        observation: ObservationName = "compact",
        flat: bool = False,
        max_cycles: int | None = None,
        compiled: bool | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        turns = SevensEnv(
            rules,
            render_mode,
            on_illegal,
            illegal_penalty,
            render_seat=render_seat,
            observation=observation,
            flat=flat,
            compiled=compiled,
            **rule_fields,
        )
        self._turns, self.rules, self.render_mode = turns, turns.rules, turns.render_mode
        self.possible_agents, self.state_space = list(turns.possible_agents), turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents: list[str] = []
        self.max_cycles = max_cycles

    @property
    def max_cycles(self) -> int | None:
        """It may be set, as PettingZoo's tests do, and then holds from the next reset."""
        return None if self._most_steps == MAX_STEPS else self._most_steps

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self._most_steps = step_limit("max_cycles", steps)

    @property
    def game(self) -> Game:
        """The match in play, with every hand. Read it or copy it, but move through `step`."""
        return self._turns.game

    def observation_space(self, agent: str) -> Any:
        """A `Dict` of "observation" and "action_mask" for `agent`, or the `Box` alone if `flat`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """`Discrete(53)` for `agent`: the cards, then the pass."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Start a match, with `seed` and `options` as for `env`. Returns observations and infos by agent."""
        self._turns.reset(seed, options)
        self.agents, self._steps_left = list(self.possible_agents), self._most_steps
        return self._shown()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Play the mover's entry in `actions`. Returns observations, rewards, both ends and infos by agent.

        Raises:
            IllegalMoveError: The mover has no action, or one that the rules forbid.
        """
        if not self.agents:
            raise SevensError(NOT_RESET)
        turns = self._turns
        if not isinstance(actions, dict) or turns.agent_selection not in actions:
            raise IllegalMoveError(
                f"actions must be a dict with an action for {turns.agent_selection}, who is to move"
            )
        turns.step(actions[turns.agent_selection])
        self._steps_left -= 1
        is_over = turns.terminations[turns.agent_selection]
        is_cut = not is_over and self._steps_left <= 0
        if is_over or is_cut:
            self.agents = []
        seen, infos = self._shown()
        # Copies, since toolkits write into what they are given.
        return seen, dict(turns.rewards), dict(turns.terminations), dict.fromkeys(seen, is_cut), infos

    def state(self) -> Bytes:
        """The full state for a critic, hidden cards included: int8 [width]."""
        return self._turns.state()

    def render(self) -> str | Array | None:
        """Text under "ansi", uint8 [height, width, 3] under "rgb_array", and None under "human"."""
        return self._turns.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._turns.close()

    def _shown(self) -> tuple[ByAgent, ByAgent]:
        seen = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        infos = {agent: dict(info) for agent, info in self._turns.infos.items()}
        for agent, info in infos.items():
            if agent != self._turns.agent_selection or self._turns.terminations[agent]:
                (info if "action_mask" in info else seen[agent])["action_mask"][PASS] = 1
        return seen, infos


def turns_of(env: SevensParallelEnv) -> SevensEnv:
    return env._turns
