"""Agents that play from logits."""

import copy
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sevens_env._agents.agent import Agent, sample
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import AgentError
from sevens_env._core.cards import ACTIONS
from sevens_env._networks.network import Network

if TYPE_CHECKING:
    from sevens_env._networks.compiled_moves import CompiledMoves

_WORTH_COMPILING = 64  # rows


class PolicyAgent(Agent):
    @abstractmethod
    def _logits(self, observations: Bytes, masks: Bytes) -> Array:
        """[row, 53]; the values of illegal actions are ignored."""

    def _probabilities(self, observations: Bytes, masks: Bytes) -> Array:
        logits = np.where(masks, self._logits(observations, masks).astype(np.float64), -np.inf)
        highest = logits.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            error = AgentError(f"agent {self.name} gave logits that are not finite.")
            error._row = int(np.isfinite(highest).argmin())
            raise error
        weights = np.exp(logits - highest)
        return weights / weights.sum(axis=1, keepdims=True)

    def _choose_few(self, observations: Bytes, masks: Bytes, chances: Array) -> Array:
        probabilities = self._probabilities(observations, masks)
        return probabilities.argmax(axis=1) if self.deterministic else sample(probabilities, chances)

    _choose = _choose_few

    def _likeliest(self) -> Agent:
        twin = copy.copy(self)
        twin.deterministic = True
        return twin


class NetworkAgent(PolicyAgent):
    """Single moves run on numpy alone; batches of a `moves` network run compiled."""

    def __init__(self, network: Network, name: str, deterministic: bool = False) -> None:
        super().__init__(name, deterministic)
        self._network = network

    @cached_property
    def _compiled(self) -> "CompiledMoves":
        from sevens_env._networks.compiled_moves import CompiledMoves

        return CompiledMoves(self._network)

    def _logits(self, observations: Bytes, masks: Bytes) -> Array:
        if self._network.kind != "moves" or len(masks) < _WORTH_COMPILING:
            return self._network.logits(observations, masks)
        logits = np.zeros((len(masks), ACTIONS))
        np.put_along_axis(logits, *self._compiled.scores(observations, masks), axis=1)
        return logits

    def _choose(self, observations: Bytes, masks: Bytes, chances: Array) -> Array:
        if self._network.kind != "moves":
            return self._choose_few(observations, masks, chances)
        return self._compiled.choose(observations, masks, chances, self.deterministic)
