"""One match on the compiled engine, with as much of `Match` as the PettingZoo forms use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sevens_env._engine.batch import derived
from sevens_env._engine.compiling import inlined, kernel, kernel_for
from sevens_env._engine.observe import show, write_mask
from sevens_env._engine.records import blank_tables, python_table
from sevens_env._game.cards import ACTIONS, PASS, lowest_card
from sevens_env._game.chance import branch
from sevens_env._game.dealing import seed_table, start_match
from sevens_env._game.legality import legal_actions
from sevens_env._game.match import PLAIN_INTEGERS, Match
from sevens_env._game.observations.encodings import Encoding
from sevens_env._game.refusals import checked_action, illegal_move
from sevens_env._game.rules import Rules
from sevens_env._game.scoring import standing
from sevens_env._game.turns import take_turn, would_end_round
from sevens_env._util.arrays import Array

_INT8 = np.dtype(np.int8)
_TABLES, _BYTES = blank_tables(1, Rules()), np.empty(1, _INT8)  # examples of their types


@dataclass(slots=True)
class _Status:
    seat: int = 0
    over: bool = False


class CompiledMatch:
    """Its seed and moves are the truth, from which the table can be made again, here or in Python."""

    snapshot: Any = None  # the seed is enough to rewind to

    def __init__(self, rules: Rules, seed: int, stream: int) -> None:
        self._rules, self._seed, self._stream = rules, seed, stream
        self._tables, self._rewards = blank_tables(1, rules), np.zeros(rules.players)
        self.table, self.moves = _Status(), bytearray()
        self.rewind(None, 0)

    def in_python(self) -> Match:
        match = Match.dealt(self._rules, self._seed)
        for action in self.moves:
            match.play(action)
        return match

    def rewind(self, _snapshot: object, moves: int) -> None:
        again, self.moves = self.moves[:moves], bytearray()
        self.legal, self._quiet, self.table.seat, self.table.over = _deal(self._tables, self._stream)
        for action in again:
            self._take(action)

    def play(self, action: Any) -> list[float]:
        """After Ctrl-C, the caller rewinds."""
        action = checked_action(action)
        if not self.legal >> action & 1:
            raise illegal_move(python_table(self._tables, 0, self._rules), action)
        self._rewards.fill(0)
        self._take(action)
        rewards: list[float] = self._rewards.tolist()
        return rewards

    def play_quietly(self, action: Any) -> bool:
        if (
            type(action) in PLAIN_INTEGERS
            and 0 <= (action := int(action)) <= PASS
            and self._quiet >> action & 1
        ):
            self._take(action)
            return True
        return False

    def _take(self, action: int) -> None:
        table = self.table
        self.moves.append(action)
        self.legal, self._quiet, table.seat, table.over = _play(self._tables, action, self._rewards)

    def observe(self, seat: int, encoding: Encoding) -> dict[str, Array]:
        seen, mask = np.empty(encoding.source.size, _INT8), np.empty(ACTIONS, _INT8)
        _show(self._tables, seat, seen, mask, *encoding.plan)
        if encoding.derive is not None:
            seen = derived(seen[np.newaxis], encoding)[0]
        return {"observation": seen, "action_mask": mask}

    def ending(self, seat: int) -> dict[str, int]:
        score, place = _score_and_place(self._tables, seat)
        return {"score": score, "place": place}


@inlined
def _turn_at(table: Any) -> tuple[int, int, int, bool]:
    """The legal actions; the same, unless one would end the round; the mover; and whether all is over."""
    legal = 0 if table.over else legal_actions(table)
    return legal, 0 if legal and would_end_round(table, lowest_card(legal)) else legal, table.seat, table.over


@kernel
def _deal(tables: Array, stream: int) -> tuple[int, int, int, bool]:
    seed_table(tables[0], branch(stream, 0))
    start_match(tables[0])
    return _turn_at(tables[0])


@kernel_for(_TABLES, 0, np.empty(1))
def _play(tables: Array, action: int, rewards: Any) -> tuple[int, int, int, bool]:
    take_turn(tables[0], action, rewards)
    return _turn_at(tables[0])


@kernel_for(_TABLES, 0, _BYTES, _BYTES, 0, False)
def _show(tables: Array, seat: int, observation: Array, mask: Array, house: int, has_order: bool) -> None:
    show(tables[0], seat, observation, mask, (house, has_order))
    if seat != tables[0].seat:
        write_mask(mask, 0)


@kernel
def _score_and_place(tables: Array, seat: int) -> tuple[int, int]:
    return tables[0].totals[seat], standing(tables[0], seat)[0]
