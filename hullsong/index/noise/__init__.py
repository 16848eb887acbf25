"""What is derived from the levels of each second: the soundscape, source levels, hidden vessels."""
