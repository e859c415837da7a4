"""A game record: the rules, deals and moves of a match, as JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sevens_env._game.cards import DECK_SIZE, card_id, card_name, cards_in, checked_deck
from sevens_env._game.chance import MAX_SEED
from sevens_env._game.dealing import dealt_sizes
from sevens_env._game.match import NOT_WHOLE, Deal, Match
from sevens_env._game.rules import MAX_PLAYERS, MAX_ROUNDS, Rules
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import PathLike, read_text, tidy_keys
from sevens_env._util.outputs import RECORD, write_output
from sevens_env._util.schema import Document, whole

FORMAT_VERSION = 3
_Name = Annotated[str, Field(max_length=4096)]
# Written as one string, to keep the file small; a list of names reads the same.
_Cards = Annotated[
    list[str],
    BeforeValidator(lambda cards: cards.replace(",", " ").split() if isinstance(cards, str) else cards),
]


class Round(Document):
    dealer: Annotated[int, whole(0, MAX_PLAYERS - 1)]
    hands: Annotated[list[_Cards], Field(max_length=MAX_PLAYERS)]
    moves: _Cards


class Record(Document):
    format_version: int = FORMAT_VERSION
    rules: dict[str, Any]
    names: Annotated[list[_Name], Field(max_length=MAX_PLAYERS)] = Field(default=[])
    agents: Annotated[list[_Name | None], Field(max_length=MAX_PLAYERS)] = Field(default=[])
    seed: Annotated[int, whole(0, MAX_SEED)] | None = None
    rounds: Annotated[list[Round], Field(min_length=1, max_length=MAX_ROUNDS)]

    def replayed(self) -> Iterator[Match]:
        """One match, yielded before the first move and after each."""
        with blaming("rules"):
            rules = Rules(**tidy_keys(self.rules))
        for part in ("names", "agents"):
            if (count := len(getattr(self, part))) not in (0, rules.players):
                raise SevensError(f"there are {count} {part} for {rules.players} players")
        match = Match.dealt(rules, self.seed or 0)
        _deal_as_recorded(match, self.rounds[0], 0)
        yield match
        number = 0
        for index, recorded in enumerate(self.rounds):
            if index and (match.table.round != index or match.table.over):
                raise SevensError(
                    f"round {index + 1} cannot follow: "
                    + ("the match is over" if match.table.over else f"round {index} is not finished")
                )
            for move in recorded.moves:
                number += 1
                with blaming(f"move {number}"):
                    if match.table.round != index:
                        raise SevensError(f"round {index + 1} has already ended")
                    match.play(card_id(move))
                if index < match.table.round < len(self.rounds):
                    _deal_as_recorded(match, self.rounds[match.table.round], match.table.round)
                yield match


def _deal_as_recorded(match: Match, recorded: Round, index: int) -> None:
    table, players = match.table, match.rules.players
    with blaming(f"round {index + 1}"):
        if recorded.dealer >= players or (index and recorded.dealer != table.dealer):
            expected = f"seat {table.dealer}" if index else f"a seat from 0 to {players - 1}"
            raise SevensError(f"the dealer must be {expected}, not {recorded.dealer}")
        deck = checked_deck([card for hand in recorded.hands for card in hand], table.deck)
        sizes = dealt_sizes(recorded.dealer, match.rules)
        if [len(hand) for hand in recorded.hands] != sizes:
            raise SevensError(f"with this dealer, the hands must have {sizes} cards")
    holders = dict(zip(deck, (seat for seat, size in enumerate(sizes) for _ in range(size)), strict=True))
    match.deal_again(recorded.dealer, bytes(holders.get(card, 0) for card in range(DECK_SIZE)))


def read_record(path: PathLike) -> tuple[Record, Match]:
    """A record whose every move is legal, and the game after the last."""
    with blaming(path):
        record = Record.parse_json(read_text(path))
        *_, match = record.replayed()
    return record, match


def write_record(path: PathLike, match: Match, names: Sequence[str] | None) -> None:
    write_output(path, record_text(match, names), RECORD)


def record_text(
    match: Match, names: Sequence[str] | None, agents: Sequence[str | None] = (), seed: int | None = None
) -> str:
    """`agents` has each seat's spec, or None for a person. `seed` is the one that dealt the match."""
    if not match.is_whole:
        raise SevensError(f"this game cannot be saved: {NOT_WHOLE}")
    if names is not None and (isinstance(names, str) or len(names) != match.rules.players):
        raise SevensError(f"names must be a list with one name for each of the {match.rules.players} seats")
    ends = [*(deal.first_move for deal in match.deals[1:]), len(match.moves)]
    rounds = [_round(match, deal, end) for deal, end in zip(match.deals, ends, strict=True)]
    stored: dict[str, Any] = {"format_version": FORMAT_VERSION, "rules": vars(match.rules)}
    stored["names"] = list(names or [])
    if agents:
        stored["agents"] = list(agents)
    if seed is not None:
        stored["seed"] = str(seed)  # as text, since many JSON readers round large numbers
    stored["rounds"] = rounds
    Record.parse(stored)
    return json.dumps(stored, indent=1) + "\n"


def _round(match: Match, deal: Deal, end: int) -> dict[str, Any]:
    hands = [
        " ".join(card_name(card) for card in cards_in(match.table.deck) if deal.dealt_to[card] == seat)
        for seat in range(match.rules.players)
    ]
    return {
        "dealer": deal.dealer,
        "hands": hands,
        "moves": " ".join(map(card_name, match.moves[deal.first_move : end])),
    }
