"""`features`: the float observation, from `history` rows."""

from typing import Any

from sevens_env._agents.player import encoded
from sevens_env._base.arrays import Array
from sevens_env._observations.checking import checked_observations
from sevens_env._observations.encodings import FEATURES, HISTORY


def features(observations: Any) -> Array:
    """What `observation="features"` would have given for the same positions.

    Args:
        observations: `history` rows, [row, 318].

    Returns:
        float32 in [0, 1], with a row for each. `observation_parts("features")` names the columns.

    Raises:
        SevensError: The rows are of another kind, or no game gives them.
    """
    return encoded(checked_observations(observations, HISTORY, "features")[0], FEATURES)
