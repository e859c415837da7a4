"""The functions that make environments, and their registration."""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from sevens_env._adapters.aec import SevensEnv
from sevens_env._adapters.parallel import SevensParallelEnv
from sevens_env._base.errors import needing_train_extra
from sevens_env._core.rules import RulesLike

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

env = raw_env = SevensEnv
parallel_env = SevensParallelEnv


def sb3_vec_env(
    num_envs: int,
    rules: RulesLike = None,
    *,
    seed: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> "VecEnv":
    """A Stable-Baselines3 `VecEnv` on the batch engine, with the Gymnasium environment's options."""
    with needing_train_extra("sb3_vec_env"):
        from sevens_env._adapters.sb3 import SevensVecEnv
    return SevensVecEnv(num_envs, seed, render_mode, options | {"rules": rules})


def register() -> None:
    pettingzoo.register("aec", "sevens_env/sevens-v0", "sevens_env:env")
    pettingzoo.register("parallel", "sevens_env/sevens-v0", "sevens_env:parallel_env")
    gymnasium.register(
        "Sevens-v0",
        "sevens_env._adapters.single:SingleSeatEnv",
        vector_entry_point="sevens_env._adapters.vector:SevensVectorEnv",
    )
