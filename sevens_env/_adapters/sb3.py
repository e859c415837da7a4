"""The Stable-Baselines3 vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sevens_env._adapters import spaces
from sevens_env._adapters.referee import Independent
from sevens_env._adapters.seat_batch import SeatBatch
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._base.values import one_of
from sevens_env._render.viewer import Viewer


class SevensVecEnv(Independent, VecEnv):
    """A finished table is reset in the same step, with its last observation in the info."""

    def __init__(
        self, num_envs: int, seed: int | None, render_mode: str | None, options: dict[str, Any]
    ) -> None:
        self._batch = SeatBatch(num_envs, **options)
        self.rules, self.state_space = self._batch.rules, spaces.state_box()
        self.render_mode = render_mode and one_of("render_mode", render_mode, ("rgb_array",))
        super().__init__(
            self._batch.count, spaces.observation_box(self._batch.encoding), spaces.action_space()
        )
        self._seeds[0] = seed

    def reset(self) -> Bytes:
        if any(options is not self._options[0] and options != self._options[0] for options in self._options):
            raise SevensError("set_options needs the same options for every environment")
        observations, masks = self._batch.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [{"action_mask": mask} for mask in masks]
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step(self, actions: Array) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        shown = self._batch.step(actions, restarts_at_once=True)
        infos: list[dict[str, Any]] = [
            {"action_mask": mask, "TimeLimit.truncated": False} for mask in shown.masks
        ]
        assert shown.last_observations is not None
        endings = (np.flatnonzero(shown.ended), shown.scores, shown.places)
        for last, row, score, place in zip(
            shown.last_observations, *(each.tolist() for each in endings), strict=True
        ):
            infos[row] |= {"terminal_observation": last, "score": score, "place": place}
        return shown.observations, shown.rewards.astype(np.float32), shown.ended, infos

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        return self.step(self._actions)

    def action_masks(self) -> Array:
        return self._batch.masks()

    def state(self) -> Bytes:
        """The full states for a critic, int8 [table, 318], with seats counted from each learner."""
        return self._batch.states()

    def get_images(self) -> Sequence[Any]:
        viewer = Viewer(self.render_mode)
        return [viewer.render(*self._batch.view(row)) for row in range(self.num_envs)]

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        value = getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(
            f"cannot set {attr_name}: the tables are rows of one engine, not separate objects"
        )

    def env_method(self, method_name: str, *_: Any, indices: Any = None, **__: Any) -> list[Any]:
        if method_name not in ("action_masks", "state"):
            raise AttributeError(f"the tables have no method {method_name}, only action_masks and state")
        return list(getattr(self, method_name)()[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
