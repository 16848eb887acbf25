"""Hullsong: a search engine for hydrophone archives.

These names are the public Python API. Everything in the submodules is internal.
"""

from hullsong.archive import Archive, classify, read_ais, simulate
from hullsong.bcnn.prediction import Prediction
from hullsong.bcnn.settings import Training
from hullsong.clapp.settings import Tuning
from hullsong.errors import HullsongError
from hullsong.index.conditions import Conditions
from hullsong.index.results import (
    AisSummary,
    ClassifyResult,
    Clip,
    Findings,
    Hit,
    IndexReport,
    ModelList,
    Passage,
    SearchResult,
    Status,
    TrainReport,
)
from hullsong.learning.report import Evaluation
from hullsong.progress import Progress

__all__ = [
    "AisSummary",
    "Archive",
    "ClassifyResult",
    "Clip",
    "Conditions",
    "Evaluation",
    "Findings",
    "Hit",
    "HullsongError",
    "IndexReport",
    "ModelList",
    "Passage",
    "Prediction",
    "Progress",
    "SearchResult",
    "Status",
    "TrainReport",
    "Training",
    "Tuning",
    "classify",
    "read_ais",
    "simulate",
]
