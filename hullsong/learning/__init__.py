"""What the two models share in training, storing and judging."""
