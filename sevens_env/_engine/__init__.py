"""The batch engine: the functions of `_core`, compiled over arrays of tables."""
