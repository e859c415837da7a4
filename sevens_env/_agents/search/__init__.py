"""Beliefs about the hidden cards, playouts, and the agents that search with them."""
