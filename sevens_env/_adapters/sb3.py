"""The Stable-Baselines3 vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sevens_env._adapters import spaces
from sevens_env._adapters.seat_batch import SeatBatch
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._base.values import one_of
from sevens_env._render.viewer import Viewer


class SevensVecEnv(VecEnv):
    """A finished table is reset in the same step, with its last observation in the info."""

    def __init__(
        self, num_envs: int, seed: int | None, render_mode: str | None, options: dict[str, Any]
    ) -> None:
        self._batch = SeatBatch(num_envs, **options)
        self.rules = self._batch.rules
        self.render_mode = render_mode and one_of("render_mode", render_mode, ("rgb_array",))
        super().__init__(self._batch.count, spaces.observation_box(), spaces.action_space())
        self._seeds[0] = seed

    def reset(self) -> Bytes:
        if any(options is not self._options[0] and options != self._options[0] for options in self._options):
            raise SevensError("set_options needs the same options for every environment")
        self._batch.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        observations, masks = self._batch.observe()
        self.reset_infos = [{"action_mask": mask} for mask in masks]
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Bytes, Array, Array, list[dict[str, Any]]]:
        rewards, ended = self._batch.step(self._actions, np.arange(self.num_envs))
        rows = np.flatnonzero(ended)
        endings = zip(rows, self._batch.observe(rows)[0], *self._batch.results(rows), strict=True)
        self._batch.restart(rows)
        observations, masks = self._batch.observe()
        infos: list[dict[str, Any]] = [{"action_mask": mask, "TimeLimit.truncated": False} for mask in masks]
        for row, last_observation, score, place in endings:
            infos[row] |= {"terminal_observation": last_observation, "score": int(score), "place": int(place)}
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> Array:
        return self._batch.masks()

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
        if method_name != "action_masks":
            raise AttributeError(f"the tables have no method {method_name}, only action_masks")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
