"""The networks that an agent file can hold: their features, in numpy and compiled."""
