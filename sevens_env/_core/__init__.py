"""The rules, in plain Python: cards, turns, scoring, observations and `Game`."""
