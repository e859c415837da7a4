"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sevens_env._adapters import spaces
from sevens_env._adapters.referee import Independent
from sevens_env._adapters.seat_batch import SeatBatch
from sevens_env._base.arrays import Array, Bytes
from sevens_env._base.errors import SevensError
from sevens_env._base.values import one_of
from sevens_env._core.chance import checked_seed
from sevens_env._render.viewer import FRAMES_PER_SECOND, Viewer

_RENDER_MODES = ("ansi", "rgb_array")


class SevensVectorEnv(Independent, VectorEnv):
    """Takes the single-seat environment's arguments. A finished table is reset by the next step."""

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": list(_RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
    }

    def __init__(self, num_envs: int = 1, *, render_mode: str | None = None, **options: Any) -> None:
        self._batch = SeatBatch(num_envs, **options)
        self.num_envs, self.rules = self._batch.count, self._batch.rules
        self.render_mode = render_mode and one_of("render_mode", render_mode, _RENDER_MODES)
        self.single_observation_space, self.single_action_space = (
            spaces.observation_box(self._batch.encoding),
            spaces.action_space(),
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.single_state_space = spaces.state_box()
        self.state_space = batch_space(self.single_state_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Bytes, dict[str, Any]]:
        if isinstance(options, dict) and "reset_mask" in options:
            raise SevensError("reset_mask is not supported: finished tables are reset by the next step")
        observations, masks = self._batch.reset(seed, options)
        super().reset(seed=None if seed is None or isinstance(seed, list | tuple) else checked_seed(seed))
        return observations, self._infos(masks)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        shown = self._batch.step(actions, restarts_at_once=False)
        infos, ended = self._infos(shown.masks), shown.ended
        if ended.any():
            for key, values in (("score", shown.scores), ("place", shown.places)):
                infos[key], infos[f"_{key}"] = np.zeros(self.num_envs, np.int64), ended.copy()
                infos[key][ended] = values
        return shown.observations, shown.rewards, ended, np.zeros(self.num_envs, np.bool_), infos

    def action_masks(self) -> Array:
        return self._batch.masks()

    def state(self) -> Bytes:
        """The full states for a critic, int8 [table, 318], with seats counted from each learner."""
        return self._batch.states()

    def render(self) -> Any:
        viewer = Viewer(self.render_mode)
        return tuple(viewer.render(*self._batch.view(row)) for row in range(self.num_envs))

    def _infos(self, masks: Bytes) -> dict[str, Any]:
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, np.bool_)}
