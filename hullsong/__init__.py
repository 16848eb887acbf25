"""Hullsong: a search engine for hydrophone archives.

These names are the public Python API. Everything in the submodules is internal.
"""

from hullsong import garbage

with garbage.paused():
    from hullsong.alerting import Alerts
    from hullsong.analysis.overview import Overview
    from hullsong.archive import Archive
    from hullsong.bcnn.prediction import Prediction
    from hullsong.bcnn.settings import Training
    from hullsong.clapp.settings import Tuning
    from hullsong.detecting import Detectors
    from hullsong.errors import HullsongError
    from hullsong.learning.report import Evaluation
    from hullsong.library import Library
    from hullsong.progress import Progress
    from hullsong.records.alerts import Alert, AlertPreview, PreviewEvent
    from hullsong.records.conditions import Conditions
    from hullsong.records.detectors import (
        AnnotateReport,
        Detection,
        Detections,
        DetectorInfo,
        Presence,
        Questions,
        Span,
    )
    from hullsong.records.embeddings import EmbedResult
    from hullsong.records.hidden import HiddenVessel, HiddenVessels
    from hullsong.records.jobs import Job, JobRequest
    from hullsong.records.library import Batch, Change, RecordingInfo, TimeChange
    from hullsong.records.live import AlertMessage, Delivery, Destination, Event
    from hullsong.records.live_status import LiveStatus
    from hullsong.records.report import NoiseReport
    from hullsong.records.results import (
        AisSummary,
        CheckReport,
        ClassifyResult,
        Clip,
        CompactReport,
        CopyReport,
        Findings,
        Hit,
        IndexReport,
        ModelList,
        MoveReport,
        Passage,
        Review,
        SearchResult,
        Status,
        TrainReport,
    )
    from hullsong.records.vessels import VesselProfile
    from hullsong.records.watching import WatchedSite, WatchSettings
    from hullsong.standalone import classify, embed, read_ais, simulate

__all__ = [
    "AisSummary",
    "Alert",
    "AlertMessage",
    "AlertPreview",
    "Alerts",
    "AnnotateReport",
    "Archive",
    "Batch",
    "Change",
    "CheckReport",
    "ClassifyResult",
    "Clip",
    "CompactReport",
    "Conditions",
    "CopyReport",
    "Delivery",
    "Destination",
    "Detection",
    "Detections",
    "DetectorInfo",
    "Detectors",
    "EmbedResult",
    "Evaluation",
    "Event",
    "Findings",
    "HiddenVessel",
    "HiddenVessels",
    "Hit",
    "HullsongError",
    "IndexReport",
    "Job",
    "JobRequest",
    "Library",
    "LiveStatus",
    "ModelList",
    "MoveReport",
    "NoiseReport",
    "Overview",
    "Passage",
    "Prediction",
    "Presence",
    "PreviewEvent",
    "Progress",
    "Questions",
    "RecordingInfo",
    "Review",
    "SearchResult",
    "Span",
    "Status",
    "TimeChange",
    "TrainReport",
    "Training",
    "Tuning",
    "VesselProfile",
    "WatchSettings",
    "WatchedSite",
    "classify",
    "embed",
    "read_ais",
    "simulate",
]
