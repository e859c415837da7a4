"""A lock for objects that are pickled and copied."""

import threading
from typing import Any


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """Re-entrant. A copy is a new lock, which nobody holds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
