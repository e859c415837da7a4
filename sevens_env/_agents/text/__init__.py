"""Sevens in words, for language models."""
