"""`Game`: one match, with no framework."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sevens_env._base.arrays import Bytes
from sevens_env._base.errors import IllegalMoveError, SevensError
from sevens_env._base.files import PathLike
from sevens_env._base.values import whole_number
from sevens_env._core.cards import ACTIONS, cards_in, checked_deck
from sevens_env._core.chance import branch, stream
from sevens_env._core.dealing import NO_DEAL, fix_dealer, fix_deck, redeal, seed_table, start_match
from sevens_env._core.decoding import table_seen_in
from sevens_env._core.legality import legal_actions
from sevens_env._core.observation import (
    OBSERVATION_SIZE,
    STATE_SIZE,
    write_mask,
    write_play,
    write_round,
    write_state,
)
from sevens_env._core.refusals import broken_rule, checked_action
from sevens_env._core.rules import Rules, RulesLike, resolve_rules
from sevens_env._core.scoring import standing
from sevens_env._core.table import Table
from sevens_env._core.turns import take_turn

_INT8 = np.dtype(np.int8)


class Deal(NamedTuple):
    dealer: int
    dealt_to: bytes
    first_move: int


class Game:
    """A match of Sevens. `deck` and `dealer` fix the first round, and `seed` all that is left to chance."""

    def __init__(
        self,
        rules: RulesLike = None,
        seed: int | None = None,
        *,
        deck: Iterable[int | str] | None = None,
        dealer: int | None = None,
        **rule_fields: Any,
    ) -> None:
        resolved = resolve_rules(rules, rule_fields)
        table = Table(resolved)
        seed_table(table, branch(stream(seed), 0))
        start_match(table)
        if dealer is not None:
            fix_dealer(table, whole_number("dealer", dealer, 0, resolved.players - 1))
        if deck is not None:
            fix_deck(table, checked_deck(deck))
        self._sit_at(resolved, table)

    def _sit_at(self, rules: Rules, table: Table) -> None:
        self._rules = rules
        self._table = table
        self._deals = [Deal(table.dealer, bytes(table.dealt_to), 0)]
        self._moves = bytearray()
        self._last_mover = 0
        self._has_history = True
        self._reread_table()

    def _reread_table(self) -> None:
        """Renew what is cached about the table, after anything but an ordinary turn has changed it."""
        self._legal = 0 if self._table.over else legal_actions(self._table)
        # The parts of each seat's observation that hold for a round, written when first asked for.
        self._round_views: list[bytearray | None] = [None] * self._rules.players

    @classmethod
    def _at(cls, rules: Rules, table: Table) -> "Game":
        game = cls.__new__(cls)
        game._sit_at(rules, table)
        return game

    @classmethod
    def from_observation(cls, observation: Any, seed: int | None = None) -> "Game":
        """A game that agrees with an observation, with the observer as seat 0."""
        game = cls._at(*table_seen_in(observation))
        game._has_history = False
        return game.resample(0, seed)

    @staticmethod
    def load(path: PathLike) -> "Game":
        """The game in a record, after its last move."""
        from sevens_env._core.record import read_record

        return read_record(path)[1]

    def save(self, path: PathLike, names: Sequence[str] | None = None) -> None:
        """Write the rules, deals and moves so far as a JSON record, with a name for each seat if given."""
        from sevens_env._core.record import write_record

        write_record(path, self, names)

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def seat(self) -> int:
        """The seat to move; once the match is over, the seat that moved last."""
        return self._table.seat

    @property
    def round(self) -> int:
        """The round being played, from 0."""
        return self._table.round

    @property
    def over(self) -> bool:
        return self._table.over

    @property
    def scores(self) -> list[int]:
        """Each seat's total over the finished rounds."""
        return self._table.totals[: self._rules.players]

    @property
    def places(self) -> list[int]:
        """Each seat's place by `scores`, from 1; equal totals share a place."""
        return [standing(self._table, seat)[0] for seat in range(self._rules.players)]

    def hand(self, seat: int) -> list[int]:
        return cards_in(self._table.hands[self._checked_seat(seat)])

    def legal_actions(self) -> list[int]:
        """Sorted card ids; `[PASS]` when the mover is stuck, and `[]` when the match is over."""
        return cards_in(self._legal)

    def play(self, action: int) -> list[float]:
        """Take the mover's turn, and return the reward that it pays to each seat."""
        table, action = self._table, checked_action(action)
        if not self._legal >> action & 1:
            if table.over:
                raise IllegalMoveError("the match is over, so no move is legal")
            raise IllegalMoveError(f"player_{table.seat} {broken_rule(table, action)}")
        rewards = [0.0] * table.players
        self._last_mover, round_before = table.seat, table.round
        self._moves.append(action)
        take_turn(table, action, rewards)
        if table.round == round_before and not table.over:
            self._legal = legal_actions(table)
            return rewards
        if not table.over:
            self._deals.append(Deal(table.dealer, bytes(table.dealt_to), len(self._moves)))
        self._reread_table()
        return rewards

    def observe(self, seat: int) -> dict[str, Bytes]:
        """What a seat knows, as agents take it; the mask is all zeros unless the seat is to move."""
        return self._observe(self._checked_seat(seat))

    def copy(self) -> "Game":
        twin = Game._at(self._rules, self._table.copy())
        twin._deals, twin._moves = self._deals[:], self._moves[:]
        twin._last_mover, twin._has_history = self._last_mover, self._has_history
        return twin

    __copy__ = copy

    def resample(self, seat: int, seed: int | None = None) -> "Game":
        """A copy with the hidden cards, and later rounds, dealt anew in agreement with all `seat` knows."""
        twin = self.copy()
        seed_table(twin._table, stream(seed))
        if not redeal(twin._table, self._checked_seat(seat)):
            raise SevensError(NO_DEAL)
        twin._reread_table()
        twin._deals[-1] = twin._deals[-1]._replace(dealt_to=bytes(twin._table.dealt_to))
        return twin

    def _checked_seat(self, seat: int) -> int:
        return whole_number("seat", seat, 0, self._rules.players - 1)

    def _observe(self, seat: int) -> dict[str, Bytes]:
        table, observation, mask = self._table, self._round_views[seat], bytearray(ACTIONS)
        if observation is None:
            observation = self._round_views[seat] = bytearray(OBSERVATION_SIZE)
            write_round(observation, table, seat)
        observation = observation.copy()
        write_play(observation, table, seat)
        if seat == table.seat:
            write_mask(mask, self._legal)
        return {
            "observation": np.ndarray(OBSERVATION_SIZE, _INT8, observation),
            "action_mask": np.ndarray(ACTIONS, _INT8, mask),
        }

    def _state(self) -> Bytes:
        state = bytearray(STATE_SIZE)
        write_state(state, self._table)
        return np.frombuffer(state, _INT8)
