"""The run folder: saving, evaluating and resuming."""
