"""Players: baselines, networks, search, language models, and the files and specs that name them."""
