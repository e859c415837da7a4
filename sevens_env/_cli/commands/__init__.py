"""One file for each command, with its `add_options` and its `run`."""
