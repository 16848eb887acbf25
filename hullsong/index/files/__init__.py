"""The files behind an archive: knowing them by content, and noticing when they are gone."""
