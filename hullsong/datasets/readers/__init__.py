"""Readers for published data sets, and for the folders and manifests that users make."""
