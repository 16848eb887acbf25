"""The noise report: its figures, its findings and its files."""
