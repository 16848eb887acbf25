"""Underwater acoustics on plain arrays: levels, spectra, propagation and ships' source levels."""
