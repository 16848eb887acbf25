"""Filling an archive, and searching it."""
