"""What stood between the environment and a policy while it was trained."""

import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevens_env._agents.formats.agent_file import MAX_AGENT_BYTES
from sevens_env._agents.formats.specs import imported, is_import
from sevens_env._agents.networks.mlp import Normalizer
from sevens_env._agents.trials import trial_positions
from sevens_env._game.observations.encodings import BY_SIZE, SIZES_IN_WORDS, Encoding
from sevens_env._util.arrays import Array, as_array
from sevens_env._util.errors import AgentError, BatchError, SevensError, blaming, needing_train_extra, shown
from sevens_env._util.files import read_bytes

HOW_TO_GIVE_IT = (
    "give the statistics that VecNormalize.save wrote, as MODEL+STATISTICS.pkl, or a function that does the "
    "same to rows of observations, as MODEL+module:function; in Python, load_agent(MODEL, preprocess=...)"
)


@dataclass(frozen=True)
class Preprocessing:
    """`function` is None where the user says that observations were left as they are."""

    function: Callable[[Array], Any] | None = None
    content: bytes = b""  # for the agent's hash
    rows: float = 0  # that statistics have counted

    def __call__(self, observations: Array) -> Array:
        if self.function is None:
            return observations
        try:
            return as_array(self.function(observations.copy()))
        except Exception as error:
            raise BatchError(f"preprocess raised {type(error).__name__}: {error}") from error

    def encoding_for(self, shape: tuple[Any, ...]) -> Encoding:
        """The kind of observation that gives a policy inputs of this shape."""
        if self.function is None or isinstance(self.function, Normalizer):
            encoding = BY_SIZE.get(shape[0]) if len(shape) == 1 else None
            if encoding is None:
                raise SevensError(_wrong_size(shape))
            if self.function and len(self.function.mean) != encoding.size:
                raise SevensError(
                    f"takes {encoding.size} values, but the statistics are for {len(self.function.mean)}"
                )
            return encoding
        found = []
        for encoding in BY_SIZE.values():
            rows = trial_positions(encoding)[0]
            try:
                made = self(rows)
            except AgentError as error:
                found.append(f"{encoding.name}: {error}")
                continue
            if made.shape == (len(rows), *shape) and made.dtype.kind in "biuf":
                return encoding
            found.append(f"{encoding.name} {rows.shape} gives {made.dtype} {made.shape}")
        raise SevensError(f"takes rows of shape {shape}, which preprocess does not make ({'; '.join(found)})")


def _wrong_size(shape: tuple[Any, ...]) -> str:
    size = int(np.prod(shape)) if all(isinstance(each, int) for each in shape) else 0
    for encoding in BY_SIZE.values():
        if size > encoding.size and size % encoding.size == 0:
            return (
                f"was trained on {size // encoding.size} stacked frames. Keep the frames in the state of a "
                'recurrent_agent, or train on observation="history", which holds the whole round'
            )
    return (
        f"takes observations of size {shape}, and those of Sevens have {SIZES_IN_WORDS}. "
        "If a wrapper reshaped them, give a function that does the same to rows, as MODEL+module:function"
    )


def preprocessing_for(given: Any) -> Preprocessing:
    """From a function, a `VecNormalize`, the path of a saved one, or module:function."""
    if isinstance(given, str) and is_import(given) and not os.path.exists(given):
        given = imported(given, "the function")
    if isinstance(given, str | os.PathLike):
        with blaming(given):
            given = _unpickled(read_bytes(os.path.expanduser(given), MAX_AGENT_BYTES))
    if hasattr(given, "norm_obs") and hasattr(given, "clip_obs"):
        return _from_statistics(given)
    if not callable(given):
        raise SevensError(f"preprocess must be a function, a VecNormalize or its file, not {shown(given)}")
    return Preprocessing(given)


def _unpickled(content: bytes) -> Any:
    with needing_train_extra("a VecNormalize file"):
        from stable_baselines3.common.vec_env import VecNormalize
    try:
        found = pickle.loads(content)
    except Exception as error:  # unpickling can raise anything
        raise SevensError(f"is cut off, or is not a file from VecNormalize.save ({error!r})") from None
    if not isinstance(found, VecNormalize):
        raise SevensError(f"holds a {type(found).__name__}, not a VecNormalize")
    return found


def _from_statistics(wrapper: Any) -> Preprocessing:
    if not wrapper.norm_obs:
        return Preprocessing()
    if isinstance(wrapper.obs_rms, dict):
        raise SevensError("these VecNormalize statistics are for a dict, and an agent takes the flat array")
    scale = 1 / np.sqrt(wrapper.obs_rms.var + wrapper.epsilon)
    parts = [
        np.array(part, np.float32).ravel()
        for part in (wrapper.obs_rms.mean, scale, min(wrapper.clip_obs, 1e6))
    ]
    return Preprocessing(
        Normalizer(*parts), b"".join(part.tobytes() for part in parts), wrapper.obs_rms.count
    )
