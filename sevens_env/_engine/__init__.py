"""The batch engine: the functions of `_game`, compiled over arrays of tables."""

from sevens_env._engine import twins as twins  # registers them before any kernel is compiled
