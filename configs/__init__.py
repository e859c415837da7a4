"""Shipped training configs."""
