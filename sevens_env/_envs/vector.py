"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sevens_env._envs import spaces
from sevens_env._envs.fixed import with_fixed
from sevens_env._envs.resets import FollowsNpRandom
from sevens_env._envs.seat_batch import Endings, SeatBatch
from sevens_env._render.viewer import FRAMES_PER_SECOND
from sevens_env._util.arrays import Array, Bytes, as_array
from sevens_env._util.copies import DeepCopied
from sevens_env._util.errors import SevensError
from sevens_env._util.values import one_of

_RENDER_MODES = ("ansi", "rgb_array")


@with_fixed(
    "rules",
    "num_envs",
    "autoreset_mode",
    "observation_space",
    "action_space",
    "state_space",
    "single_observation_space",
    "single_action_space",
    "single_state_space",
)
class SevensVectorEnv(DeepCopied, SeatBatch, FollowsNpRandom, VectorEnv):
    """What `gymnasium.make_vec("sevens_env:Sevens-v0", num_envs)` makes: one learner's seat at many tables.

    Args:
        num_envs: The number of tables.
        render_mode: "ansi" or "rgb_array".
        autoreset_mode: A `gymnasium.vector.AutoresetMode`, or its value. By default, a finished table is
            reset by the next step, which ignores its action.
        **options: Those of the single-seat environment but `full_info`; and `max_episode_steps`.

    Raises:
        SevensError: An argument is not valid.
    """

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": list(_RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = "NextStep",
        **options: Any,
    ) -> None:
        self._set_up(num_envs, **options)
        self.num_envs = self._count
        self.render_mode = render_mode and one_of("render_mode", render_mode, _RENDER_MODES)
        modes = tuple(mode.value for mode in AutoresetMode)
        named = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", named, modes))
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = spaces.float_box(self._encoding)
        self.single_action_space = spaces.action_space()
        self.single_state_space = spaces.state_box(self.rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.state_space = batch_space(self.single_state_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        is_partial = isinstance(options, dict) and "reset_mask" in options
        rows = self._rows_in(options["reset_mask"]) if options and is_partial else None
        seed = self._seed_for(seed)
        observations, masks = self._reset(seed, options, rows)
        self._follow(seed)
        return observations, self._infos(masks)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, masks, rewards, ended, endings = self._step(actions, self.autoreset_mode)
        infos, terminated = self._infos(masks), self._spread(endings, endings.is_over)
        last = infos
        if len(endings.rows) and endings.views:
            seen = np.full(self.num_envs, None)
            seen[endings.rows] = np.fromiter(endings.views[0], object)
            last = {"action_mask": self._spread(endings, endings.views[1]), "_action_mask": ended.copy()}
            infos |= {
                "final_obs": seen,
                "_final_obs": ended.copy(),
                "final_info": last,
                "_final_info": ended.copy(),
            }
        if endings.is_over.any():
            for key, values in (("score", endings.scores), ("place", endings.places[:, 0])):
                last[key] = self._spread(endings, values * endings.is_over)
                last[f"_{key}"] = terminated.copy()
        return observations, rewards, terminated, ended ^ terminated, infos

    def render(self) -> Any:
        return tuple(self._pictures(self.render_mode))

    def _rows_in(self, reset_mask: Any) -> Array | None:
        mask = as_array(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise SevensError(
                f"reset_mask must be {self.num_envs} bools, not {mask.dtype} of shape {mask.shape}"
            )
        return None if mask.all() else np.flatnonzero(mask)

    def _spread(self, endings: Endings, values: Array) -> Array:
        spread = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
        spread[endings.rows] = values
        return spread

    def _infos(self, masks: Bytes) -> dict[str, Any]:
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, np.bool_)}
