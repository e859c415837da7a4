"""The Gymnasium environment: one seat against opponents."""

import os
from dataclasses import asdict, replace
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from sevens_env._agents.formats.pools import Pool
from sevens_env._agents.policies import State
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._envs import spaces
from sevens_env._envs.fixed import is_guarded, with_fixed
from sevens_env._envs.illegal_moves import IllegalMoveHandler
from sevens_env._envs.options import OnIllegal, RenderMode, environment_rules
from sevens_env._envs.resets import NOT_RESET, FollowsNpRandom, MatchFactory
from sevens_env._envs.seating import HasOpponents, OpponentSpecs, Seating
from sevens_env._game.cards import PASS, lowest_card
from sevens_env._game.game import Game, game_of, match_of
from sevens_env._game.legality import is_forced
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import Encoding, ObservationName, encoding_named
from sevens_env._game.rules import RuleFields, Rules, RulesLike
from sevens_env._render.viewer import FRAMES_PER_SECOND, RENDER_MODES, Viewer
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.copies import DeepCopied
from sevens_env._util.errors import SevensError
from sevens_env._util.values import true_or_false


@with_fixed("rules", "render_mode", "observation_space", "action_space", "state_space")
class SingleSeatEnv(DeepCopied, HasOpponents, FollowsNpRandom, gymnasium.Env[Array, Any]):
    """What `gymnasium.make("sevens_env:Sevens-v0")` makes. The learner's forced turns are played for it.

    Args:
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        opponents: One spec for every other seat, or a list that sits clockwise; "heuristic" if None.
        opponent_pool: Specs to draw from instead, for each seat and episode: a list, or a dict of weights.
        seat: The learner's; drawn for each episode if None.
        deterministic: Networks among the opponents take their most likely move.
        on_illegal: "penalize" plays the lowest legal action in place of an illegal one; or "raise".
        illegal_penalty: What that costs.
        render_mode: What `render` gives: text, a window or an image.
        observation: "compact", "history" or "features".
        full_info: Every info has "score" and "place" so far, as recorders need; else only the last. With
            a pool, it also has "opponents": an index into the pool for each other seat, clockwise.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012
    seat: int

    def __init__(
        self,
        rules: RulesLike = None,
        opponents: OpponentSpecs = None,
        *,
        opponent_pool: Pool | None = None,
        seat: int | None = None,
        deterministic: bool = False,
        on_illegal: OnIllegal = "penalize",
        illegal_penalty: float = 1.0,
        render_mode: RenderMode | None = None,
        observation: ObservationName = "compact",
        full_info: bool = False,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        self.rules = environment_rules(rules, rule_fields)
        self._encoding = encoding_named(observation, self.rules)
        self._matches = MatchFactory(self.rules)
        self._illegal_moves = IllegalMoveHandler(on_illegal, illegal_penalty)
        self._seating = Seating(self.rules, opponents, opponent_pool, seat, deterministic)
        self._viewer = Viewer(render_mode)
        self.render_mode = self._viewer.mode
        self.observation_space = spaces.float_box(self._encoding)
        self.action_space = spaces.action_space()
        self.state_space = spaces.state_box(self.rules)
        self._has_full_info = true_or_false("full_info", full_info)
        self._game: Game | None = None
        self._states: dict[int, State] = {}  # of recurrent opponents, by seat
        self._last_reward: float | None = None

    @property
    def game(self) -> Game:
        if self._game is None:
            raise SevensError(NOT_RESET)
        return self._game

    @property
    def spec(self) -> EnvSpec | None:
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """With plain values for a `Rules` or a path, since recorders such as Minari store a spec as JSON."""
        if spec is not None:
            keywords = {name: _plain(value) for name, value in spec.kwargs.items()}
            if isinstance(spec.kwargs.get("rules"), Rules | os.PathLike):
                keywords |= {"rules": None, **asdict(self.rules)}
            spec = replace(spec, kwargs=keywords)
        vars(self)["spec"] = spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seed = self._seed_for(seed)
        match = self._matches.new_match(seed, options, [self._encoding, *self._seating.encodings])
        self._game = None  # until the opponents have played
        self._follow(seed)
        movers = np.array([match.table.seat]) if options and options.get("game") is not None else None
        seats, lineups = self._seating.draw(self.np_random.random((1, self.rules.players)), movers)
        vars(self)["seat"], self._lineup = (
            int(seats[0]),
            [self._seating.players[index] for index in lineups[0]],
        )
        self._members: dict[str, Array] = {}
        if self._has_full_info and self._seating.pool is not None:
            clockwise = np.roll(lineups[0, : self.rules.players], -self.seat)[1:]
            self._members = {"opponents": self._seating.members[clockwise]}
        self._states = {
            seat: opponent.state_in(match, seat)
            for seat, opponent in enumerate(self._lineup[: self.rules.players])
            if seat != self.seat and isinstance(opponent, RecurrentPlayer)
        }
        owed = self._play_on(match, stop_when_forced=True)
        first_turn = match.copy()
        self._owed = owed + self._play_on(match)
        # With no choice at all, the first turn is shown, and the finished match waits for the step.
        self._finished = match if match.table.over else None
        self._game = game_of(first_turn if match.table.over else match)
        return self._shown()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        game, owed, states = self.game, self._owed, dict(self._states)
        if game.over:
            raise SevensError(NOT_RESET)
        match = match_of(game)
        snapshot, moves = match.snapshot, len(match.moves)
        try:
            reward = owed + self._illegal_moves.play(match, action)[self.seat]
            if self._finished:
                self._game = game_of(self._finished)
            else:
                reward += self._play_on(match)
            self._owed = 0.0
        except BaseException:  # an opponent's fault, or Ctrl-C
            match.rewind(snapshot, moves)
            self._game, self._owed, self._states = game, owed, states
            raise
        self._last_reward, (observation, info) = reward, self._shown()
        return observation, reward, self.game.over, False, info

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Or else a vector environment's `set_attr` would leave an argument on a wrapper, unused."""
        return super().set_wrapper_attr(name, value, force=force or is_guarded(self, name))

    def action_masks(self) -> Array:
        """True for each legal action, as MaskablePPO asks for it."""
        mask = np.zeros(PASS + 1, np.bool_)
        mask[self.game.legal_actions() or PASS] = True
        return mask

    def state(self) -> Bytes:
        """The full state for a critic, int8 [width], with seats counted from the learner."""
        return match_of(self.game).state(self.seat)

    def render(self) -> Any:
        return self._viewer.render(match_of(self.game), self.seat)

    def close(self) -> None:
        self._viewer.close()

    def _shown(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        match, info = match_of(self.game), {"action_mask": self.action_masks().view(np.int8)}
        info |= {name: each.copy() for name, each in self._members.items()}
        ending = match.ending(self.seat) if match.table.over or self._has_full_info else {}
        return match.observe(self.seat, self._encoding)["observation"].astype(np.float32), info | ending

    def _play_on(self, match: Match, stop_when_forced: bool = False) -> float:
        """Returns the learner's reward."""
        reward = 0.0
        while legal := match.legal:
            mover, action = match.table.seat, lowest_card(legal)
            if mover == self.seat and (stop_when_forced or not is_forced(legal)):
                break
            opponent: Any = self._lineup[mover]
            if mover in self._states and (opponent.cell.forced_moves or not is_forced(legal)):
                asked = self._question(match, opponent.cell.encoding)
                (action,), self._states[mover] = opponent.choose_with(self._states[mover], *asked)
            elif not is_forced(legal):
                (action,) = opponent.choose(*self._question(match, opponent.encoding))
            reward += match.play(action)[self.seat]
        return reward

    def _question(self, match: Match, encoding: Encoding) -> tuple[Array, Bytes, Array]:
        seen = match.observe(match.table.seat, encoding)
        return seen["observation"][np.newaxis], seen["action_mask"][np.newaxis], self.np_random.random(1)


def learners_view(env: SingleSeatEnv) -> tuple[Array, float | None]:
    """The observation now on show, and the last step's reward."""
    seen = match_of(env.game).observe(env.seat, env._encoding)
    return seen["observation"].astype(np.float32), env._last_reward


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    return value.item() if isinstance(value, np.generic) else value
