"""What the Python API takes and returns."""
