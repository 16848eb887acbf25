"""Labelled audio to learn from and to test on."""
