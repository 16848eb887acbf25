"""Searching an archive: filter the clips, rank them, and merge them into hits."""
