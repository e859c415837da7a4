"""Shipped agents."""
