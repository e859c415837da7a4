"""Plumbing that knows nothing of the game: errors, values, files and documents."""
