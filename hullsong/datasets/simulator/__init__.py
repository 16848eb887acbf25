"""A seeded, physically based harbour: recordings, an AIS log and the truth behind both."""
