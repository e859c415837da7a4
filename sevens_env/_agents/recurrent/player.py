"""A policy with a state, as a player.

Whoever plays whole matches keeps the states, and calls `choose_with`. Anyone else may ask about a single
position, as of any player: the state is then rebuilt from the moves that its `history` holds.
"""

from typing import Self

import numpy as np

from sevens_env._agents.agent import Agent, player_of, playing_as
from sevens_env._agents.player import Player, encoded
from sevens_env._agents.policies import ForeignPlayer, PolicyPlayer, State
from sevens_env._agents.trials import trial_positions
from sevens_env._game.legality import is_forced
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import HISTORY, Requirements
from sevens_env._game.observations.layout import ROUND
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError, rows_of


class RecurrentPlayer(PolicyPlayer):
    """`cell` takes one step, on its own encoding."""

    def __init__(self, cell: ForeignPlayer) -> None:
        super().__init__(cell.name, cell.deterministic)
        self.cell, self.encoding = cell, HISTORY.in_width(cell.encoding.is_wide)
        self.thread_safe, self.adapts = cell.thread_safe, cell.adapts
        self.sha256, self.learned, self.origin = cell.sha256, cell.learned, cell.origin
        self._known_state: State | None = None

    @property
    def observation(self) -> str:
        return self.cell.encoding.name

    @property
    def introduction(self) -> str:
        return f"{self.name}, to rebuild its state from the round's moves,"

    def under(self, requirements: Requirements) -> Player:
        cell, encoding = self.cell.under(requirements), HISTORY.in_width(requirements.is_wide)
        is_same = cell is self.cell and encoding is self.encoding
        return self if is_same else self.with_changes(cell=cell, encoding=encoding)

    def in_match(self, match: Match) -> Self:
        return self.with_changes(_known_state=self.state_in(match, match.table.seat))

    def choose_with(
        self, state: State, observations: Array, masks: Bytes, chances: Array
    ) -> tuple[Array, State]:
        """`choose` and the next state, from rows in the cell's encoding."""
        from sevens_env._agents.networks.slots import by_slot

        logits, state = self._step(observations, masks, state)
        return self.picked(by_slot(logits / self.temperature, masks), observations, masks, chances), state

    def scores_along(self, observations: Array, masks: Bytes, starts: Array) -> tuple[Array, Array]:
        """`scores` for whole episodes, one after another, in the cell's encoding."""
        from sevens_env._agents.networks.slots import by_slot

        logits, state = np.empty(masks.shape), self.cell.initial_state(int(starts.sum()))
        for rows in turns_in(starts):
            logits[rows], state = self._step(
                observations[rows], masks[rows], rows_in(state, slice(len(rows)))
            )
        return by_slot(logits / self.temperature, masks)

    def _step(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State]:
        outputs, state = self.cell.step(observations, masks, state)
        if self.cell.forced_moves:  # what it says of a forced move does not matter
            outputs = np.where(masks.sum(axis=1, keepdims=True) > 1, outputs, masks)
        return self.cell.as_logits(outputs, observations, masks), state

    def logits(self, observations: Array, masks: Bytes) -> Array:
        if not len(masks):
            return np.zeros(masks.shape)
        state = self._known_state or self._state_seen_in(observations)
        return self._step(encoded(observations, self.encoding, self.cell.encoding), masks, state)[0]

    def _state_seen_in(self, histories: Bytes) -> State:
        from sevens_env._engine import batch

        tables, zeros = batch.tables_seen_in(histories, self.encoding), np.zeros(len(histories), np.int64)
        batch.redeal(tables, zeros, zeros, zeros)  # any deal will do, since the seat saw none of it
        return self.state_at(tables, zeros)

    def state_at(self, tables: Array, seats: Array) -> State:
        """Of one seat at each table, after its turns so far."""
        from sevens_env._engine import batch
        from sevens_env._engine.replaying import earlier_turns

        if tables["round"].any() or not tables["has_order"].all():
            raise self._unknown_past()
        state = self.cell.initial_state(len(tables))
        for past, rows in earlier_turns(tables, seats, self.cell.forced_moves):
            with rows_of(rows):
                seen = batch.observe(past, rows, self.cell.encoding)
                state = with_rows(state, rows, self.cell.step(*seen, rows_in(state, rows))[1])
        return state

    def state_in(self, match: Match, seat: int) -> State:
        """The same for one seat of a match that knows all its rounds."""
        if not match.is_whole:
            raise self._unknown_past()
        state = self.cell.initial_state(1)
        for before, _ in match.positions():
            if before.table.seat == seat and (self.cell.forced_moves or not is_forced(before.legal)):
                observation, mask = before.observe(seat, self.cell.encoding).values()
                state = self.cell.step(observation[np.newaxis], mask[np.newaxis], state)[1]
        return state

    def _unknown_past(self) -> SevensError:
        return SevensError(
            f"{self.name} keeps a state over the whole match, and the moves that led to this position are "
            "not all known here. It can take up a first round that has its order of play; in a longer "
            "match, it must play from the start, as in evaluate or as an environment's opponent"
        )

    def trials(self) -> tuple[Array, Bytes]:
        """Those of the trial positions that it can be asked about."""
        histories, masks = trial_positions(self.encoding)
        return histories[histories[:, ROUND] == 0], masks[histories[:, ROUND] == 0]


def caught_up(agent: Agent, match: Match) -> Agent:
    """For the turn that is due, in whatever round. A state follows from the moves, so undo need keep none."""
    player = player_of(agent)
    return playing_as(agent, player.in_match(match)) if isinstance(player, RecurrentPlayer) else agent


def turns_in(starts: Array) -> list[Array]:
    """For each turn, its rows. The longest episodes come first, so those that end drop off the back."""
    firsts = np.flatnonzero(starts)
    lengths = np.diff(firsts, append=len(starts))
    firsts = firsts[np.argsort(-lengths, kind="stable")]
    return [firsts[: (lengths > turn).sum()] + turn for turn in range(lengths.max())]


def rows_in(state: State, rows: Array | slice) -> State:
    return tuple(part[rows] for part in state)


def with_rows(state: State, rows: Array, values: State) -> State:
    """In place, unless a step has answered in a higher precision than it began with."""
    pairs = list(zip(state, values, strict=True))
    parts = tuple(part.astype(np.promote_types(part.dtype, new.dtype), copy=False) for part, new in pairs)
    for part, new in zip(parts, values, strict=True):
        part[rows] = new
    return parts
