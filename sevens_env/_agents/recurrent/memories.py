"""The states of the recurrent players at an array of tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._agents.policies import State
from sevens_env._agents.recurrent.player import RecurrentPlayer, rows_in, with_rows
from sevens_env._engine.records import take
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import rows_of


class _Memory(NamedTuple):
    slots: Array  # [table, seat]: its row in `state`, or -1 until the player first sits there
    state: State


class Memories:
    def __init__(self) -> None:
        self._of: dict[Player, _Memory] = {}

    def copy(self) -> "Memories":
        twin = Memories()
        for player, (slots, state) in self._of.items():
            twin._of[player] = _Memory(slots.copy(), tuple(part.copy() for part in state))
        return twin

    def begin(self, tables: Array, rows: Array, agents: Sequence[Player], lineups: Array) -> "Memories":
        """Seat the agents at `rows`, and forget any player who is not among them."""
        self._of = {player: memory for player, memory in self._of.items() if player in agents}
        for index, agent in enumerate(agents):
            if isinstance(agent, RecurrentPlayer):
                is_seated = np.arange(MAX_PLAYERS) < (tables["players"] * ~tables["over"])[rows, np.newaxis]
                at, seats = np.nonzero((lineups[rows] == index) & is_seated)
                if len(at):
                    with rows_of(rows[at]):
                        state = agent.state_at(take(tables, rows[at]), seats.copy())
                    self._put(agent, (rows[at], seats), state, len(tables))
        return self

    def _put(self, agent: Player, places: tuple[Array, Array], given: State, tables: int) -> None:
        blank = np.full((tables, MAX_PLAYERS), -1), rows_in(given, slice(0))
        slots, state = self._of.get(agent, blank)
        if len(new := np.flatnonzero(slots[places] < 0)):
            slots[places[0][new], places[1][new]] = len(state[0]) + np.arange(len(new))
            state = tuple(map(np.concatenate, zip(state, rows_in(given, new), strict=True)))
        self._of[agent] = _Memory(slots, with_rows(state, slots[places], given))

    def choose(
        self, agent: RecurrentPlayer, places: tuple[Array, Array], seen: tuple[Array, Bytes], chances: Array
    ) -> Array:
        """For some tables and their movers' seats, whose states move on."""
        slots, state = self._of[agent]
        actions, after = agent.choose_with(rows_in(state, slots[places]), *seen, chances)
        self._of[agent] = _Memory(slots, with_rows(state, slots[places], after))
        return actions
