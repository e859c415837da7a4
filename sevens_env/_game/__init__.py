"""The game in plain Python: its rules, what a seat sees, `Game` and its records."""
