"""Numpy arrays: names for their types, and users' values as arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.int8]


def as_array(values: Any) -> Array:
    """What numpy cannot convert becomes objects, for the caller's check of shape and type to refuse."""
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError):
        if hasattr(values, "detach"):  # a torch tensor: with gradients, on a GPU, or of an odd type
            tensor = values.detach().cpu()
            return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
        if isinstance(values, list | tuple) and values and all(hasattr(each, "detach") for each in values):
            return as_array([as_array(each) for each in values])
        return np.fromiter(values if isinstance(values, Iterable) else [values], object)
