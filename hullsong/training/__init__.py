"""Tuning, training and evaluating an archive's models."""
