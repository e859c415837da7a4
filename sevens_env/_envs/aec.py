"""The PettingZoo AEC environment."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

from pettingzoo import AECEnv

from sevens_env._envs import spaces
from sevens_env._envs.fixed import with_fixed
from sevens_env._envs.illegal_moves import IllegalMoveHandler
from sevens_env._envs.options import OnIllegal, RenderMode, environment_rules, step_limit
from sevens_env._envs.resets import NOT_RESET, MatchFactory, can_compile
from sevens_env._game.game import Game, game_of, match_of
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import ObservationName, encoding_named
from sevens_env._game.observations.views import mask_of
from sevens_env._game.rules import RuleFields, RulesLike
from sevens_env._render.viewer import FRAMES_PER_SECOND, RENDER_MODES, Viewer
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.copies import DeepCopied
from sevens_env._util.errors import IllegalMoveError, SevensError, unknown
from sevens_env._util.values import true_or_false, whole_number

if TYPE_CHECKING:
    from sevens_env._engine.one_match import CompiledMatch

_TURNS_THAT_REPAY_LOADING = 200_000
_DERIVED_COST = 10  # of a turn with `features`, in plain turns


@with_fixed("rules", "render_mode", "possible_agents", "observation_spaces", "action_spaces", "state_space")
class SevensEnv(DeepCopied, AECEnv):  # type: ignore[misc]
    """Sevens for all seats, as a PettingZoo AEC environment. It checks its own calls, and needs no wrappers.

    Args:
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        render_mode: What `render` gives: text, a window or an image.
        on_illegal: "raise", or "penalize" to play the lowest legal action in place of an illegal one.
        illegal_penalty: What that costs.
        render_seat: Draw only what this seat sees.
        observation: "compact", "history" or "features".
        flat: Observations are bare arrays, and each seat's info holds its "action_mask".
        max_cycles: Truncate after this many turns for each seat.
        compiled: Whether to play on the compiled engine, which is twice as fast but takes a second or more to
            load. None switches to it at a reset, once the process has played long enough to repay that. The
            games are the same either way. A match goes on in plain Python after reset options, or a use of
            `game`, `state` or `render`.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
    """

    metadata = {  # noqa: RUF012 (PettingZoo declares it for instances)
        "name": "sevens_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
        "is_parallelizable": False,  # PettingZoo's converter needs a fixed turn order; see parallel_env
    }

    _python_turns = 0  # in this process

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
        self.rules = environment_rules(rules, rule_fields)
        self._encoding = encoding_named(observation, self.rules)
        self._matches = MatchFactory(self.rules)
        self._illegal_moves = IllegalMoveHandler(on_illegal, illegal_penalty)
        self._viewer = Viewer(render_mode)
        self.render_mode = self._viewer.mode
        last_seat = self.rules.players - 1
        self._render_seat = (
            None if render_seat is None else whole_number("render_seat", render_seat, 0, last_seat)
        )
        self._seats = {f"player_{seat}": seat for seat in range(self.rules.players)}
        self.possible_agents = list(self._seats)
        self._is_flat = true_or_false("flat", flat)
        self._is_compiled = None if compiled is None else true_or_false("compiled", compiled)
        self._most_turns = step_limit("max_cycles", max_cycles) * self.rules.players
        self._is_plain = not self._is_flat and max_cycles is None and self.render_mode != "human"
        space = spaces.observation_box if self._is_flat else spaces.masked_observation_space
        self.observation_spaces = {agent: space(self._encoding) for agent in self._seats}
        self.action_spaces = {agent: spaces.action_space() for agent in self._seats}
        self.state_space = spaces.state_box(self.rules)
        self.agents: list[str] = []
        self._game: Game | None = None
        self._match: Match | CompiledMatch | None = None

    @property
    def game(self) -> Game:
        """The match in play, with every hand. Read it or copy it, but move through `step`."""
        if self._match is None:
            raise SevensError(NOT_RESET)
        if not isinstance(self._match, Match):
            self._match = self._match.in_python()
        if self._game is None:
            self._game = game_of(self._match)
        return self._game

    def observation_space(self, agent: str) -> Any:
        """A `Dict` of "observation" and "action_mask" for `agent`, or the `Box` alone if `flat`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """`Discrete(53)` for `agent`: the cards, then the pass."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a match.

        Args:
            seed: Fixes this match, and every later one until the next seed.
            options: "deck" and "dealer" fix the first round; or "game" is a `Game` to go on from.
        """
        if isinstance(options, dict | None) and not options and self._wants_compiled():
            match: Match | CompiledMatch = self._matches.new_compiled_match(seed)
        else:
            match = self._matches.new_match(seed, options, [self._encoding])
        self._match = self._game = None  # until all is in place
        self.agents = agents = list(self._seats)
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos = self._infos(match)
        self.agent_selection = agents[match.table.seat]
        self._skip_agent_selection = None
        self._is_quiet, self._last_turn = self._is_plain, len(match.moves) + self._most_turns
        self._match = match
        if self.render_mode == "human":
            self.render()

    def _wants_compiled(self) -> bool:
        if self._is_compiled is not None:
            return self._is_compiled
        if self._match is None or self._game is not None:  # whoever reads `game` gains nothing
            return False
        SevensEnv._python_turns += len(self._match.moves) * (_DERIVED_COST if self._encoding.derive else 1)
        return SevensEnv._python_turns >= _TURNS_THAT_REPAY_LOADING and can_compile()

    def observe(self, agent: str) -> Any:
        """What `agent` knows. Its mask is all zeros unless it is to move."""
        if agent not in self._seats:
            raise SevensError(unknown("agent", agent, self._seats))
        if self._match is None:
            raise SevensError(NOT_RESET)
        seen = self._match.observe(self._seats[agent], self._encoding)
        return seen["observation"] if self._is_flat else seen

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """The agent to move, up to `max_iter` times or until every seat has left."""
        if self._match is None:
            raise SevensError(NOT_RESET)
        return self._turns(max_iter)

    def _turns(self, left: int) -> Iterator[str]:
        while self.agents and left > 0:
            left -= 1
            yield self.agent_selection

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The mover's observation (None unless `observe`), reward since its last turn, ends and info."""
        if self._match is None:
            raise SevensError(NOT_RESET)
        agent = self.agent_selection
        seen = self._match.observe(self._seats[agent], self._encoding) if observe else None
        try:
            return (
                seen["observation"] if self._is_flat and seen else seen,
                self._cumulative_rewards[agent],
                self.terminations[agent],
                self.truncations[agent],
                self.infos[agent],
            )
        except KeyError:  # every seat has left
            raise SevensError(NOT_RESET) from None

    def step(self, action: Any) -> None:
        """Take the mover's turn with `action`, which is None once its episode has ended.

        Raises:
            IllegalMoveError: The rules forbid the move. The environment is as it was.
        """
        match = self._match
        if match is None or not self.agents:
            raise SevensError(NOT_RESET)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalMoveError(f"the match is over for {agent}, so its only action is None")
            self._was_dead_step(None)
            return
        snapshot, moves, owed = match.snapshot, len(match.moves), self._cumulative_rewards
        before = self.rewards, self.terminations, self.truncations, self.infos, owed[agent]
        try:
            owed[agent] = 0.0
            if self._is_quiet and match.play_quietly(action):  # most turns leave all the zeros as they are
                self.agent_selection = self.possible_agents[match.table.seat]
                return
            self._take_turn(match, action)
        except BaseException:  # an illegal move, or Ctrl-C at whatever point
            if len(match.moves) > moves:
                match.rewind(snapshot, moves)
            self.rewards, self.terminations, self.truncations, self.infos, owed[agent] = before
            self.agent_selection, self._cumulative_rewards, self._is_quiet = agent, owed, False
            raise
        if self.render_mode == "human":
            self.render()

    def _take_turn(self, match: "Match | CompiledMatch", action: Any) -> None:
        rewards = self._illegal_moves.play(match, action)
        self._is_quiet = self._is_plain and not any(rewards)
        self.rewards = dict(zip(self._seats, rewards, strict=True))
        self._cumulative_rewards = {
            name: owed + self.rewards[name] for name, owed in self._cumulative_rewards.items()
        }
        if match.table.over:
            self.terminations = dict.fromkeys(self._seats, True)
        elif len(match.moves) >= self._last_turn:
            self.truncations = dict.fromkeys(self._seats, True)
        if match.table.over or self._is_flat:
            self.infos = self._infos(match)
        self.agent_selection = self.possible_agents[match.table.seat]

    def _infos(self, match: "Match | CompiledMatch") -> dict[str, dict[str, Any]]:
        infos: dict[str, dict[str, Any]] = {
            name: match.ending(seat) if match.table.over else {} for name, seat in self._seats.items()
        }
        if self._is_flat:
            for name, seat in self._seats.items():
                infos[name]["action_mask"] = mask_of(match.legal if seat == match.table.seat else 0)
        return infos

    def state(self) -> Bytes:
        """The full state for a critic, hidden cards included: int8 [width]."""
        return match_of(self.game).state()

    def render(self) -> str | Array | None:
        """Text under "ansi", uint8 [height, width, 3] under "rgb_array", and None under "human"."""
        return self._viewer.render(match_of(self.game), self._render_seat)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._viewer.close()
