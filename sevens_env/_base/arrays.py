"""Numpy arrays: names for their types, and users' values as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.int8]


def as_array(values: Any) -> Array:
    """Ragged lists become objects, for the caller's check of shape and type to refuse."""
    try:
        return np.asarray(values)
    except ValueError:
        return np.fromiter(values, object)
