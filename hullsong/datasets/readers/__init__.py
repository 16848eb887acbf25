"""Published data sets and users' own."""
