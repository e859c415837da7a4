"""The game, state and observer that OpenSpiel asks of a game written in Python."""

from dataclasses import asdict
from functools import lru_cache
from math import comb
from typing import Any

import numpy as np
import pyspiel

from sevens_env._game.cards import (
    ACTIONS,
    DECK_SIZE,
    PASS,
    SEVENS,
    card_name,
    card_names,
    cards_in,
    count_cards,
)
from sevens_env._game.dealing import fix_deck
from sevens_env._game.match import Match
from sevens_env._game.observations.encodings import Encoding, encoding_named
from sevens_env._game.rules import MAX_PLAYERS, MIN_PLAYERS, Rules, deck_in, wide_fields
from sevens_env._game.turns import would_end_round
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError

_KINDS = pyspiel.GameType
GAME_TYPE = pyspiel.GameType(
    short_name="python_sevens",
    long_name="Python Sevens",
    dynamics=_KINDS.Dynamics.SEQUENTIAL,
    chance_mode=_KINDS.ChanceMode.EXPLICIT_STOCHASTIC,
    information=_KINDS.Information.IMPERFECT_INFORMATION,
    utility=_KINDS.Utility.ZERO_SUM,
    reward_model=_KINDS.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=MIN_PLAYERS,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=asdict(Rules()),
)


def parameters_of(rules: Rules) -> dict[str, Any]:
    """OpenSpiel would read 5-9 back from a game's string as a number."""
    return asdict(rules) | {"ranks": rules.ranks.replace("-", "to")}


@lru_cache(64)
def _rules_with(*parameters: tuple[str, Any]) -> Rules:
    return Rules(**dict(parameters))


class SevensGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules = Rules(**params or {})
        turns = (DECK_SIZE + rules.passes) * rules.players  # a lap without a card costs every seat a pass
        scores = {"cards": 18, "pips": 200, "chips": turns + DECK_SIZE, "order": MAX_PLAYERS}
        in_a_round = scores[rules.scoring] * (2 if wide_fields(rules) else 1)  # for larger hands and courts
        most = float(rules.rounds * in_a_round if rules.reward == "score" else 1)
        bounds = pyspiel.GameInfo(
            num_distinct_actions=ACTIONS,
            max_chance_outcomes=DECK_SIZE,
            num_players=rules.players,
            min_utility=-most,
            max_utility=most,
            utility_sum=0.0,
            max_game_length=rules.rounds * turns,
        )
        super().__init__(GAME_TYPE, bounds, parameters_of(rules))

    @property
    def rules(self) -> Rules:
        return _rules_with(*self.get_parameters().items())

    def new_initial_state(self) -> "SevensState":
        return SevensState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 1 + DECK_SIZE * self.rules.rounds

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params or not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            raise SevensError("python_sevens is observed only as one seat sees it, and without parameters")
        return _Observer(kind.perfect_recall, encoding_named("features", self.rules))


