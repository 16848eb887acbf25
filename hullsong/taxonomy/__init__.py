"""The names of vessel types, vessel classes and sounds."""
