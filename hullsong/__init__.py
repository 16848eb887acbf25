"""Hullsong: a search engine for hydrophone archives.

These names are the public Python API. Everything in the submodules is internal.
"""

from hullsong.archive import Archive, classify, read_ais, simulate
from hullsong.errors import HullsongError
from hullsong.index.conditions import Conditions
from hullsong.index.results import (
    AisSummary,
    ClassifyResult,
    Clip,
    Hit,
    IndexReport,
    Passage,
    SearchResult,
    Status,
)
from hullsong.progress import Progress

__all__ = [
    "AisSummary",
    "Archive",
    "ClassifyResult",
    "Clip",
    "Conditions",
    "Hit",
    "HullsongError",
    "IndexReport",
    "Passage",
    "Progress",
    "SearchResult",
    "Status",
    "classify",
    "read_ais",
    "simulate",
]
