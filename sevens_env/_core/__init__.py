"""The rules, in plain Python: cards, legality, dealing, turns and scoring."""
