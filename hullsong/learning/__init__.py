"""The code that both models use for training, storage and evaluation."""
