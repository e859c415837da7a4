"""Players: baselines, networks, search, and the files that they are stored in."""
