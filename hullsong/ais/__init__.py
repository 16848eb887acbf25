"""AIS logs, the tracks in them, and what they say about each clip."""
