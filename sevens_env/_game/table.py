"""The whole state of one match."""

from dataclasses import MISSING, dataclass, field, fields
from operator import attrgetter

from sevens_env._game.cards import DECK_SIZE, CardSet, deck_of
from sevens_env._game.rules import MAX_PLAYERS, Rules, rule_codes


def _by_seat() -> list[int]:
    return field(default_factory=lambda: [0] * MAX_PLAYERS)


def _by_card() -> bytearray:
    return field(default_factory=lambda: bytearray(DECK_SIZE))


@dataclass(slots=True, eq=False)
class Table:
    """The batch engine keeps the same fields in a numpy record, so one function serves both."""

    # The rules, as their codes.
    players: int
    opening: int
    sevens_first: int
    ace: int
    build: int
    scoring: int
    ace_points: int
    rounds: int
    reward: int
    courts: int
    passes: int
    knockout: int
    suits: int
    ranks: int

    deck: CardSet
    layout: CardSet = 0  # every card that lies face up
    fitting: CardSet = 0
    plays: int = 0
    seat: int = 0
    dealer: int = 0
    round: int = 0
    over: bool = False
    has_order: bool = True  # false for the rest of a round that was read from a compact observation
    # Two random streams, so that how a round is played never changes the next deal.
    deal_chance: int = 0
    move_chance: int = 0

    hands: list[CardSet] = _by_seat()
    lacks: list[CardSet] = _by_seat()  # cards that a seat has shown that it does not hold
    pass_counts: list[int] = _by_seat()
    turns: list[int] = _by_seat()
    finish: list[int] = _by_seat()  # under `order` scoring: a seat's position once it is out, from 1
    totals: list[int] = _by_seat()
    dealt_to: bytearray = _by_card()
    played_by: bytearray = _by_card()  # seat + 1, or 0 while the card is in a hand
    order: bytearray = _by_card()  # each card's place among the round's plays, from 1, or 0
    laps: bytearray = _by_card()  # which of its player's turns each was, from 1, or 0

    def copy(self) -> "Table":
        return Table(*_numbers(self), *(each[:] for each in _sequences(self)))


_numbers = attrgetter(*(each.name for each in fields(Table) if each.default_factory is MISSING))
_sequences = attrgetter(*(each.name for each in fields(Table) if each.default_factory is not MISSING))


def blank_table(rules: Rules) -> Table:
    codes = rule_codes(rules)
    return Table(**codes, deck=deck_of(codes["suits"], codes["ranks"]))  # type: ignore[arg-type]
