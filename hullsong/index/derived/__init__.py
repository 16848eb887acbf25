"""What is worked out from the clips, the AIS and the reviews, and stored. Start at `refresh`."""
