"""The database, which is the truth about an archive."""
