"""The Stable-Baselines3 vector environment."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from sevens_env._envs import spaces
from sevens_env._envs.fixed import with_fixed
from sevens_env._envs.payoffs import RewardedBatch
from sevens_env._envs.seat_batch import SeatBatch
from sevens_env._util.arrays import Array
from sevens_env._util.copies import DeepCopied
from sevens_env._util.errors import SevensError
from sevens_env._util.values import one_of


@with_fixed("rules", "num_envs", "observation_space", "action_space", "state_space")
class SevensVecEnv(DeepCopied, SeatBatch, VecEnv):
    """A finished table is reset in the same step, with its last observation in the info."""

    def __init__(
        self, num_envs: int, seed: int | None, render_mode: str | None, options: dict[str, Any]
    ) -> None:
        self._set_up(num_envs, **options)
        self.state_space = spaces.state_box(self.rules)
        self.render_mode = render_mode and one_of("render_mode", render_mode, ("rgb_array",))
        super().__init__(self._count, spaces.float_box(self._encoding), spaces.action_space())
        self._seeds[0] = seed

    def reset(self) -> Array:
        if any(options is not self._options[0] and options != self._options[0] for options in self._options):
            raise SevensError("set_options needs the same options for every environment")
        observations, masks = self._reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = [{"action_mask": mask} for mask in masks]
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step(self, actions: Array) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, masks, rewards, ended, endings = self._step(actions, AutoresetMode.SAME_STEP)
        infos: list[dict[str, Any]] = [{"action_mask": mask, "TimeLimit.truncated": False} for mask in masks]
        assert endings.views
        results = (endings.rows, endings.is_over, endings.scores, endings.places[:, 0])
        for last, row, is_over, score, place in zip(
            endings.views[0], *(each.tolist() for each in results), strict=True
        ):
            info = infos[row]
            self.reset_infos[row], info["terminal_observation"] = {"action_mask": info["action_mask"]}, last
            if is_over:
                info["score"], info["place"] = score, place
            else:
                info["TimeLimit.truncated"] = True
        return observations, rewards.astype(np.float32), ended, infos

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        return self.step(self._actions)

    def get_images(self) -> Sequence[Any]:
        return self._pictures(self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        value = getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if attr_name not in ("opponents", "opponent_pool"):
            raise AttributeError(
                f"cannot set {attr_name}: the tables are rows of one engine, not separate objects"
            )
        self.env_method("set_opponents", indices=indices, **{attr_name: value})

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name == "set_opponents":
            if set(rows) != set(range(self.num_envs)):
                raise SevensError("opponents are set for all tables at once, so indices must be None")
            self.set_opponents(*arguments, **keywords)
            return [None] * self.num_envs
        if method_name not in ("action_masks", "state"):
            raise AttributeError(
                f"the tables have no method {method_name}, only action_masks, state and set_opponents"
            )
        return list(getattr(self, method_name)()[rows])

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class RewardedVecEnv(RewardedBatch, VecEnvWrapper):
    """What `with_rewards` makes of a `SevensVecEnv`."""

    def __init__(self, envs: VecEnv, **payoffs: Any) -> None:
        super().__init__(envs)
        self._pay(envs, **payoffs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # a copy is asked for these before it has a `venv`
            raise AttributeError(name)
        return super().__getattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        """`class_attributes` cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "class_attributes"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, class_attributes=dict(inspect.getmembers(type(self))))

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        before = self._position()
        seen, rewards, ended, infos = self.venv.step_wait()
        return seen, self._with_payoffs(rewards, *before).astype(np.float32), ended, infos
