"""What each move is worth on shared deals, at a cost that does not grow with the rounds to come."""

from typing import Any

import numpy as np

from sevens_env._agents.networks.moves import MovesNetwork
from sevens_env._agents.networks.slots import EMPTY
from sevens_env._agents.player import NO_RULE, Player
from sevens_env._agents.search.playouts import play_out
from sevens_env._engine import batch
from sevens_env._engine.compiling import kernel
from sevens_env._engine.records import take
from sevens_env._game.chance import advanced, below, stream
from sevens_env._game.dealing import seat_after
from sevens_env._game.rules import MAX_PLAYERS, RULE_FIELDS, SCORE, rules_from_codes
from sevens_env._game.scoring import place_reward
from sevens_env._util.arrays import Array
from sevens_env._util.errors import rows_of

_ENDINGS = 8  # of the match, for each playout that stops with its round


class SharedPlayouts:
    """One player has every seat. With over `most_played` rounds to come, a playout stops with its round.

    Later rounds are dealt again, so a move reaches them only through the totals. Their scores are then drawn
    from a stock of rounds that the player has played from level totals.
    """

    def __init__(self, player: Player, most_played: int, stock: int) -> None:
        self._player, self._most_played, self._size = player, most_played, stock
        # Any other player may hang on the order of play, which merged playouts do not share.
        self._merges = player.rule != NO_RULE or isinstance(getattr(player, "network", None), MovesNetwork)
        self._stocks: dict[tuple[int, ...], Array] = {}

    def returns(self, dealt: Array, actions: Array) -> Array:
        """[deal, slot]: seat 0's return after each action; zero in an empty slot."""
        by_score = dealt["reward"] == SCORE
        is_long = ~by_score & (dealt["rounds"] - dealt["round"] > 1 + self._most_played)
        lineups, returns = np.zeros((len(dealt), MAX_PLAYERS), np.int64), np.zeros(actions.shape)
        rows, slots = map(np.ascontiguousarray, np.nonzero(actions != EMPTY))
        played = play_out(
            dealt,
            rows,
            actions[rows, slots],
            [self._player],
            lineups,
            merging=self._merges,
            one_round=is_long | by_score,
        )
        returns[rows, slots] = played.rewards[:, 0]
        cut = np.flatnonzero(is_long[rows])
        variants, of_cut = np.unique(dealt[list(RULE_FIELDS)][rows[cut]], return_inverse=True)
        for index, codes in enumerate(variants.tolist()):
            alike, expected = cut[of_cut == index], np.empty((of_cut == index).sum())
            _finish_matches(take(dealt, rows[alike]), played.totals[alike], self._stock(codes), expected)
            returns[rows[alike], slots[alike]] = expected
        return returns

    def _stock(self, codes: tuple[int, ...]) -> Array:
        """[round, seat]: scores, with seats counted from the dealer."""
        if codes not in self._stocks:
            rules, rows = rules_from_codes(dict(zip(RULE_FIELDS, codes, strict=True))), np.arange(self._size)
            tables = batch.deal_tables(rules, stream(0), rows)
            lineups, every = np.zeros((len(rows), MAX_PLAYERS), np.int64), np.ones(len(rows), np.bool_)
            with rows_of(0 * rows):
                totals = play_out(tables, rows, None, [self._player], lineups, one_round=every).totals
            seats = (tables["dealer"][:, np.newaxis] + np.arange(rules.players)) % rules.players
            self._stocks[codes] = np.take_along_axis(totals, seats, axis=1)
        return self._stocks[codes]


@kernel
def _finish_matches(tables: Array, totals: Array, stock: Any, expected: Array) -> None:
    """Moves on one deal meet the same later rounds, since their tables have the same stream."""
    for row in range(len(tables)):
        table, expected[row] = tables[row], 0
        for _ in range(_ENDINGS):
            for seat in range(table.players):
                table.totals[seat] = totals[row, seat]
            for later in range(1, table.rounds - table.round):
                table.deal_chance = advanced(table.deal_chance)
                scores = stock[below(table.deal_chance, len(stock))]
                seat = (table.dealer + later) % table.players
                for score in scores:
                    table.totals[seat] += score
                    seat = seat_after(seat, table.players)
            expected[row] += place_reward(table, 0) / _ENDINGS
