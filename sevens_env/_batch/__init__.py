"""The public face of the batch engine: `Tables`, `collect` and `beliefs`."""
