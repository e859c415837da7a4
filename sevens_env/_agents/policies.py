"""Players that choose from logits."""

import math
from abc import abstractmethod
from bisect import bisect
from itertools import accumulate
from typing import Self

import numpy as np

from sevens_env._agents.networks.network import Network
from sevens_env._agents.player import WORTH_COMPILING, Player, sample
from sevens_env._agents.trials import first_turns, trial_positions
from sevens_env._game.cards import ACTIONS, CardSet, cards_in
from sevens_env._game.observations.encodings import Encoding
from sevens_env._util.arrays import Array, Bytes

State = tuple[Array, ...]  # of a recurrent policy; each part has a row for each position

NOT_FINITE = "gave logits that are not finite"
_UNDERFLOW = (
    "gave a probability of zero to every legal action. A softmax over all 53 actions underflows when an "
    "illegal one leads by far: return the logits, or mask them first"
)


class PolicyPlayer(Player):
    """It plays with its network's logits divided by `temperature`."""

    temperature = 1.0

    @abstractmethod
    def logits(self, observations: Array, masks: Bytes) -> Array:
        """The network's, [row, 53]; the values of illegal actions are ignored."""

    def scores(self, observations: Array, masks: Bytes) -> tuple[Array, Array]:
        """Those that it plays with, by slot, as a `Scorer` gives them."""
        from sevens_env._agents.networks.slots import by_slot

        legal, logits = by_slot(self.logits(observations, masks), masks)
        return legal, logits / self.temperature

    def tempered(self, temperature: float) -> Self:
        """With its logits divided by this too."""
        return self.with_changes(
            name=f"{self.name}@{temperature:g}",
            deterministic=self.deterministic or not temperature,
            temperature=self.temperature * max(temperature, 1e-6),
        )

    def probabilities(self, observations: Array, masks: Bytes, chances: Array | None = None) -> Array:
        logits = np.where(masks, self.logits(observations, masks).astype(np.float64), -np.inf)
        highest = logits.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            raise self.fault(NOT_FINITE, observations, masks, int(np.isfinite(highest).argmin()))
        weights = np.exp((logits - highest) / self.temperature)
        return weights / weights.sum(axis=1, keepdims=True)

    def choose(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        return self.picked(self.scores(observations, masks), observations, masks, chances)

    def picked(self, scores: tuple[Array, Array], observations: Array, masks: Bytes, chances: Array) -> Array:
        from sevens_env._agents.networks.slots import pick

        actions = pick(*scores, chances, self.deterministic)
        if actions.min(initial=0) < 0:
            raise self.fault(NOT_FINITE, observations, masks, int(actions.argmin()))
        return actions

    def chances_of(self, observations: Array, masks: Bytes, actions: Array) -> Array:
        from sevens_env._agents.networks.slots import chances_of

        chances = chances_of(*self.scores(observations, masks), actions)
        if np.isnan(chances.sum()):
            raise self.fault(NOT_FINITE, observations, masks, int(np.isnan(chances).argmax()))
        return chances

    def choose_few(self, observations: Array, masks: Bytes, chances: Array) -> Array:
        if len(masks) >= WORTH_COMPILING:
            return self.choose(observations, masks, chances)
        probabilities = self.probabilities(observations, masks)
        return probabilities.argmax(axis=1) if self.deterministic else sample(probabilities, chances)

    def likeliest(self) -> Player:
        return self.with_changes(deterministic=True)

    @property
    def states_its_policy(self) -> bool:
        return True


class ForeignPlayer(PolicyPlayer):
    """A user's function, module or ONNX model, which may give logits or probabilities.

    One that `has_state` is the cell of a `RecurrentPlayer`. Alone, it can play only a seat's first turn.
    """

    takes_masks = has_state = forced_moves = False
    _verdict: bool | None = None

    @abstractmethod
    def step(self, observations: Array, masks: Bytes, state: State) -> tuple[Array, State]:
        """[row, 53], as the user's code gives them; and the next state."""

    def initial_state(self, rows: int) -> State:
        return ()

    def outputs(self, observations: Array, masks: Bytes) -> Array:
        return self.step(observations, masks, self.initial_state(len(masks)))[0]

    def trials(self, encoding: Encoding | None = None) -> tuple[Array, Bytes]:
        return (first_turns if self.has_state else trial_positions)(encoding or self.encoding)

    def logits(self, observations: Array, masks: Bytes) -> Array:
        return self.as_logits(self.outputs(observations, masks), observations, masks)

    def as_logits(self, outputs: Array, observations: Array, masks: Bytes) -> Array:
        if self._verdict is None and len(masks) and not self._are_probabilities(outputs, masks):
            self._verdict = False  # so ordinary logits cost no call on the trial positions
        if not self.gives_probabilities:
            return outputs
        if not (has_mass := (outputs * masks).any(axis=1)).all():
            raise self.fault(_UNDERFLOW, observations, masks, int(has_mass.argmin()))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(outputs.astype(np.float64))

    @property
    def gives_probabilities(self) -> bool:
        if self._verdict is None:
            observations, masks = self.trials()
            self._verdict = self._are_probabilities(self.outputs(observations, masks), masks)
        return self._verdict

    def _are_probabilities(self, outputs: Array, masks: Bytes) -> bool:
        """Each row adds up to 1, or to less where the illegal actions' share has been zeroed."""
        sums = outputs.sum(axis=1, dtype=np.float64)
        is_masked = self.takes_masks and not outputs[masks == 0].any() and (sums > 0).all()
        return bool((outputs >= 0).all() and ((sums < 1.01) & ((sums > 0.99) | is_masked)).all())


class NetworkPlayer(PolicyPlayer):
    """Single moves run on numpy alone; batches run compiled, if the network has such a form."""

    def __init__(
        self, network: Network, name: str, deterministic: bool = False, temperature: float = 1.0
    ) -> None:
        super().__init__(name, deterministic)
        self.temperature = self._usual_temperature = temperature
        self.network, self.encoding, self.adapts = network, network.encoding, network.shape.house_rules

    def choose_one(self, observation: Array, legal: CardSet, chance: float) -> int:
        cards = cards_in(legal)
        if len(cards) == 1:
            return cards[0]
        logits = self.network.action_logits(observation, cards).tolist()
        if not math.isfinite(sum(logits)):
            return super().choose_one(observation, legal, chance)
        highest = max(logits)
        if self.deterministic:
            return cards[logits.index(highest)]
        running = list(accumulate([math.exp((logit - highest) / self.temperature) for logit in logits]))
        return cards[bisect(running, chance * running[-1], hi=len(cards) - 1)]

    def stand_in(self) -> Player:
        base = self.network.stand_in
        if base is None or self.temperature != self._usual_temperature:
            return self
        encoding = base.encoding.in_width(self.encoding.is_wide)
        return NetworkPlayer(base, self.name, self.deterministic).taking(encoding)

    def logits(self, observations: Array, masks: Bytes) -> Array:
        if not self.network.is_compiled or len(masks) < WORTH_COMPILING:
            return self.network.logits(observations, masks)
        logits = np.zeros((len(masks), ACTIONS + 1))  # empty slots go to the extra column
        np.put_along_axis(logits, *self.network.scorer.scores(observations, masks), axis=1)
        return logits[:, :ACTIONS]

    def scores(self, observations: Array, masks: Bytes) -> tuple[Array, Array]:
        if not self.network.is_compiled:
            return super().scores(observations, masks)
        legal, logits = self.network.scorer.scores(observations, masks)
        return legal, logits / self.temperature
