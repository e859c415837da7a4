"""A round as seat 0 tells it: its own hand, and everyone's moves."""

from collections.abc import Collection
from itertools import combinations
from typing import Any

from sevens_env._base.errors import SevensError, blaming, shown
from sevens_env._base.values import whole_number
from sevens_env._core.cards import (
    ALL_CARDS,
    DECK_SIZE,
    PASS,
    SEVENS,
    CardSet,
    card_name,
    card_names,
    cards_in,
)
from sevens_env._core.chance import stream
from sevens_env._core.dealing import NO_DEAL, dealt_sizes, redeal, seed_table, start_round
from sevens_env._core.legality import cards_fitting, legal_cards
from sevens_env._core.rules import Rules, rule_codes
from sevens_env._core.table import Table
from sevens_env._core.turns import take_turn
from sevens_env._game.match import Match
from sevens_env._game.typed import typed_actions

_MOST_IN_A_ROUND = 400  # above any score
_CHECK_PASSES = "Seats are counted from the moves, so check that no pass is left out"


class Retelling:
    """Checks the moves one by one, so that an error names the first that cannot be."""

    def __init__(self, hand: Any, moves: Any, rules: Rules, first: int | None = None) -> None:
        """Without `first`, the seat that moved first, seat 0 is the one to move now."""
        self.rules, self.moves, self._codes = rules, typed_actions(moves, "move"), rule_codes(rules)
        cards, players = typed_actions(hand, "the hand's card"), rules.players
        if not cards:
            raise SevensError("the hand has no cards in it")
        if PASS in cards or (twice := [card for card in set(cards) if cards.count(card) > 1]):
            raise SevensError(
                f"the hand has {'a pass in it' if PASS in cards else card_names(twice) + ' twice'}"
            )
        self.first = -len(self.moves) % players if first is None else first
        self._typed = sum(1 << card for card in cards)
        own_moves = self.moves[-self.first % players :: players]
        self._dealt = self._typed | sum({1 << action for action in own_moves if action != PASS})
        self._played: list[CardSet] = [0] * players
        self._lacks: list[dict[int, str]] = [{} for _ in range(players)]  # with how each seat showed it
        self._layout, self._largest = 0, -(-DECK_SIZE // players)
        for number, action in enumerate(self.moves, 1):
            seat = (self.first + number - 1) % players
            if fault := self._fault(seat, action) or self._follow(seat, action, number):
                raise SevensError(
                    f"move {number} ({card_name(action)}, by {_who(seat)}) cannot be: {fault}. "
                    f"{_CHECK_PASSES}"
                )

    @property
    def _fitting(self) -> CardSet:
        return cards_fitting(self._layout, self._codes["opening"], self._codes["ace"], self._codes["build"])

    def _fault(self, seat: int, action: int) -> str | None:
        if self._layout and not self._dealt & ~self._layout:
            return "the round was over, since you had played all your cards"
        if max(map(int.bit_count, self._played)) == self._largest:
            return "the round was over, since a seat had played a whole hand"
        if not self._layout and self.rules.opening not in ("any", card_name(action)):
            return f"the round opens with {self.rules.opening}"
        legal = legal_cards(self._dealt & ~self._layout, self._fitting, self.rules.sevens_first)
        if action == PASS:
            return f"you held {card_names(cards_in(legal))}, which fitted" if seat == 0 and legal else None
        if self._layout >> action & 1:
            return f"it was played at move {self.moves.index(action) + 1}"
        if not self._fitting >> action & 1:
            return f"it did not fit the layout, which took only {card_names(cards_in(self._fitting))}"
        if seat == 0:
            return (
                None
                if legal >> action & 1
                else f"you held {card_names(cards_in(legal))}, and sevens go first"
            )
        return "it is in your hand" if self._typed >> action & 1 else self._lacks[seat].get(action)

    def _follow(self, seat: int, action: int, number: int) -> str | None:
        if action == PASS:
            lacking, reason = self._fitting, f"that seat passed at move {number}, when it fitted"
        else:
            lacking = SEVENS if self.rules.sevens_first and not SEVENS >> action & 1 else 0
            reason = f"that seat played {card_name(action)} at move {number}, and sevens go first"
            self._layout |= 1 << action
            self._played[seat] |= 1 << action
        self._lacks[seat] = dict.fromkeys(cards_in(lacking), reason) | self._lacks[seat]
        homeless = [card for card in self._hidden_fitting if all(card in lacks for lacks in self._lacks[1:])]
        return f"nobody could then hold {card_names(homeless)}, which you do not" if homeless else None

    @property
    def _hidden_fitting(self) -> list[int]:
        return cards_in(self._fitting & ~self._dealt)

    def _has_room(self, sizes: list[int]) -> bool:
        """Whether hands dealt so large can hold the cards that anything is known about: Hall's condition."""
        room = [size - played.bit_count() for size, played in zip(sizes, self._played, strict=True)]
        last, cards = (self.first + len(self.moves) - 1) % len(sizes), self._hidden_fitting
        if sizes[0] != self._dealt.bit_count() or any(
            left < (seat != last or self.moves[-1:] == [PASS]) for seat, left in enumerate(room)
        ):
            return False
        return all(
            sum(
                room[seat]
                for seat in range(1, len(sizes))
                if any(card not in self._lacks[seat] for card in some)
            )
            >= count
            for count in range(1, len(cards) + 1)
            for some in combinations(cards, count)
        )

    def dealer(self, given: Any) -> int:
        """The dealer matters only where it decides who has an extra card, or who moves first."""
        players, dealt = self.rules.players, self._dealt.bit_count()
        if dealt not in (sizes := sorted(set(dealt_sizes(0, players)))):
            raise SevensError(
                f"you hold {(self._dealt & ~self._layout).bit_count()} cards and have played "
                f"{self._played[0].bit_count()}, "
                f"but with {players} players a hand has {' or '.join(map(str, sizes))}. Check the hand. "
                f"{_CHECK_PASSES}"
            )
        seats = [(self.first - 1) % players] if self.rules.opening == "any" else range(players)
        possible = [seat for seat in seats if self._has_room(dealt_sizes(seat, players))]
        if not possible:
            raise SevensError(
                "no deal agrees with your hand's size and the cards that each seat has played. "
                f"{_CHECK_PASSES}"
            )
        choices = " or ".join(map(str, possible))
        if given is not None:
            if (dealer := whole_number("dealer", given, 0, players - 1)) not in possible:
                raise SevensError(
                    f"dealer {dealer} does not agree with this hand and these moves; it can be {choices}"
                )
            return dealer
        if len({tuple(dealt_sizes(seat, players)) for seat in possible}) > 1:
            raise SevensError(
                f"the dealer decides who has an extra card: give dealer as {choices}, counted clockwise "
                "from you"
            )
        return possible[-1]

    def match(self, seed: int | None, dealer: Any = None, totals: Any = None, round: Any = None) -> Match:
        """With hidden cards drawn to agree."""
        rules, table = self.rules, Table(self.rules)
        if (
            not self.moves
            and rules.opening != "any"
            and bool(self._dealt & self._fitting) != (self.first == 0)
        ):
            raise SevensError(f"the round opens with {rules.opening}, so its holder moves first")
        table.dealer, table.round = self.dealer(dealer), _checked_round(round, totals, rules)
        table.totals[: rules.players] = _checked_totals(totals, table.round, rules)
        spare = cards_in(ALL_CARDS & ~self._dealt & ~self._layout)
        for seat, size in enumerate(dealt_sizes(table.dealer, rules.players)):
            known = cards_in(self._played[seat] if seat else self._dealt)
            for card in known + [spare.pop() for _ in range(size - len(known))]:
                table.dealt_to[card] = seat
        seed_table(table, stream(seed))
        start_round(table)
        table.seat, round_before = self.first, table.round
        for action in self.moves:
            take_turn(table, action, [0.0] * rules.players)
        if table.over or table.round != round_before:
            raise RoundOverError(
                f"the round is over: {_who((self.first + len(self.moves) - 1) % rules.players)} went out"
            )
        if not redeal(table, 0):
            raise SevensError(NO_DEAL)
        return Match(rules, table)


class RoundOverError(SevensError):
    """The moves are sound, but leave nobody to move."""


def _who(seat: int) -> str:
    return f"seat {seat}" if seat else "you"


def _checked_round(given: Any, totals: Any, rules: Rules) -> int:
    if given is not None:
        return whole_number("round", given, 0, rules.rounds - 1)
    if totals is None or rules.rounds == 1 or not any(_checked_totals(totals, rules.rounds - 1, rules)):
        return 0
    if rules.rounds > 2:
        raise SevensError(f"with totals, give round too: how many of the {rules.rounds} rounds are finished")
    return 1


def _checked_totals(given: Any, finished: int, rules: Rules) -> list[int]:
    if given is None and (not finished or rules.reward == "score"):
        return [0] * rules.players
    listed = given.replace(",", " ").split() if isinstance(given, str) else given
    if not isinstance(listed, Collection) or len(listed) != rules.players:
        raise SevensError(
            f"totals must have the match total of each of the {rules.players} seats, yours first, not "
            f"{shown(given)}"
        )
    most = _MOST_IN_A_ROUND * finished
    with blaming(f"after {finished} finished rounds"):
        totals = [
            whole_number("a total", total, -most * (rules.scoring == "chips"), most) for total in listed
        ]
    if rules.scoring == "chips" and (balance := sum(totals)) != 0:
        raise SevensError(f"totals are net chips, so they must add up to 0, not {balance}")
    return totals
