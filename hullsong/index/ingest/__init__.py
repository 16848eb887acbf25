"""Filling an archive. A recording flows one way: plan, infer, write."""
