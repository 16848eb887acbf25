"""Checking and mending an archive, and following its recordings when they move."""
