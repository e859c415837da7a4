"""A Stable-Baselines3 model keeps some of the rows that it was given, so it shows what changed them."""

from typing import Any

import numpy as np

from sevens_env._agents.formats.preprocessing import HOW_TO_GIVE_IT, Preprocessing
from sevens_env._agents.networks.mlp import Normalizer
from sevens_env._agents.trials import trial_positions
from sevens_env._game.observations.checking import checked_observations
from sevens_env._game.observations.decoding import table_seen_in
from sevens_env._game.observations.encodings import Encoding
from sevens_env._util.arrays import Array
from sevens_env._util.errors import SevensError

_ROWS = 64
_A_WRAPPER = "a wrapper that changed its observations"
# As shares of the gap between a card's two values.
_MOST_DRIFT, _FUNCTIONS_ERROR = 0.35, 0.1


def check_inputs(data: dict[str, Any], encoding: Encoding, given: Preprocessing | None) -> None:
    """`_last_obs` is what the policy last got. `_last_original_obs` is what `VecNormalize` got at a reset."""
    last, original = (
        None if data.get(key) is None else data[key][:_ROWS] for key in ("_last_obs", "_last_original_obs")
    )
    function, is_plain = given and given.function, last is not None and _are_true(last, encoding)
    if given and isinstance(function, Normalizer):
        if is_plain:
            raise SevensError(
                "was trained on observations as they are, so it takes no VecNormalize statistics"
            )
        if (original is None and last is not None) or (
            original is not None and not _are_true(original, encoding)
        ):
            raise SevensError(
                f"was trained under {_A_WRAPPER}, which VecNormalize's statistics do not undo. Give a "
                "function that does all that its wrappers did to a batch, as MODEL+module:function"
            )
        if not _could_be_its_own(given, function, last, original, data["num_timesteps"], encoding):
            raise SevensError("was not trained with these VecNormalize statistics; give those of its own run")
    elif given and function:
        if last is not None and not _could_have_made(given, last, is_plain, encoding):
            raise SevensError(
                "was trained on other values than this preprocess gives; it must do all that the wrappers did"
            )
    else:
        if last is None:
            space, (low, high) = data["observation_space"], encoding.bounds
            is_plain = bool(np.all(np.isfinite(space.low) & (space.low <= low) & (space.high >= high)))
            is_plain &= original is None or (given is not None and _are_true(original, encoding))
        if not is_plain:
            wrapper = _A_WRAPPER if original is None or given else "VecNormalize"
            raise SevensError(
                f"was trained under {wrapper}, and would play wrongly without it: {HOW_TO_GIVE_IT}"
            )


def _are_true(rows: Array, encoding: Encoding) -> bool:
    try:
        checked, _ = checked_observations(rows, encoding)
        if encoding.derive is None:
            return all(table_seen_in(row) for row in checked)
    except SevensError:
        return False
    part = {name: checked[:, at] for name, at in encoding.parts.items()}
    cards = np.hstack([4 * part["hand"], 4 * part["layout"], part["legal"]])
    counts = np.hstack([cards, 4 * part["freed"] ** 2, 4 * part["needed"] ** 2, 18 * part["hand_sizes"]])
    has_its_size = np.allclose(
        np.minimum(4 * part["hand"].sum(axis=1), 18), 18 * part["hand_sizes"][:, 0], atol=0.02
    )
    return bool(has_its_size and cards.max() < 1.02 and np.allclose(counts, counts.round(), atol=0.02))


def _could_be_its_own(
    given: Preprocessing, normalizer: Normalizer, last: Any, original: Any, steps: int, encoding: Encoding
) -> bool:
    """Statistics from later in its run count too."""
    # No row lies further from the mean than this, if it is among those that were counted.
    if (
        original is not None
        and (((original - normalizer.mean) * normalizer.scale) ** 2).max() > 2 * given.rows
    ):
        return False
    if last is None:
        return True
    cards = slice(encoding.parts["hand"].start, encoding.parts["layout"].stop)
    ends = np.outer([0, 1], np.ones(encoding.size)) * trial_positions(encoding)[0][:, cards].max()
    # Statistics move by no more than the share of the rows that came in between.
    drift = abs(given.rows - steps) / max(min(given.rows, steps), 1) + 1e-4
    return bool(_misses(last[:, cards], *normalizer(ends)[:, cards]).mean() < min(drift, _MOST_DRIFT))


def _could_have_made(given: Preprocessing, last: Array, is_plain: bool, encoding: Encoding) -> bool:
    """Judged by the inputs to which it gives just two values, as it does to a card."""
    if is_plain:
        return np.shape(again := given(last.astype(encoding.dtype))) == last.shape and np.allclose(
            again, last, atol=1e-3
        )
    made = given(trial_positions(encoding)[0]).astype(float)
    low, high = made.min(axis=0), made.max(axis=0)
    is_binary = (low < high) & ((made == low) | (made == high)).all(axis=0)
    misses = _misses(last[:, is_binary], low[is_binary], high[is_binary])
    return bool(is_binary.sum() < 52 or np.quantile(misses, 0.9) < _FUNCTIONS_ERROR)


def _misses(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(abs(values - low), abs(values - high)) / np.maximum(high - low, 1e-6)
