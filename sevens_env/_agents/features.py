"""`features`: the float observation, from `history` rows."""

from typing import Any

from sevens_env._agents.player import encoded
from sevens_env._game.observations.checking import checked_observations
from sevens_env._game.observations.encodings import FEATURES, HISTORY
from sevens_env._util.arrays import Array


def features(observations: Any) -> Array:
    """What `observation="features"` would have given for the same positions.

    Args:
        observations: `history` rows, [row, width].

    Returns:
        float32 in [0, 1], with a row for each. `observation_parts("features")` names the columns.

    Raises:
        SevensError: The rows are in another encoding, or no game gives them.
    """
    rows, given = checked_observations(observations, HISTORY, "features")
    return encoded(rows, given, FEATURES.in_width(given.is_wide))
