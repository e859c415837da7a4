"""Objects that are copied whole."""

from copy import deepcopy
from typing import Self


class DeepCopied:
    """`copy.copy` of an environment would share the match that it hides, so it copies deeply."""

    def __copy__(self) -> Self:
        return deepcopy(self)
