"""Tuning an adapter and evaluating it. Indexing and search import nothing from here."""
