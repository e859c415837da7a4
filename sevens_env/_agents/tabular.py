"""A player that looks its moves up in a table, with a row for each view of one small game."""

from typing import Any

import numpy as np

from sevens_env._agents.player import Player
from sevens_env._agents.policies import PolicyPlayer
from sevens_env._engine import kernels
from sevens_env._engine.compiling import inlined, kernel
from sevens_env._game.cards import ACTIONS
from sevens_env._game.chance import advanced, scrambled
from sevens_env._game.observations.encodings import WIDE_HISTORY, Requirements
from sevens_env._game.rules import Rules, describe_rules
from sevens_env._util.arrays import Array, Bytes
from sevens_env._util.errors import UnplayableError

KEY_BYTES = -(-WIDE_HISTORY.size // 8) * 8
_LEAST = 1e-30  # a probability, so that a mask which leaves out the table's own moves still has one


@inlined
def view_key(words: Any) -> int:
    """A hash of a wide `history`, padded with zeros to whole words. Stored tables depend on it."""
    key = 0
    for word in words:
        key = scrambled(advanced(key ^ word))
    return key


@kernel
def _list_keys(words: Array, keys: Array) -> None:
    for row in range(len(keys)):
        keys[row] = view_key(words[row])


class TabularPlayer(PolicyPlayer):
    """`keys` are sorted. Each has a row of `weights`, for its view's legal actions in order."""

    encoding, adapts = WIDE_HISTORY, False

    def __init__(self, name: str, rules: Rules, keys: Array, weights: Array, origin: dict[str, Any]) -> None:
        super().__init__(name, deterministic=False)
        self.rules, self.keys, self.weights, self.origin = rules, keys, weights, origin
        self.learned = rules

    def under(self, requirements: Requirements) -> Player:
        if requirements.rules != self.rules:
            raise UnplayableError(
                f"{self.name} plays only the rules that it was made for: {describe_rules(self.rules)}"
            )
        return self

    def logits(self, observations: Array, masks: Bytes) -> Array:
        padded, keys = np.zeros((len(masks), KEY_BYTES), np.int8), np.empty(len(masks), np.int64)
        padded[:, : self.encoding.size] = observations
        _list_keys(padded.view(np.int64), keys)
        legal, logits = np.empty(len(masks), np.int64), np.zeros(masks.shape)
        kernels.list_observers_actions(observations, self.encoding.house, legal)
        views, has_choice = np.searchsorted(self.keys, keys), np.bitwise_count(legal) > 1
        is_known = views < len(self.keys)
        is_known[is_known] = self.keys[views[is_known]] == keys[is_known]
        if (strange := has_choice & ~is_known).any():
            raise self.fault("has no such position in its game", observations, masks, int(strange.argmax()))
        rows, actions = np.nonzero((legal * has_choice)[:, np.newaxis] >> np.arange(ACTIONS) & 1)
        slots = np.bitwise_count(legal[rows] & (1 << actions) - 1)
        logits[rows, actions] = np.log(self.weights[views[rows], slots].clip(_LEAST), dtype=np.float64)
        return logits
