"""The part of the Python API that keeps alerts, and lists their events."""
