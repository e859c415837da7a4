"""Each kind of network, as the trainer takes it."""