class SevensState(pyspiel.State):  # type: ignore[misc]
    """Chance picks the first dealer, then each round's deck, a card at a time."""

    def __init__(self, game: SevensGame, start: tuple[int, tuple[int, ...]] | None = None) -> None:
        """`start` is a later round to begin with, and the totals before it."""
        super().__init__(game)
        self._players, self._start = game.num_players(), start
        self._match: Match | None = None
        self._dealer: int | None = None
        self._deck, self._cards = b"", bytes(cards_in(deck_in(game.rules)))
        self._returns = np.zeros(self._players)
        self._memories = ("",) * self._players  # of the finished rounds

    @property
    def _in_play(self) -> Match | None:
        return self._match if len(self._deck) == len(self._cards) else None

    def current_player(self) -> int:
        if (match := self._in_play) is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if match.table.over else match.table.seat

    def is_terminal(self) -> bool:
        return self._match is not None and self._match.table.over

    def returns(self) -> list[float]:
        return (self._returns if self.is_terminal() else np.zeros(self._players)).tolist()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        every = range(self._players) if self._dealer is None else self._cards
        weights = {outcome: weight for outcome in every if (weight := self._weight(outcome))}
        total = sum(weights.values())
        return [(outcome, weight / total) for outcome, weight in weights.items()]

    def _weight(self, outcome: int) -> int:
        """A short deck's hands are dealt in rising order, so that an exact solver meets each deal once."""
        if self._dealer is None:
            return outcome in range(self._players)
        if outcome not in range(DECK_SIZE) or outcome not in self._cards or outcome in self._deck:
            return 0
        return len(self._cards) == DECK_SIZE or _rising_deals(self._cards, self._deck, outcome, self._players)

    def _legal_actions(self, player: int) -> list[int]:
        return cards_in(self._match.legal) if self._match else []

    def _apply_action(self, action: int) -> None:
        if match := self._in_play:
            self._play(match, action)
        elif not self._weight(action):
            raise SevensError(f"{action} is not among this chance node's outcomes")
        elif self._dealer is None:
            self._dealer = action
        else:
            self._deck += bytes([action])
            if len(self._deck) == len(self._cards):
                self._start_round()

    def _play(self, match: Match, action: int) -> None:
        is_last_move = would_end_round(match.table, action)
        before = [self.recall(seat) for seat in range(self._players)] if is_last_move else []
        paid = match.play(action)
        if is_last_move:
            self._returns = self._returns + paid
            if not match.table.over:
                self._memories = tuple(f"{memory} {card_name(action)}\n" for memory in before)
                self._dealer, self._deck = match.table.dealer, b""

    def _start_round(self) -> None:
        if self._match is None:
            self._match = Match.dealt(self.get_game().rules, 0, dealer=self._dealer)
            if self._start:
                self._match.table.round, self._match.table.totals[:] = self._start
        fix_deck(self._match.table, list(self._deck))
        self._match.note_new_deal()

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return card_name(action)
        return f"dealer {action}" if self._dealer is None else f"deal {card_name(action)}"

    def __str__(self) -> str:
        return "\n".join(f"player {seat}: {self.recall(seat)}" for seat in range(self._players))

    def resample_from_infostate(self, player: int, sampler: Any) -> "SevensState":
        """This round's hidden cards are drawn uniformly. Finished rounds, which cannot matter, stay."""
        if (match := self._in_play) is None:
            raise SevensError("a state cannot be resampled while the cards are being dealt")
        twin, history = SevensState(self.get_game(), self._start), self.history()
        for action in history[: -len(self._cards) - len(match.round_moves)]:
            twin.apply_action(action)
        return _replayed(twin, match.resampled(player, int(sampler() * 2**53)))

    def movers_view(self, observation: str) -> dict[str, Array]:
        if (match := self._in_play) is None or match.table.over:
            raise SevensError("no seat is to move in this state")
        return match.observe(match.table.seat, encoding_named(observation, match.rules))

    def history_for(self, player: int) -> Array | None:
        """The `history` observation, once the cards are dealt."""
        match = self._in_play
        return match.observe(player, encoding_named("history", match.rules))["observation"] if match else None

    def recall(self, player: int) -> str:
        """All that a seat has seen in the match."""
        if self._dealer is None:
            return ""
        hand = sorted(self._deck[(player - self._dealer - 1) % self._players :: self._players])
        totals = self._match.table.totals[: self._players] if self._match else [0] * self._players
        seen = f"{self._memories[player]}totals {totals}; dealer {self._dealer}; hand {card_names(hand)}; "
        if (match := self._in_play) is None:
            return f"{seen}{len(self._deck)} dealt"
        moves, table = match.round_moves, match.table
        if match.rules.opening == "laid":
            seen += f"sevens of {[table.dealt_to[card] for card in cards_in(SEVENS & table.deck)]}; "
        # A knocked-out seat's cards follow its last pass, so that an earlier string is the start of a later.
        shown = [f" {card_name(action)}" for _, action in moves]
        last_turns = {seat: turn for turn, (seat, _) in enumerate(moves)}
        for seat, turn in last_turns.items():
            if moves[turn][1] == PASS and not table.hands[seat]:
                unplayed = (card for card in cards_in(table.layout) if not table.order[card])
                face_up = (card for card in unplayed if table.dealt_to[card] == seat)
                shown[turn] += f" ({card_names(face_up)})"
        return f"{seen}from {moves[0][0] if moves else match.table.seat}:" + "".join(shown)


def _rising_deals(cards: bytes, dealt: bytes, card: int, players: int) -> int:
    """The ways to finish the deal after this card, with every hand in rising order."""
    if len(dealt) >= players and card < dealt[-players]:
        return 0
    dealt += bytes([card])
    left, ways, taken = [each for each in cards if each not in dealt], 1, 0
    hands = [(dealt[seat::players], len(cards[seat::players])) for seat in range(players)]
    for highest, due in sorted(
        ((max(hand, default=-1), size - len(hand)) for hand, size in hands), reverse=True
    ):
        ways *= comb(max(sum(each > highest for each in left) - taken, 0), due)
        taken += due
    return ways


def state_at(game: SevensGame, match: Match) -> SevensState:
    table = match.table
    if table.over:
        raise SevensError("the game is over, so it has no seat to move")
    state = SevensState(game, (table.round, tuple(table.totals)))
    state.apply_action(table.dealer)
    return _replayed(state, match)


def _replayed(state: SevensState, match: Match) -> SevensState:
    """Deal and play the match's round, in a state that is ready for its first card."""
    table, seats = match.table, range(match.table.players)
    hands = [iter([card for card in cards_in(table.deck) if table.dealt_to[card] == seat]) for seat in seats]
    for position in range(count_cards(table.deck)):
        state.apply_action(next(hands[(table.dealer + 1 + position) % table.players]))
    for _, action in match.round_moves:
        state.apply_action(action)
    return state


class _Observer:
    """`features`; with perfect recall, `history` follows, scaled to at most 1. Zeros while dealing."""

    def __init__(self, has_recall: bool, features: Encoding) -> None:
        self._has_recall, self._features = has_recall, features
        self._scale = 1 / features.source.bounds[1].astype(np.float32)
        self.tensor = np.zeros(features.size + has_recall * features.source.size, np.float32)
        self.dict = {"features": self.tensor[: features.size]}
        if has_recall:
            self.dict["history"] = self.tensor[features.size :]

    def set_from(self, state: SevensState, player: int) -> None:
        self.tensor[:] = 0
        if (seen := state.history_for(player)) is not None:
            self.dict["features"][:] = self._features.from_source(seen[np.newaxis])[0]
            if self._has_recall:
                self.dict["history"][:] = seen * self._scale

    def string_from(self, state: SevensState, player: int) -> str:
        recalled = state.recall(player)
        return f"player {player}: " + (recalled if self._has_recall else recalled.rpartition("\n")[2])
