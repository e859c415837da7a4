"""Look-ahead at play time, on top of any agent."""

import numpy as np

from sevens_env._agents.agent import Agent
from sevens_env._agents.playing import play_out
from sevens_env._agents.policies import PolicyAgent
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._core.dealing import NO_DEAL
from sevens_env._core.decoding import table_seen_in
from sevens_env._core.rules import MAX_PLAYERS
from sevens_env._engine import kernels
from sevens_env._engine.records import TABLE

DEFAULT_ROLLOUTS, MIN_ROLLOUTS, MAX_ROLLOUTS = 1024, 16, 200_000
_PLAUSIBLE = 1e-3  # a move that a network plays more rarely than this is not tried
# Moves differ by far less than deals do, so the base's move stands unless another is clearly better.
_STANDARD_ERRORS = 1.5
_ROLLOUTS_AT_ONCE = 32_768


class SearchAgent(Agent):
    """Plays out each plausible move on the same redeals, with the base agent in every seat."""

    _is_slow = True

    def __init__(self, base: Agent, rollouts: int, name: str) -> None:
        self._base, self._player, self._rollouts = base, base._likeliest(), rollouts
        super().__init__(name, self._player.deterministic)
        self._thread_safe, self._sha256 = base._thread_safe, base._sha256

    def _checked(self, observations: object, masks: object) -> tuple[Bytes, Bytes]:
        rows, legal = super()._checked(observations, masks)
        for row, mask in zip(rows, legal, strict=True):
            table = table_seen_in(row)[1]
            if table.seat or table.over or any(not table.hands[0] >> card & 1 for card in _cards(mask)):
                raise SevensError(f"{self.name} needs the observation and the mask of the seat to move")
        return rows, legal

    def _choose(self, observations: Bytes, masks: Bytes, chances: Array) -> Array:
        actions = self._player._choose(observations, masks, chances)
        tried = masks != 0
        if isinstance(self._base, PolicyAgent):
            tried &= self._base._probabilities(observations, masks) > _PLAUSIBLE
        undecided = np.flatnonzero(tried.sum(axis=1) > 1)
        streams = (chances * 2**53).astype(np.int64)
        step = max(1, _ROLLOUTS_AT_ONCE // self._rollouts)
        for start in range(0, len(undecided), step):
            rows = undecided[start : start + step]
            actions[rows] = self._search(observations[rows], tried[rows], actions[rows], streams[rows])
        return actions

    def _search(self, observations: Bytes, tried: Array, usual: Array, streams: Array) -> Array:
        moves = [np.flatnonzero(row) for row in tried]
        redeals = self._rollouts // tried.sum(axis=1)
        owners = np.repeat(np.arange(len(moves)), redeals)
        firsts = redeals.cumsum() - redeals
        tables = np.zeros(len(owners), TABLE)
        if not kernels.imagine_deals(
            tables, observations, owners, streams, np.arange(len(owners)) - firsts[owners]
        ):
            raise SevensError(NO_DEAL)

        rows, trials = np.nonzero(tried[owners])
        lineups = np.zeros((len(tables), MAX_PLAYERS), np.int64)
        returns = play_out(tables, rows.copy(), trials.copy(), [self._player], lineups)
        by_position = np.split(returns, (redeals * tried.sum(axis=1)).cumsum()[:-1])
        return np.array([_best(*position) for position in zip(moves, usual, by_position, strict=True)])


def _cards(mask: Bytes) -> list[int]:
    return np.flatnonzero(mask[:-1]).tolist()


def _best(moves: Array, usual: int, returns: Array) -> int:
    by_redeal = returns.reshape(-1, len(moves))
    gains = by_redeal - by_redeal[:, moves == usual]
    assured = gains.mean(axis=0) - _STANDARD_ERRORS * gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    return int(moves[assured.argmax()] if assured.max() > 0 else usual)
