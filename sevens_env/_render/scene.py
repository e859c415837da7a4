"""What there is to show of a game, from one seat or with all hands open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sevens_env._game.cards import PASS, cards_in, count_cards
from sevens_env._game.legality import row_ranks
from sevens_env._game.match import Match
from sevens_env._game.rules import describe_rules
from sevens_env._game.scoring import pot, standing
from sevens_env._util.text import printable

NOBODY = -1  # a viewer who sees no hand


@dataclass(frozen=True)
class Seat:
    name: str
    hand: list[int] | None  # None while hidden
    size: int
    playable: list[int]
    passes: int
    total: int
    place: int | None
    to_move: bool
    is_dealer: bool
    passes_allowed: int
    finish: int  # its position in this round, once it is out

    @property
    def passes_used(self) -> str:
        return f"{self.passes}/{self.passes_allowed}" if self.passes_allowed else str(self.passes)

    @property
    def role(self) -> str:
        if self.place or self.finish:
            return f"place {self.place}" if self.place else f"out: {self.finish}"
        return "dealer" * self.is_dealer


@dataclass(frozen=True)
class Scene:
    """Built from the viewer's knowledge alone, so that no drawing can leak a hand."""

    title: str
    rows: list[list[int]]  # each suit's cards, from left to right
    laid: list[int]
    fitting: list[int]
    seats: list[Seat]
    pot: int
    last_move: tuple[int, int] | None  # seat and action
    over: bool

    def status(self, spell: Callable[[int], str]) -> str:
        parts = []
        if self.last_move:
            seat, action = self.last_move
            parts.append(
                f"{self.seats[seat].name} " + ("passed." if action == PASS else f"played {spell(action)}.")
            )
        if not self.over:
            return " ".join([*parts, *(f"{seat.name} to move." for seat in self.seats if seat.to_move)])
        winners = [seat.name for seat in self.seats if seat.place == 1]
        return " ".join([*parts, f"Match won by {' and '.join(winners)}."])


def scene_of(match: Match, viewer: int | None, names: Sequence[str] = ()) -> Scene:
    """`viewer` None opens all hands."""
    table, rules = match.table, match.rules
    every = ([13 * suit + rank for rank in row_ranks(table.ace, table.build)] for suit in range(4))
    rows = list(filter(None, ([card for card in row if table.deck >> card & 1] for row in every)))
    seats = []
    for seat in range(rules.players):
        is_open, to_move = viewer in (None, seat), seat == table.seat and not table.over
        seats.append(
            Seat(
                name=printable(names[seat]) if names else f"player_{seat}",
                hand=[card for row in rows for card in row if table.hands[seat] >> card & 1]
                if is_open
                else None,
                size=count_cards(table.hands[seat]),
                playable=cards_in(match.legal) if is_open and to_move else [],
                passes=table.pass_counts[seat],
                total=table.totals[seat],
                place=standing(table, seat)[0] if table.over else None,
                to_move=to_move,
                is_dealer=seat == table.dealer,
                passes_allowed=rules.passes,
                finish=table.finish[seat],
            )
        )
    title = describe_rules(rules) + (
        f" - round {table.round + 1} of {rules.rounds}" if rules.rounds > 1 else ""
    )
    last_move = (match.last_mover, match.moves[-1]) if match.moves else None
    fitting = [] if table.over else cards_in(table.fitting)
    return Scene(title, rows, cards_in(table.layout), fitting, seats, pot(table), last_move, table.over)
