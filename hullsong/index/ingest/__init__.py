"""Bring recordings, AIS and data sets into an archive.

`run` orders the steps. A recording goes one way through `audio`: `plan`, `infer`, `write`.
"""
