"""One match in plain Python: its table and its past. `Game` is the public face of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sevens_env._game.cards import PASS
from sevens_env._game.chance import branch, stream
from sevens_env._game.dealing import (
    NO_DEAL,
    fix_dealer,
    fix_deck,
    redeal,
    seed_table,
    start_match,
    start_round,
)
from sevens_env._game.legality import legal_actions
from sevens_env._game.observations.checking import NO_GAME
from sevens_env._game.observations.decoding import table_seen_in
from sevens_env._game.observations.encodings import COMPACT, Encoding, state_encoding
from sevens_env._game.observations.layout import write_holders, write_house
from sevens_env._game.observations.views import Views, mask_of
from sevens_env._game.refusals import checked_action, illegal_move
from sevens_env._game.rules import Rules
from sevens_env._game.scoring import standing
from sevens_env._game.table import Table, blank_table
from sevens_env._game.turns import empties_hand, moves_at, take_turn
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError

NO_ORDER = 'the order of play is unknown in a game made from a compact observation; use observation="history"'
NOT_WHOLE = "it was made from an observation, a table or a later round, so its earlier moves are unknown"
_THE_PAST = ("layout", "pass_counts", "finish", "order", "laps", "seat")
_NO_REWARDS: list[float] = []
PLAIN_INTEGERS = (np.int64, int)


class Deal(NamedTuple):
    dealer: int
    dealt_to: bytes
    first_move: int


class Snapshot(NamedTuple):
    """A table that is never changed, and the past that led to it."""

    table: Table
    deals: tuple[Deal, ...]
    moves: int


class Match:
    """`deals` and `moves` begin with the round in which the match was taken up."""

    __slots__ = (
        "_views",
        "deals",
        "is_whole",
        "last_mover",
        "legal",
        "moves",
        "rules",
        "snapshot",
        "table",
    )

    def __init__(self, rules: Rules, table: Table) -> None:
        self.rules, self.table = rules, table
        self.deals: tuple[Deal, ...] = (Deal(table.dealer, bytes(table.dealt_to), 0),)
        self.moves = bytearray()
        self.is_whole = table.has_order and table.round == 0  # whether every deal and move is known
        self.last_mover = table.seat
        if table.has_order and any(table.turns):
            seats, actions = zip(*moves_at(table), strict=True)
            self.last_mover, self.moves = seats[-1], bytearray(actions)
        self._reread_table()

    @classmethod
    def dealt(
        cls, rules: Rules, seed: int | None, deck: list[int] | None = None, dealer: int | None = None
    ) -> "Match":
        table = blank_table(rules)
        seed_table(table, branch(stream(seed), 0))
        start_match(table)
        if dealer is not None:
            fix_dealer(table, dealer)
        if deck is not None:
            fix_deck(table, deck)
        return cls(rules, table)

    @classmethod
    def seen_in(cls, observation: Any, seed: int | None) -> "Match":
        match = cls(*table_seen_in(observation)).resampled(0, seed)
        if match.table.has_order:
            match._check_past()
        return match

    def _check_past(self) -> None:
        """Replaying the moves on the deal must give this very position."""
        replayed = self.table.copy()
        replayed.over = False
        start_round(replayed)
        for action in self.moves:
            if replayed.over or not legal_actions(replayed) >> action & 1:
                raise SevensError(NO_GAME)
            take_turn(replayed, action, [0.0] * replayed.players)
        if any(getattr(replayed, name) != getattr(self.table, name) for name in _THE_PAST):
            raise SevensError(NO_GAME)

    def _reread_table(self) -> None:
        """Renew what is kept about the table, after anything but an ordinary turn has changed it."""
        self.legal = 0 if self.table.over else legal_actions(self.table)
        self._views: Views | None = None  # until one is asked for
        self.snapshot = Snapshot(self.table.copy(), self.deals, len(self.moves))

    def note_new_deal(self) -> None:
        """Call after dealing this round's cards otherwise."""
        table = self.table
        self.deals = (*self.deals[:-1], Deal(table.dealer, bytes(table.dealt_to), self.deals[-1].first_move))
        self._reread_table()

    @property
    def round_moves(self) -> list[tuple[int, int]]:
        if not self.table.has_order:
            raise SevensError(NO_ORDER)
        return moves_at(self.table)

    def ending(self, seat: int) -> dict[str, int]:
        return {"score": self.table.totals[seat], "place": standing(self.table, seat)[0]}

    def play(self, action: Any) -> list[float]:
        table, action = self.table, checked_action(action)
        if not self.legal >> action & 1:
            raise illegal_move(table, action)
        rewards, round_before = [0.0] * table.players, table.round
        snapshot, moves = self.snapshot, len(self.moves)
        try:
            self.last_mover = table.seat
            self.moves.append(action)
            take_turn(table, action, rewards)
            if table.round == round_before:
                self.legal = 0 if table.over else legal_actions(table)
                if action == PASS and not table.hands[self.last_mover]:
                    self._views = None
                if self._views:
                    self._views.note(self.last_mover, action)
                    if table.over:
                        self._views.note_totals()
            else:
                self.deals += (Deal(table.dealer, bytes(table.dealt_to), moves + 1),)
                self._reread_table()
            return rewards
        except BaseException:  # Ctrl-C
            self.rewind(snapshot, moves)
            raise

    def play_quietly(self, action: Any) -> bool:
        """`play`, sooner, if the action is legal and pays nothing. After Ctrl-C, the caller rewinds."""
        if type(action) not in PLAIN_INTEGERS or not 0 <= (action := int(action)) <= PASS:
            return False
        table = self.table
        if not self.legal >> action & 1 or empties_hand(table, action):
            return False
        seat = self.last_mover = table.seat
        self.moves.append(action)
        take_turn(table, action, _NO_REWARDS)
        self.legal = legal_actions(table)
        if self._views is not None:
            self._views.note(seat, action)
        return True

    def positions(self) -> Iterator[tuple["Match", int]]:
        """A copy before each move, and that move."""
        if not self.is_whole:
            raise SevensError(f"this game cannot be replayed: {NOT_WHOLE}")
        table = blank_table(self.rules)
        table.deal_chance, table.dealer, table.dealt_to[:] = self.table.deal_chance, *self.deals[0][:2]
        start_round(table)
        match, deals = Match(self.rules, table), {deal.first_move: deal for deal in self.deals[1:]}
        for number, action in enumerate(self.moves[:], 1):
            yield match.copy(), action
            match.play(action)
            if number in deals:
                match.deal_again(*deals[number][:2])

    def deal_again(self, dealer: int, dealt_to: bytes) -> None:
        """Replace a round's deal, before its first move."""
        self.table.dealer, self.table.dealt_to[:] = dealer, dealt_to
        start_round(self.table)
        self.note_new_deal()

    def rewind(self, snapshot: Snapshot, moves: int) -> None:
        """Go back to when `self.snapshot` and `len(self.moves)` had these values."""
        again = self.moves[snapshot.moves : moves]
        self.table, self.deals = snapshot.table.copy(), snapshot.deals
        del self.moves[snapshot.moves :]
        self.last_mover = [self.table.seat, *(seat for seat, _ in moves_at(self.table))][-1]
        self._reread_table()
        for action in again:
            self.play(action)

    def copy(self) -> "Match":
        twin = Match.__new__(Match)
        twin.rules = self.rules
        twin.table = self.table.copy()
        twin.deals = self.deals
        twin.moves = self.moves[:]
        twin.last_mover, twin.legal, twin.snapshot = self.last_mover, self.legal, self.snapshot
        twin.is_whole, twin._views = self.is_whole, None
        return twin

    def __deepcopy__(self, _: Any) -> "Match":
        return self.copy()

    def resampled(self, seat: int, seed: int | None) -> "Match":
        twin = self.copy()
        seed_table(twin.table, stream(seed))
        if not redeal(twin.table, seat):
            raise SevensError(NO_DEAL)
        twin.note_new_deal()
        return twin

    def observe(self, seat: int, encoding: Encoding = COMPACT) -> dict[str, Array]:
        table, views = self.table, self._views
        if views is None:
            views = self._views = Views(table)
        if encoding is COMPACT and seat == table.seat:
            return views.movers(self.legal)
        if encoding.needs_order and not table.has_order:
            raise SevensError(NO_ORDER)
        seen = views.seen_by(seat, encoding.source)
        if encoding.derive is not None:
            seen = encoding.from_source(seen[np.newaxis])[0]
        return {"observation": seen, "action_mask": mask_of(self.legal if seat == table.seat else 0)}

    def state(self, seat: int = 0) -> Bytes:
        encoding = state_encoding(self.rules)
        state = bytearray(self.observe(seat)["observation"]).ljust(encoding.size)
        write_holders(state, self.table, seat)
        if encoding.is_wide:
            write_house(state, encoding.house, self.table, seat)
        return np.frombuffer(state, np.int8)
