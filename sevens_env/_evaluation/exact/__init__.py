"""Exact answers on short decks: the whole game tree, best responses and CFR."""
