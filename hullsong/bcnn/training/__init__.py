"""Training a classifier and evaluating it. Indexing and search import nothing from here."""
