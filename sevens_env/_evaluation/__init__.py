"""Matches between agents, their statistics and their reports."""
