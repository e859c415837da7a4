"""The PettingZoo AEC environment."""

from collections.abc import Iterator
from typing import Any

from pettingzoo import AECEnv

from sevens_env._adapters import spaces
from sevens_env._adapters.referee import NOT_RESET, Dealer, Independent, Referee
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import IllegalMoveError, SevensError, unknown
from sevens_env._base.values import whole_number
from sevens_env._core.encodings import ObservationName, encoding_named
from sevens_env._core.game import Game, game_of, match_of
from sevens_env._core.match import Match
from sevens_env._core.rules import RulesLike, resolve_rules
from sevens_env._render.viewer import FRAMES_PER_SECOND, RENDER_MODES, Viewer


class SevensEnv(Independent, AECEnv):  # type: ignore[misc]
    """Sevens for all seats. It checks its own calls, so it needs no wrappers; see docs/environment.md."""

    metadata = {  # noqa: RUF012 (PettingZoo declares it for instances)
        "name": "sevens_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
        "is_parallelizable": False,  # PettingZoo's converter needs a fixed turn order; see parallel_env
    }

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
        self.rules = resolve_rules(rules, rule_fields)
        self._encoding = encoding_named(observation, self.rules)
        self._dealer, self._referee = Dealer(self.rules), Referee(on_illegal, illegal_penalty)
        self._viewer = Viewer(render_mode)
        self.render_mode = self._viewer.mode
        last_seat = self.rules.players - 1
        self._render_seat = (
            None if render_seat is None else whole_number("render_seat", render_seat, 0, last_seat)
        )
        self._seats = {f"player_{seat}": seat for seat in range(self.rules.players)}
        self.possible_agents = list(self._seats)
        self.observation_spaces = {
            agent: spaces.masked_observation_space(self._encoding) for agent in self._seats
        }
        self.action_spaces = {agent: spaces.action_space() for agent in self._seats}
        self.state_space = spaces.state_box()
        self.agents: list[str] = []
        self._game: Game | None = None
        self._match: Match | None = None

    @property
    def game(self) -> Game:
        if self._game is None:
            raise SevensError(NOT_RESET)
        return self._game

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        match, agents = self._dealer.new_match(seed, options, [self._encoding]), list(self._seats)
        self._match = None  # until all is in place
        self.agents, self._game = agents, game_of(match)
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, int]] = {agent: {} for agent in agents}
        self.agent_selection = agents[match.table.seat]
        self._skip_agent_selection = None
        self._was_paid = False
        self._match = match
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        if agent not in self._seats:
            raise SevensError(unknown("agent", agent, self._seats))
        return match_of(self.game).observe(self._seats[agent], self._encoding)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if self._match is None:
            raise SevensError(NOT_RESET)
        return self._turns(max_iter)

    def _turns(self, left: int) -> Iterator[str]:
        while self.agents and left > 0:
            left -= 1
            yield self.agent_selection

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, int]]:
        if self._match is None:
            raise SevensError(NOT_RESET)
        agent = self.agent_selection
        try:
            return (
                self._match.observe(self._seats[agent], self._encoding) if observe else None,
                self._cumulative_rewards[agent],
                self.terminations[agent],
                self.truncations[agent],
                self.infos[agent],
            )
        except KeyError:  # every seat has left
            raise SevensError(NOT_RESET) from None

    def step(self, action: Any) -> None:
        if self._match is None or not self.agents:
            raise SevensError(NOT_RESET)
        agent, match = self.agent_selection, self._match
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalMoveError(f"the match is over for {agent}, so its only action is None")
            self._was_dead_step(None)
            return
        snapshot, moves, owed = match.snapshot, len(match.moves), self._cumulative_rewards
        before = self.rewards, self.terminations, self.infos, owed[agent]
        try:
            self._take_turn(match, agent, action)
        except BaseException:  # Ctrl-C, at whatever point
            if len(match.moves) > moves:
                match.rewind(snapshot, moves)
            self.rewards, self.terminations, self.infos, owed[agent] = before
            self.agent_selection, self._cumulative_rewards, self._was_paid = agent, owed, True
            raise
        if self.render_mode == "human":
            self.render()

    def _take_turn(self, match: Match, agent: str, action: Any) -> None:
        rewards = self._referee.play(match, action)
        self._cumulative_rewards[agent] = 0.0
        is_paid = any(rewards)
        if is_paid or self._was_paid:  # most turns pay nothing, and leave the zeros as they are
            self.rewards = dict(zip(self._seats, rewards, strict=True))
            self._cumulative_rewards = {
                name: owed + self.rewards[name] for name, owed in self._cumulative_rewards.items()
            }
            self._was_paid = is_paid
        table = match.table
        if table.over:
            self.terminations = dict.fromkeys(self._seats, True)
            self.infos = {name: match.ending(seat) for name, seat in self._seats.items()}
        self.agent_selection = self.possible_agents[table.seat]

    def state(self) -> Bytes:
        return match_of(self.game).state()

    def render(self) -> str | Array | None:
        return self._viewer.render(match_of(self.game), self._render_seat)

    def close(self) -> None:
        self._viewer.close()
