"""Agents from specs and files, and back into files."""
