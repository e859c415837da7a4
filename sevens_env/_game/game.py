"""`Game`: one match, with no framework."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from sevens_env._game.cards import cards_in, checked_deck
from sevens_env._game.from_moves import match_from_moves
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import ObservationName, encoding_named
from sevens_env._game.rules import RuleFields, Rules, RulesLike, deck_in, resolve_rules
from sevens_env._game.scoring import standing
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.files import PathLike
from sevens_env._util.values import whole_number


class Game:
    """A match of Sevens.

    Args:
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        seed: Fixes all that is left to chance; random if None.
        deck: The first round's cards, as ids or names, in the order of dealing.
        dealer: The first round's dealer.
        **rule_fields: Override fields of `rules`.

    Raises:
        SevensError: An argument is not valid.
    """

    def __init__(
        self,
        rules: RulesLike = None,
        seed: int | None = None,
        *,
        deck: Iterable[int | str] | None = None,
        dealer: int | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        resolved = resolve_rules(rules, rule_fields)
        self._match = new_match(resolved, seed, deck, dealer)

    @classmethod
    def from_observation(cls, observation: Any, seed: int | None = None) -> "Game":
        """A game that agrees with an observation, with the observer as seat 0.

        Args:
            observation: A flat `compact` or `history` array, or the dict that holds one. Only `history`
                gives the game this round's `moves`.
            seed: Fixes the hidden cards, which are drawn uniformly, and the later rounds.

        Raises:
            SevensError: No game gives this observation.
        """
        return game_of(Match.seen_in(observation, seed), cls)

    @classmethod
    def from_moves(
        cls,
        hand: str | Iterable[int | str],
        moves: str | Iterable[int | str] = "",
        rules: RulesLike = None,
        seed: int | None = None,
        *,
        dealer: int | None = None,
        totals: Sequence[int] | None = None,
        round: int | None = None,
        face_up: Mapping[int, str | Iterable[int | str]] | None = None,
        first: int | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> "Game":
        """A position from one seat's view. The hand's owner is to move, and becomes seat 0.

        Args:
            hand: The cards now held, or those first dealt: text such as "6H 9c, K♠", or a list of ids or
                names.
            moves: All of the round's moves so far, passes included, written in the same way.
            rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
            seed: Fixes the hidden cards, which are drawn uniformly, and the later rounds; random if None.
            dealer: Counted clockwise from the owner. It is needed only where it decides who has an extra
                card.
            totals: Each seat's match total, the owner's first.
            round: The round being played, from 0.
            face_up: By seat, the cards that went down with no move: sevens that were `laid`, and the hands of
                seats that were knocked out.
            first: The seat that moved first. Given it, any seat may be the one to move.
            **rule_fields: Override fields of `rules`.

        Raises:
            SevensError: The position is impossible. The message names the first move that cannot be, and why.
        """
        setting = {"first": first, "face_up": face_up, "dealer": dealer, "totals": totals, "round": round}
        return game_of(match_from_moves(hand, moves, resolve_rules(rules, rule_fields), seed, **setting), cls)

    @staticmethod
    def load(path: PathLike) -> "Game":
        """The game in the record at `path`, after its last move. An impossible move is a `SevensError`."""
        from sevens_env._game.record import read_record

        return game_of(read_record(path)[1])

    def save(self, path: PathLike, names: Sequence[str] | None = None) -> None:
        """Write the rules, deals and moves so far as a JSON record.

        Args:
            path: The file to write.
            names: A name for each seat.

        Raises:
            SevensError: The file cannot be written, or the game's earlier moves are unknown.
        """
        from sevens_env._game.record import write_record

        write_record(path, self._match, names)

    @property
    def rules(self) -> Rules:
        """The variant that is played."""
        return self._match.rules

    @property
    def seat(self) -> int:
        """The seat to move; once the match is over, the seat that moved last."""
        return self._match.table.seat

    @property
    def round(self) -> int:
        """The round being played, from 0."""
        return self._match.table.round

    @property
    def over(self) -> bool:
        """Whether the match's last round has ended."""
        return self._match.table.over

    @property
    def moves(self) -> list[tuple[int, int]]:
        """This round's (seat, action) pairs in order, passes too."""
        return self._match.round_moves

    @property
    def scores(self) -> list[int]:
        """Each seat's total over the finished rounds."""
        return self._match.table.totals[: self.rules.players]

    @property
    def places(self) -> list[int]:
        """Each seat's place by `scores`, from 1; equal totals share a place."""
        return [standing(self._match.table, seat)[0] for seat in range(self.rules.players)]

    def hand(self, seat: int) -> list[int]:
        """The sorted ids of the cards that `seat` holds."""
        return cards_in(self._match.table.hands[self._checked_seat(seat)])

    def legal_actions(self) -> list[int]:
        """Sorted card ids, then `PASS` if the mover is stuck or may choose it; `[]` after the match."""
        return cards_in(self._match.legal)

    def play(self, action: int) -> list[float]:
        """Take the mover's turn with `action`, a card's id or `PASS`, and return each seat's reward.

        Raises:
            IllegalMoveError: The rules forbid the move. The game is as it was.
        """
        return self._match.play(action)

    def observe(self, seat: int, observation: ObservationName = "compact") -> dict[str, Array]:
        """What a seat knows, as agents take it.

        Args:
            seat: The observer.
            observation: "compact", "history" or "features".

        Returns:
            The flat "observation", and the "action_mask", int8 [53], all zeros unless the seat is to move.
        """
        return self._match.observe(self._checked_seat(seat), encoding_named(observation, self.rules))

    def positions(self) -> Iterator[tuple["Game", int]]:
        """Each position of the match so far, as an independent game, with the action that was taken there.

        Raises:
            SevensError: The game's earlier moves are unknown.
        """
        return ((game_of(before), action) for before, action in self._match.positions())

    def copy(self) -> "Game":
        """An independent game in the same position, which will be dealt the same later rounds."""
        return game_of(self._match.copy())

    __copy__ = copy

    def resample(self, seat: int, seed: int | None = None) -> "Game":
        """A copy with the hidden cards, and later rounds, dealt again.

        Args:
            seat: The deal is drawn uniformly among those that agree with all that this seat knows.
            seed: Fixes the draw; random if None.
        """
        return game_of(self._match.resampled(self._checked_seat(seat), seed))

    def _checked_seat(self, seat: int) -> int:
        return whole_number("seat", seat, 0, self.rules.players - 1)


def new_match(rules: Rules, seed: int | None, deck: Any, dealer: Any) -> Match:
    """From a user's deck and dealer, either of which may be None."""
    if dealer is not None:
        dealer = whole_number("dealer", dealer, 0, rules.players - 1)
    return Match.dealt(rules, seed, None if deck is None else checked_deck(deck, deck_in(rules)), dealer)


def game_of(match: Match, kind: type[Game] = Game) -> Game:
    game = kind.__new__(kind)
    game._match = match
    return game


def match_of(game: object, name: str = "game") -> Match:
    if not isinstance(game, Game):
        raise SevensError(f"{name} must be a Game, not {shown(game)}")
    return game._match
