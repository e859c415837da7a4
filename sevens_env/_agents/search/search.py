"""Look-ahead at play time, on top of any agent."""

import numpy as np

from sevens_env._agents.player import SLOW_BLOCK, Player, encoded
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._agents.search.playouts import movers_returns
from sevens_env._engine import batch
from sevens_env._engine.records import take
from sevens_env._game.observations.decoding import table_seen_in
from sevens_env._game.observations.encodings import COMPACT, HISTORY, Requirements
from sevens_env._game.rules import MAX_PLAYERS
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import SevensError, rows_of

MIN_ROLLOUTS, MAX_ROLLOUTS = 16, 200_000
_PLAUSIBLE = 1e-3  # a move that a network plays more rarely than this is not tried
# Moves differ by far less than deals do, so the base's move stands unless another is clearly better.
_STANDARD_ERRORS = 1.5
_ROLLOUTS_AT_ONCE = 32_768


class Searcher(Player):
    """Looks ahead with a base player, within a budget of playouts for each move."""

    block = SLOW_BLOCK

    def __init__(self, base: Player, rollouts: int, name: str) -> None:
        self.base, self.player, self.rollouts = base, base.likeliest(), rollouts
        super().__init__(name, self.player.deterministic)
        self.thread_safe, self.sha256, self.learned = base.thread_safe, base.sha256, base.learned
        self.encoding = HISTORY if base.encoding.needs_order else COMPACT

    def under(self, requirements: Requirements) -> Player:
        """It sees the true rules, whatever its base can be shown."""
        versions: dict[Requirements, Searcher] = vars(self).setdefault("_versions", {})
        if requirements not in versions:
            searcher = type(self)(self.base.under(requirements), self.rollouts, self.name)
            versions[requirements] = searcher.taking(searcher.encoding.in_width(requirements.is_wide))
        versions[requirements].name = self.name
        return versions[requirements]

    def check_positions(self, observations: Array) -> None:
        for row in observations:
            table = table_seen_in(row)[1]
            if table.seat or table.over:
                raise SevensError(f"{self.name} needs the observation and the mask of the seat to move")


class EvenSearcher(Searcher):
    """Plays out each plausible move on the same even redeals, with the base player in every seat."""

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        seen = encoded(observations, self.encoding, self.base.encoding)
        actions, tried = self.player.choose(seen, masks, chances), masks != 0
        if isinstance(self.base, PolicyPlayer):
            tried &= self.base.probabilities(seen, masks) > _PLAUSIBLE
        undecided = np.flatnonzero(tried.sum(axis=1) > 1)
        streams = (chances * 2**53).astype(np.int64)
        step = max(1, _ROLLOUTS_AT_ONCE // self.rollouts)
        for start in range(0, len(undecided), step):
            rows = undecided[start : start + step]
            with rows_of(rows):
                actions[rows] = self._search(observations[rows], tried[rows], actions[rows], streams[rows])
        return actions

    def _search(self, observations: Bytes, tried: Array, usual: Array, streams: Array) -> Array:
        moves = [np.flatnonzero(row) for row in tried]
        redeals = np.maximum(self.rollouts // tried.sum(axis=1), 2)
        owners = np.repeat(np.arange(len(moves)), redeals)
        firsts = redeals.cumsum() - redeals
        tables = take(batch.tables_seen_in(observations, self.encoding), owners)
        batch.redeal(tables, streams[owners], np.arange(len(owners)) - firsts[owners])

        rows, trials = np.nonzero(tried[owners])
        lineups = np.zeros((len(tables), MAX_PLAYERS), np.int64)
        with rows_of(owners):
            returns = movers_returns(tables, rows.copy(), trials.copy(), [self.player], lineups)
        by_position = np.split(returns, (redeals * tried.sum(axis=1)).cumsum()[:-1])
        return np.array([_best(*position) for position in zip(moves, usual, by_position, strict=True)])


def _best(moves: Array, usual: int, returns: Array) -> int:
    by_redeal = returns.reshape(-1, len(moves))
    gains = by_redeal - by_redeal[:, moves == usual]
    assured = gains.mean(axis=0) - _STANDARD_ERRORS * gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    return int(moves[assured.argmax()] if assured.max() > 0 else usual)
