"""The numbering of an embedding's rows."""

from math import prod


class Embedding:
    """Gives each feature a block of rows, with one for each combination of its counts."""

    def __init__(self) -> None:
        self.rows = 0
        self.features: dict[str, tuple[int, dict[str, int]]] = {}

    def add(self, name: str, **sizes: int) -> int:
        start = self.rows
        self.features[name] = start, sizes
        self.rows += prod(sizes.values())
        return start
