"""A user's own rewards, as what must be added to the environment's, and what their wrappers share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sevens_env._envs.fixed import is_guarded
from sevens_env._envs.seat_batch import latest_step, learners_position
from sevens_env._game.rules import Rules
from sevens_env._util.arrays import Array, as_array
from sevens_env._util.copies import DeepCopied
from sevens_env._util.errors import SevensError, shown
from sevens_env._util.values import real_number

Potential = Callable[[Array], Any]


class Payoffs:
    _changes_beneath: Any = 0.0
    _latest: tuple[Array, Array] | None = None

    def __init__(
        self,
        rules: Rules,
        places: Sequence[float] | None,
        potential: Potential | None,
        discount: float,
        beneath: "Payoffs | None" = None,
    ) -> None:
        """`beneath` is already being paid. Its shaping stays, and its places give way to any new ones."""
        if places is None and potential is None:
            raise SevensError("with_rewards needs places, a potential, or both")
        if not (potential is None or callable(potential)):
            raise SevensError(f"potential must be a function of rows of observations, not {shown(potential)}")
        self._potential, self._discount = potential, real_number("discount", discount, 0, 1)
        self._changes_beneath = beneath.all_changes if beneath else 0.0
        self._changes = np.zeros(rules.players)
        if places is not None:
            self._changes = _changes_by_place(rules, places) - self._changes_beneath

    @property
    def all_changes(self) -> Array:
        """What is paid for each place, beyond the rules' own reward."""
        return self._changes_beneath + self._changes

    def check_unchanged(self, given: Any, paid: Any) -> None:
        """Places are paid as a correction, which would be wrong beside rewards that have been scaled."""
        if self._changes.any() and paid is not None and not np.allclose(given, paid, atol=1e-5):
            raise SevensError(
                "a wrapper beneath with_rewards changes the rewards, so places cannot replace them: apply "
                "with_rewards first, and that wrapper around it"
            )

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
        """The latest are remembered, so that a step starts from the values that the last one ended with."""
        if self._potential is None or not len(observations):
            return np.zeros(len(observations))
        if self._latest and np.array_equal(self._latest[0], observations):
            return self._latest[1]
        values = as_array(self._potential(observations.copy()))
        if values.shape != (len(observations),) or values.dtype.kind not in "biuf":
            raise SevensError(
                f"potential must return one number for each of {len(observations)} rows, "
                f"not {values.dtype} of shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise SevensError("potential returned a number that is not finite")
        self._latest = observations.copy(), values.astype(np.float64)
        return self._latest[1]

    def shaping(self, before: Array, after: Array, is_over: Any) -> Array:
        """A finished match has no potential, so that an episode's shaping never depends on its moves."""
        return self._discount * np.where(is_over, 0, after) - before


class Rewarded(DeepCopied):
    """A wrapper that pays its `payoffs`. It reads the game from the bare environment at each step.

    So it can be applied at any time, and over wrappers that change observations, infos or options.
    """

    unwrapped: Any
    _payoffs: Payoffs
    _beneath: "Rewarded | None" = None
    last_rewards: Any = None

    def _pay(self, env: Any, places: Any, potential: Potential | None, discount: float) -> None:
        inner = env
        while not (inner is None or isinstance(inner, Rewarded)):
            inner = vars(inner).get("env", vars(inner).get("venv"))
        self._beneath = inner
        self._payoffs = Payoffs(
            self.unwrapped.rules, places, potential, discount, None if inner is None else inner.payoffs
        )

    @property
    def payoffs(self) -> Payoffs:
        return self._payoffs

    def __setattr__(self, name: str, value: Any) -> None:
        if "_payoffs" in vars(self) and is_guarded(self.unwrapped, name):
            setattr(self.unwrapped, name, value)
        else:
            super().__setattr__(name, value)

    def _topped_up(self, rewards: Any, added: Array, bare_rewards: Any) -> Array:
        self._payoffs.check_unchanged(
            rewards, bare_rewards if self._beneath is None else self._beneath.last_rewards
        )
        self.last_rewards = np.add(rewards, added)
        return self.last_rewards.copy()


class RewardedBatch(Rewarded):
    """For both vector forms."""

    def _position(self) -> tuple[Array, Array]:
        """The potentials, and the tables that the step will only reset."""
        observations, resting = learners_position(self.unwrapped)
        return self._payoffs.potentials(observations), resting

    def _with_payoffs(self, rewards: Array, before: Array, resting: Array) -> Array:
        payoffs = self._payoffs
        paid, endings = latest_step(self.unwrapped)
        places = self.unwrapped.final_places
        after = self._position()[0].copy() if payoffs.is_shaped else np.zeros(len(rewards))
        if endings.views:
            after[endings.rows[~endings.is_over]] = payoffs.potentials(endings.views[0][~endings.is_over])
        shaping = payoffs.shaping(before, after, places[:, 0] > 0) * ~resting
        return self._topped_up(rewards, shaping + payoffs.for_places(places)[:, 0], paid)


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
