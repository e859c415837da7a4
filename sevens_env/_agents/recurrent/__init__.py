"""Agents that keep a state for each seat of each match."""
