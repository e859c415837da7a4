"""The Gymnasium environment: one seat against opponents."""

from typing import Any

import gymnasium
import numpy as np

from sevens_env._adapters import spaces
from sevens_env._adapters.aec import final_info
from sevens_env._adapters.referee import NOT_RESET, Dealer, Referee
from sevens_env._adapters.seating import Opponents, Seating
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._core.cards import PASS
from sevens_env._core.chance import checked_seed
from sevens_env._core.game import Game
from sevens_env._core.rules import RulesLike, resolve_rules
from sevens_env._render.viewer import FRAMES_PER_SECOND, RENDER_MODES, Viewer


class SingleSeatEnv(gymnasium.Env[Bytes, Any]):
    """The learner's forced turns are played for it; see docs/environment.md."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012

    def __init__(
        self,
        rules: RulesLike = None,
        opponents: Opponents = None,
        *,
        opponent_pool: Opponents = None,
        seat: int | None = None,
        deterministic: bool = False,
        on_illegal: str = "penalize",
        illegal_penalty: float = 1.0,
        render_mode: str | None = None,
        **rule_fields: Any,
    ) -> None:
        self.rules = resolve_rules(rules, rule_fields)
        self._dealer, self._referee = Dealer(self.rules), Referee(on_illegal, illegal_penalty)
        self._seating = Seating(self.rules.players, opponents, opponent_pool, seat, deterministic)
        self._viewer = Viewer(render_mode)
        self.render_mode = self._viewer.mode
        self.observation_space, self.action_space = spaces.observation_box(), spaces.action_space()
        self._game: Game | None = None
        self._in_episode = False

    @property
    def game(self) -> Game:
        if self._game is None:
            raise SevensError(NOT_RESET)
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        self._game = game = self._dealer.new_game(seed, options)
        super().reset(seed=None if seed is None else checked_seed(seed))
        seats, lineups = self._seating.draw(self.np_random.random((1, self.rules.players)))
        self.seat, self._lineup = int(seats[0]), lineups[0].tolist()
        self._owed, self._in_episode = 0.0, False
        self._play_on(stop_when_forced=True)
        first_turn = game.copy()
        self._play_on()
        # With no choice at all, the first turn is shown, and the finished game waits for the step.
        self._finished = game if game.over else None
        self._game, self._in_episode = first_turn if game.over else game, True
        return self._shown()

    def step(self, action: Any) -> tuple[Bytes, float, bool, bool, dict[str, Any]]:
        if not self._in_episode:
            raise SevensError(NOT_RESET)
        self._owed += self._referee.play(self.game, action)[self.seat]
        self._game, self._in_episode = self._finished or self.game, False  # until the opponents have played
        self._play_on()
        self._in_episode = not self.game.over
        reward, self._owed = self._owed, 0.0
        observation, info = self._shown()
        return observation, reward, self.game.over, False, info

    def action_masks(self) -> Array:
        """True for each legal action, as MaskablePPO asks for it."""
        mask = np.zeros(PASS + 1, np.bool_)
        mask[self.game.legal_actions() or PASS] = True
        return mask

    def render(self) -> Any:
        return self._viewer.render(self.game, self.seat)

    def close(self) -> None:
        self._viewer.close()

    def _shown(self) -> tuple[Bytes, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self.action_masks().view(np.int8)}
        ending = final_info(self.game, self.seat) if self.game.over else {}
        return self.game._observe(self.seat)["observation"], info | ending

    def _play_on(self, stop_when_forced: bool = False) -> None:
        game = self.game
        while legal := game.legal_actions():
            if game.seat == self.seat and (stop_when_forced or len(legal) > 1):
                return
            action = legal[0]
            if len(legal) > 1:
                seen, opponent = game._observe(game.seat), self._seating.agents[self._lineup[game.seat]]
                action = opponent._choose(
                    seen["observation"][None], seen["action_mask"][None], self.np_random.random(1)
                )[0]
            self._owed += game.play(action)[self.seat]
