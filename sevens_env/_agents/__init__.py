"""Players, and the loop that lets them play."""
