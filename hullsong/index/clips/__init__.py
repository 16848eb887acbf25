"""One stored clip as users see it: its description, levels and reviews."""
