"""Follow folders and feeds as they grow, and send alerts."""
