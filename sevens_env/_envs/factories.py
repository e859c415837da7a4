"""The functions that make environments, and their registration."""

import sys
from typing import TYPE_CHECKING, Literal, Unpack

import gymnasium
import pettingzoo

from sevens_env._agents.formats.migrations import open_stored_entry_points
from sevens_env._envs.aec import SevensEnv
from sevens_env._envs.parallel import SevensParallelEnv
from sevens_env._game.rules import RulesLike
from sevens_env._util.errors import needing_train_extra

if TYPE_CHECKING:
    from sevens_env._envs.sb3 import SevensVecEnv
    from sevens_env._envs.seating import SeatOptions

env = raw_env = SevensEnv
parallel_env = SevensParallelEnv


def sb3_vec_env(
    num_envs: int,
    rules: RulesLike = None,
    *,
    seed: int | None = None,
    render_mode: Literal["rgb_array"] | None = None,
    **options: "Unpack[SeatOptions]",
) -> "SevensVecEnv":
    """A Stable-Baselines3 `VecEnv` on the batch engine, with masks and `set_opponents`.

    Args:
        num_envs: The number of tables.
        rules: A `Rules`, a preset's name or a TOML file's path; the default rules if None.
        seed: For the first reset; random if None.
        render_mode: "rgb_array", for `get_images`.
        **options: Those of the Gymnasium vector environment: `opponents`, `observation`, rule fields and so
            on.

    Raises:
        SevensError: An argument is not valid, or the `train` extra is not installed.
    """
    with needing_train_extra("sb3_vec_env"):
        from sevens_env._envs.sb3 import SevensVecEnv
    return SevensVecEnv(num_envs, seed, render_mode, {**options, "rules": rules})


def register() -> None:
    if hasattr(pettingzoo, "register"):  # older releases have no registry
        pettingzoo.register("aec", "sevens_env/sevens-v0", "sevens_env:env")
        pettingzoo.register("parallel", "sevens_env/sevens-v0", "sevens_env:parallel_env")
    gymnasium.register(
        "Sevens-v0", "sevens_env:SingleSeatEnv", vector_entry_point="sevens_env:SevensVectorEnv"
    )
    open_stored_entry_points(sys.modules["sevens_env"])
