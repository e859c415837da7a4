"""`Agent`: the class that users call and subclass, and the ways between it and a `Player`."""

import copy
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from sevens_env._agents.player import Player, prepared
from sevens_env._game.chance import checked_seed
from sevens_env._game.observations.checking import plainly_legal
from sevens_env._game.observations.encodings import COMPACT, Requirements, encoding_named
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.errors import BatchError, SevensError, blaming

_NO_REQUIREMENTS = Requirements()


class Agent:
    """A player that sees observations and masks, and nothing else.

    `load_agent` and `policy_agent` return one. To write your own, subclass it and define `act`; `__init__`
    need not be called. It is asked about many games at once, so it must keep no state between moves;
    `recurrent_agent` makes one that does.

    Attributes:
        observation: The encoding that it is given: "compact", "history" or "features". Some house rules make
            it wider.
        name: What results and errors call it; by default, the class's name.
        deterministic: Whether a position always gets the same move. Results record it.
    """

    observation: str = "compact"
    name: str = ""
    deterministic: bool = False

    def __init__(self, name: str = "", deterministic: bool = False) -> None:
        self.name, self.deterministic = name or self.name, deterministic or self.deterministic

    def __repr__(self) -> str:
        return f"<Agent {self.name or type(self).__name__}>"

    def __call__(self, observation: Mapping[str, Any]) -> int:
        """A legal action for one dict with "observation" and "action_mask", as environments give it.

        Raises:
            SevensError: The observation holds less than the agent needs, or the mask is not its own.
            AgentError: The agent failed, or chose an illegal action.
        """
        player = player_of(self)
        try:
            seen, mask = observation["observation"], observation["action_mask"]
        except (LookupError, TypeError):
            raise SevensError(
                f"{player.name} takes a dict with the keys 'observation' and 'action_mask'"
            ) from None
        if (
            player.encoding is COMPACT
            and (legal := plainly_legal(seen, mask))
            and player.under(_NO_REQUIREMENTS) is player
        ):
            return player.choose_one(seen, legal, self._chances(None))
        return int(self._ask(player, [seen], [mask])[0])

    def act(self, observations: Any, masks: Any) -> Array:
        """A legal action for each row, as int64 [row].

        Args:
            observations: [row, width]. A loaded agent takes `history` in place of any other encoding.
            masks: [row, 53], non-zero for each legal action.

        Raises:
            SevensError: The observations hold less than the agent needs, or a mask is not its row's.
        """
        if not isinstance(self, LoadedAgent):
            raise SubclassPlayer.lacking_act(self)
        return self._ask(self._player, observations, masks)

    def probabilities(self, observations: Any, masks: Any) -> Array:
        """The probability of each action, [row, 53], zero on illegal ones.

        `observations` and `masks` are as for `act`. An agent without a policy to read gives 1 to the move
        that one call chooses.
        """
        player, rows, legal = prepared(player_of(self), observations, masks)
        probabilities = type(player).probabilities if isinstance(self, LoadedAgent) else Player.probabilities
        return probabilities(player, rows, legal, self._chances(len(rows)))

    def _ask(self, player: Player, observations: Any, masks: Any) -> Array:
        player, rows, legal = prepared(player, observations, masks)
        return player.choose_few(rows, legal, self._chances(len(rows)))

    def _chances(self, count: int | None) -> Any:
        return np.random.default_rng().random(count)


def _of_the_player(name: str) -> Any:
    return property(
        lambda self: getattr(self._player, name), lambda self, value: setattr(self._player, name, value)
    )


class LoadedAgent(Agent):
    name, deterministic = _of_the_player("name"), _of_the_player("deterministic")
    observation: Any = property(lambda self: self._player.observation)

    def __init__(self, player: Player, seed: int | None) -> None:
        self._player, self._random = player, np.random.default_rng(checked_seed(seed))

    def __copy__(self) -> "LoadedAgent":
        twin = type(self)(copy.copy(self._player), 0)
        twin._random = copy.deepcopy(self._random)
        return twin

    def _chances(self, count: int | None) -> Any:
        return self._random.random(count)


class SubclassPlayer(Player):
    """A user's subclass of `Agent`. It gets copies, and each answer is checked."""

    thread_safe = False

    def __init__(self, agent: Agent) -> None:
        super().__init__(str(agent.name or type(agent).__name__), bool(agent.deterministic))
        self._agent = agent
        with blaming(f"agent {self.name}"):
            self.encoding = encoding_named(agent.observation)
        if getattr(agent.act, "__func__", None) is Agent.act:
            raise self.lacking_act(agent)

    @staticmethod
    def lacking_act(agent: Agent) -> SevensError:
        name = agent.name or type(agent).__name__
        return SevensError(f"the agent {name} must define act(self, observations, masks)")

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        def ask(rows: slice) -> Any:
            return self._agent.act(observations[rows].copy(), masks[rows].copy())

        return self.checked_answer(self.answer_of(ask, observations, masks), observations, masks)

    @property
    def states_its_policy(self) -> bool:
        return type(self._agent).probabilities is not Agent.probabilities

    def probabilities(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        if not self.states_its_policy:
            return super().probabilities(observations, masks, chances)

        def ask(rows: slice) -> Any:
            return self._agent.probabilities(observations[rows].copy(), masks[rows].copy())

        answer = as_array(self.answer_of(ask, observations, masks))
        if answer.shape != masks.shape or answer.dtype.kind not in "biuf":
            raise BatchError(
                f"agent {self.name} gave probabilities of shape {answer.shape}, not {masks.shape}."
            )
        sound = (answer >= 0).all(axis=1) & (np.abs((answer * masks).sum(axis=1) - 1) < 0.01)
        if not sound.all():
            what = "gave probabilities that do not add up to 1 over the legal actions"
            raise self.fault(what, observations, masks, int(sound.argmin()))
        return (answer * masks).astype(np.float64)


def agent_for(player: Player, seed: int | None) -> Agent:
    return LoadedAgent(player, seed)


def player_of(agent: Agent) -> Player:
    return agent._player if isinstance(agent, LoadedAgent) else SubclassPlayer(agent)


def playing_as(agent: Agent, player: Player) -> Agent:
    """Another player, with the same source of random choices."""
    twin = LoadedAgent(player, 0)
    twin._random = cast(LoadedAgent, agent)._random
    return twin


def reseeded(agent: Agent, seed: int | None) -> Agent:
    if isinstance(agent, LoadedAgent) and seed is not None:
        agent._random = np.random.default_rng(checked_seed(seed))
    return agent
