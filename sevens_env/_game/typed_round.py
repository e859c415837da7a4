"""Typed moves, checked one by one, so that an error names the first that cannot be."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from sevens_env._game.cards import DECK_SIZE, PASS, SEVENS, CardSet, card_name, card_names, cards_in
from sevens_env._game.dealing import dealt_sizes
from sevens_env._game.legality import actions_from, cards_fitting, may_choose_to_pass
from sevens_env._game.rules import Rules, deck_in, rule_codes
from sevens_env._game.table import Table
from sevens_env._game.turns import ends_round, is_knocked_out, next_seat
from sevens_env._util.errors import SevensError

HOW_TO_GIVE_CARDS = 'by seat, clockwise from you: face_up={1: "7D 7S"}, or --face-up "1: 7D 7S"'
_CHECK_PASSES = "Seats are counted from the moves, so check that no pass is left out"


class RoundOverError(SevensError):
    """The moves are sound, but leave seat 0 nothing more to play."""


class TypedRound(NamedTuple):
    rules: Rules
    hand: CardSet  # as now held, or as dealt
    moves: list[int]
    face_up: list[CardSet]


def who(seat: int) -> str:
    return f"seat {seat}" if seat else "you"


class CheckedMoves:
    """One reading of what was told: from this first mover and, if seats can be skipped, these hand sizes."""

    def __init__(self, typed: TypedRound, first: int, sizes: Sequence[int] | None) -> None:
        self._typed, self._rules, self._sizes, players = typed, typed.rules, sizes, typed.rules.players
        self._codes, self._deck = rule_codes(typed.rules), deck_in(typed.rules)
        self._layout = SEVENS & self._deck if typed.rules.opening == "laid" else 0
        self._put_down = [cards & self._layout for cards in typed.face_up]
        self._lacks: list[dict[int, str]] = [{} for _ in range(players)]  # with how each seat showed it
        self._passes, self.moves_checked = [0] * players, 0
        self.movers, self._has_ended = self._movers_from(first)
        own_moves = {action for seat, action in zip(self.movers, typed.moves, strict=False) if not seat}
        self._dealt = typed.hand | self._put_down[0] | sum(1 << card for card in own_moves - {PASS})

    def _movers_from(self, first: int) -> tuple[list[int], bool]:
        """The seat of each move, then the seat to move, unless the round has ended."""
        players, movers, passes = self._rules.players, [first], [0] * self._rules.players
        sizes = self._sizes or [len(self._typed.moves) + DECK_SIZE] * players
        left = [size - cards.bit_count() for size, cards in zip(sizes, self._put_down, strict=True)]
        for action in self._typed.moves:
            seat = movers[-1]
            if action == PASS and is_knocked_out(passes[seat], self._rules.passes, self._rules.knockout):
                left[seat] = 0
            left[seat], passes[seat] = left[seat] - (action != PASS), passes[seat] + (action == PASS)
            if ends_round(left.count(0), players, self._codes["scoring"]):
                return movers, True
            movers.append(next_seat(left, seat, players))
        return movers, False

    def check(self, must_be_our_turn: bool) -> None:
        moves = self._typed.moves
        for number, (seat, action) in enumerate(zip(self.movers, moves, strict=False), 1):
            if fault := self._fault(seat, action) or self._follow(seat, action, number):
                raise SevensError(
                    f"move {number} ({card_name(action)}, by {who(seat)}) cannot be: {fault}. {_CHECK_PASSES}"
                )
            self.moves_checked = number
        if len(self.movers) < len(moves):
            raise SevensError(f"move {len(self.movers) + 1} cannot be: the round was over. {_CHECK_PASSES}")
        if self._has_ended:
            raise RoundOverError("the round is over: one seat is left")
        if self._sizes and self._put_down[0].bit_count() == self._sizes[0]:
            raise RoundOverError("the round is over for you")
        if must_be_our_turn and self.movers[-1]:
            raise SevensError(
                f"after these moves it is seat {self.movers[-1]}'s turn, not yours. {_CHECK_PASSES}"
            )
        if (
            not self._layout
            and self._rules.opening != "any"
            and bool(self._dealt & self._fitting) != (self.movers[0] == 0)
        ):
            raise SevensError(f"the round opens with {self._rules.opening}, so its holder moves first")
        if unused := sum(self._typed.face_up) & ~self._layout:
            raise SevensError(
                f"face_up has {card_names(cards_in(unused))}, but these moves put no such card down"
            )

    @property
    def _fitting(self) -> CardSet:
        return cards_fitting(
            self._layout, self._deck, *(self._codes[name] for name in ("opening", "ace", "build", "knockout"))
        )

    def _may_pass(self, seat: int) -> bool:
        return may_choose_to_pass(self._layout, self._passes[seat], self._rules.passes)

    def _fault(self, seat: int, action: int) -> str | None:
        rules, largest = self._rules, max(dealt_sizes(0, self._rules))
        if not self._sizes and self._layout and not self._dealt & ~self._layout:
            return "the round was over, since you had played all your cards"
        if not self._sizes and max(map(int.bit_count, self._put_down)) == largest:
            return "the round was over, since a seat had played a whole hand"
        if not self._layout and rules.opening not in ("any", card_name(action)):
            return f"the round opens with {rules.opening}"
        legal = actions_from(
            self._dealt & ~self._layout, self._fitting, rules.sevens_first, self._may_pass(seat)
        )
        held = card_names(cards_in(legal & self._dealt))
        if action == PASS:
            return f"you held {held}, which fitted" if seat == 0 and not legal >> PASS & 1 else None
        if self._layout >> action & 1:
            earlier = self._typed.moves.index(action)
            return (
                f"it was played at move {earlier + 1}" if earlier < self.moves_checked else "it lay face up"
            )
        if not self._fitting >> action & 1:
            return f"it did not fit the layout, which took only {card_names(cards_in(self._fitting))}"
        if sum(self._typed.face_up) >> action & 1:
            return "face_up says that it went down later, with no move"
        if seat == 0:
            return None if legal >> action & 1 else f"you held {held}, and sevens go first"
        return "it is in your hand" if self._typed.hand >> action & 1 else self._lacks[seat].get(action)

    def _follow(self, seat: int, action: int, number: int) -> str | None:
        if action == PASS:
            lacking = 0 if self._may_pass(seat) else self._fitting
            reason = f"that seat passed at move {number}, when it fitted"
            is_out = is_knocked_out(self._passes[seat], self._rules.passes, self._rules.knockout)
            self._passes[seat] += 1
            if is_out and number < len(self.movers) and (fault := self._knock_out(seat, number)):
                return fault
        else:
            lacking = SEVENS if self._rules.sevens_first and not SEVENS >> action & 1 else 0
            reason = f"that seat played {card_name(action)} at move {number}, and sevens go first"
            self._layout |= 1 << action
            self._put_down[seat] |= 1 << action
        self._lacks[seat] = dict.fromkeys(cards_in(lacking), reason) | self._lacks[seat]
        homeless = [card for card in self._hidden_fitting if all(card in lacks for lacks in self._lacks[1:])]
        return f"nobody could then hold {card_names(homeless)}, which you do not" if homeless else None

    def _knock_out(self, seat: int, number: int) -> str | None:
        assert self._sizes
        cards = (self._typed.face_up[seat] if seat else self._dealt) & ~self._layout
        left = self._sizes[seat] - self._put_down[seat].bit_count()
        if not cards:
            raise SevensError(
                f"move {number} knocks seat {seat} out, so give its {left} cards {HOW_TO_GIVE_CARDS}"
            )
        if cards.bit_count() != left:
            return f"it knocks that seat out with {left} cards, not {cards.bit_count()}"
        if cards & self._fitting:
            return f"that seat held {card_names(cards_in(cards & self._fitting))}, which fitted"
        self._layout |= cards
        self._put_down[seat] |= cards
        return None

    @property
    def _hidden_fitting(self) -> list[int]:
        return cards_in(self._fitting & ~self._dealt)

    def _has_room(self, sizes: list[int]) -> bool:
        """Whether hands dealt so large can hold the cards that anything is known about: Hall's condition."""
        room = [size - cards.bit_count() for size, cards in zip(sizes, self._put_down, strict=True)]
        moves, cards = self._typed.moves, self._hidden_fitting
        may_be_out = range(len(sizes)) if self._sizes else self.movers[-2:-1] * (moves[-1:] != [PASS])
        if sizes[0] != self._dealt.bit_count() or any(
            left < (seat not in may_be_out) for seat, left in enumerate(room)
        ):
            return False

        def room_for(some: tuple[int, ...]) -> int:
            return sum(room[seat] for seat in range(1, len(sizes)) if set(some) - self._lacks[seat].keys())

        subsets = (some for count in range(1, len(cards) + 1) for some in combinations(cards, count))
        return all(room_for(some) >= len(some) for some in subsets)

    def possible_dealers(self) -> list[int]:
        """The dealer matters only where it decides who has an extra card, or who moves first."""
        rules = self._rules
        if self._dealt.bit_count() not in (usual := sorted(set(dealt_sizes(0, rules)))):
            raise SevensError(
                f"you hold {(self._dealt & ~self._layout).bit_count()} cards and have played "
                f"{self._put_down[0].bit_count()}, but with {rules.players} players a hand has "
                f"{' or '.join(map(str, usual))}. Check the hand. {_CHECK_PASSES}"
            )
        seats = [(self.movers[0] - 1) % rules.players] if rules.opening == "any" else range(rules.players)
        dealt = {seat: dealt_sizes(seat, rules) for seat in seats}
        possible = [
            seat
            for seat, sizes in dealt.items()
            if self._sizes in (None, tuple(sizes)) and self._has_room(sizes)
        ]
        if not possible:
            raise SevensError(
                "no deal agrees with your hand's size and the cards that each seat has played. "
                f"{_CHECK_PASSES}"
            )
        return possible

    def deal(self, table: Table) -> None:
        """Give each seat its known cards, and any others to make up its hand."""
        spare = cards_in(self._deck & ~self._dealt & ~self._layout)
        for seat, size in enumerate(dealt_sizes(table.dealer, self._rules)):
            known = cards_in(self._put_down[seat] if seat else self._dealt)
            for card in known + [spare.pop() for _ in range(size - len(known))]:
                table.dealt_to[card] = seat
