"""The whole state of one match."""

from sevens_env._game.cards import DECK_SIZE, CardSet, deck_of
from sevens_env._game.rules import MAX_PLAYERS, RULE_FIELDS, Rules, rule_codes

_NUMBERS = (
    *RULE_FIELDS,
    "deck",
    "layout",
    "fitting",
    "plays",
    "seat",
    "dealer",
    "round",
    "over",
    "has_order",
    "deal_chance",
    "move_chance",
)
_SEQUENCES = (
    "hands",
    "lacks",
    "pass_counts",
    "turns",
    "finish",
    "totals",
    "dealt_to",
    "played_by",
    "order",
    "laps",
)


class Table:
    """The batch engine keeps the same fields in a numpy record, so one function serves both."""

    __slots__ = (*_NUMBERS, *_SEQUENCES)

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

    def __init__(self, rules: Rules) -> None:
        for name, code in rule_codes(rules).items():
            setattr(self, name, code)
        self.hands: list[CardSet] = [0] * MAX_PLAYERS
        self.lacks: list[CardSet] = [0] * MAX_PLAYERS  # cards that a seat has shown that it does not hold
        self.deck = deck_of(self.suits, self.ranks)
        self.layout: CardSet = 0  # every card that lies face up
        self.plays = 0
        self.fitting: CardSet = 0
        self.pass_counts = [0] * MAX_PLAYERS
        self.turns = [0] * MAX_PLAYERS
        self.finish = [0] * MAX_PLAYERS  # under `order` scoring: a seat's position once it is out, from 1
        self.totals = [0] * MAX_PLAYERS
        self.dealt_to = bytearray(DECK_SIZE)
        self.played_by = bytearray(DECK_SIZE)  # seat + 1, or 0 while the card is in a hand
        self.order = bytearray(DECK_SIZE)  # each card's place among the round's plays, from 1, or 0
        self.laps = bytearray(DECK_SIZE)  # which of its player's turns each was, from 1, or 0
        self.has_order = True  # false for the rest of a round that was read from a compact observation
        self.seat = 0
        self.dealer = 0
        self.round = 0
        self.over = False
        # Two random streams, so that how a round is played never changes the next deal.
        self.deal_chance = 0
        self.move_chance = 0

    def copy(self) -> "Table":
        twin = Table.__new__(Table)
        for name in _NUMBERS:
            setattr(twin, name, getattr(self, name))
        for name in _SEQUENCES:
            setattr(twin, name, getattr(self, name)[:])
        return twin
