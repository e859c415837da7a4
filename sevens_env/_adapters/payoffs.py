"""A user's own rewards, as what must be added to the environment's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sevens_env._base.arrays import Array, as_array
from sevens_env._base.errors import SevensError, shown
from sevens_env._base.values import real_number
from sevens_env._core.rules import Rules

Potential = Callable[[Array], Any]


class Payoffs:
    def __init__(
        self, rules: Rules, places: Sequence[float] | None, potential: Potential | None, discount: float
    ) -> None:
        if places is None and potential is None:
            raise SevensError("with_rewards needs places, a potential, or both")
        if not (potential is None or callable(potential)):
            raise SevensError(f"potential must be a function of rows of observations, not {shown(potential)}")
        self._potential, self._discount = potential, real_number("discount", discount, 0, 1)
        self._changes = np.zeros(rules.players) if places is None else _changes_by_place(rules, places)

    @property
    def is_shaped(self) -> bool:
        return self._potential is not None

    def for_places(self, places: Array) -> Array:
        """[table, seat], from places in the same shape, which are zero where no match has just ended."""
        added, rows = np.zeros(places.shape), np.flatnonzero(places[:, 0])
        places, running = places[rows], np.cumsum([0, *self._changes])
        sharing = (places[:, :, np.newaxis] == places[:, np.newaxis]).sum(axis=2)
        added[rows] = (running[places - 1 + sharing] - running[places - 1]) / sharing
        return added

    def potentials(self, observations: Array) -> Array:
        if self._potential is None or not len(observations):
            return np.zeros(len(observations))
        values = as_array(self._potential(observations.copy()))
        if values.shape != (len(observations),) or values.dtype.kind not in "biuf":
            raise SevensError(
                f"potential must return one number for each of {len(observations)} rows, "
                f"not {values.dtype} of shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise SevensError("potential returned a number that is not finite")
        return values.astype(np.float64)

    def shaping(self, before: Array, after: Array, is_over: Any) -> Array:
        """A finished match has no potential, so that an episode's shaping never depends on its moves."""
        return self._discount * np.where(is_over, 0, after) - before


def _changes_by_place(rules: Rules, places: Sequence[float]) -> Array:
    if rules.reward == "score":
        raise SevensError('places take the place of reward="win" or "rank", and these rules pay by "score"')
    given = as_array(places)
    if given.shape != (rules.players,) or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
        raise SevensError(f"places must be {rules.players} numbers, from first to last, not {shown(places)}")
    others = rules.players - 1
    return given - (
        np.linspace(1, -1, others + 1) if rules.reward == "rank" else [1] + others * [-1 / others]
    )
