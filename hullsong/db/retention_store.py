"""Which recordings' audio may be deleted, and which has been."""

import os
from collections.abc import Sequence

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.arrival_store import Stage
from hullsong.db.clip_store import Rows
from hullsong.db.expressions import among, as_tuples
from hullsong.db.tables import (
    ArrivalRow,
    ClipRow,
    DetectionRow,
    DetectorRow,
    EventRow,
    FileRow,
    QuestionRow,
    RecordingRow,
    ReviewRow,
)

HAS_AUDIO: Clause = ClipRow.recording.has(audio_deleted=False)
_SHA256_DIGITS = 64
_FILES = select(
    *(getattr(RecordingRow, name) for name in "id path start_s duration_s".split()),
    FileRow.size_bytes,
    FileRow.modified_ns,
).join(FileRow, (FileRow.path == RecordingRow.path) & (FileRow.sha256 == RecordingRow.sha256))


def _under(site_id: int, folder: str) -> Clause:
    folder = folder.rstrip(os.sep) + os.sep
    is_inside = func.substr(RecordingRow.path, 1, len(folder)) == folder
    return (RecordingRow.site_id == site_id) & is_inside


def older_than(session: Session, site_id: int, folder: str, before_s: float) -> Clause:
    """The recordings that were both made and saved before then, apart from the folder's last."""
    under, end_s = _under(site_id, folder), RecordingRow.start_s + RecordingRow.duration_s
    last_start_s = session.scalar(select(func.max(RecordingRow.start_s)).where(under)) or 0
    is_old = (end_s <= before_s) & (FileRow.modified_ns / 1e9 <= before_s)
    return under & is_old & (RecordingRow.start_s < last_start_s)


def with_ids(recording_ids: list[int]) -> Clause:
    return among(RecordingRow.id, recording_ids)


def unclaimed(session: Session, recordings: Clause, stage: Stage) -> Rows:
    """Those that are wholly indexed and that no row points to, oldest first, with their stamps.

    A clip that has arrived is claimed until it has been checked up to `stage`.
    """
    is_past_threshold = exists().where(
        DetectorRow.id == DetectionRow.detector_id,
        DetectionRow.probability >= DetectorRow.threshold,
    )
    is_claimed = (
        exists().where(DetectionRow.clip_id == ClipRow.id, is_past_threshold)
        | exists().where(EventRow.clip_id == ClipRow.id)
        | exists().where(QuestionRow.clip_id == ClipRow.id)
        | exists().where(ArrivalRow.clip_id == ClipRow.id, ArrivalRow.stage + 0 < stage.value)
    )
    rows = _FILES.where(
        ~RecordingRow.audio_deleted,
        recordings,
        # A file that was indexed while it grew has yet to be given its real digest.
        func.length(RecordingRow.sha256) == _SHA256_DIGITS,
        FileRow.skip_reason.is_(None),
        ~exists().where(ReviewRow.sha256 == RecordingRow.sha256, ~ReviewRow.is_undone),
        ~exists().where(ClipRow.recording_id == RecordingRow.id, is_claimed),
    )
    return sorted(as_tuples(session.connection().execute(rows)), key=lambda row: row.start_s)


def match_spans(session: Session, site_id: int, from_s: float, to_s: float) -> Rows:
    """The `start_s` and `end_s` of the saved alerts' events in that time, in order of start."""
    spans = select(EventRow.start_s, EventRow.end_s).filter_by(site_id=site_id, kind="match")
    spans = spans.where(EventRow.end_s > from_s, EventRow.start_s < to_s)
    return as_tuples(session.connection().execute(spans.order_by(EventRow.start_s)))


def read_by(session: Session, detector_id: int, clip_ids: list[int]) -> Sequence[int]:
    """Those of the clips whose audio the detector has read."""
    read = select(DetectionRow.clip_id).filter_by(detector_id=detector_id)
    return session.scalars(read.where(among(DetectionRow.clip_id, clip_ids))).all()


def paths_of_others(session: Session, paths: Sequence[str], ids: list[int]) -> set[str]:
    """Those of the paths that also hold a recording that is not one of these."""
    others = select(RecordingRow.path).where(RecordingRow.path.in_(paths), ~with_ids(ids))
    return set(session.scalars(others))


def set_deleted(session: Session, recording_ids: list[int], is_deleted: bool) -> None:
    rows = update(RecordingRow).where(with_ids(recording_ids))
    session.connection().execute(rows.values(audio_deleted=is_deleted))


def being_deleted(session: Session, site_id: int, folder: str) -> Rows:
    """A file's row is kept until the file is known to have gone."""
    rows = _FILES.where(RecordingRow.audio_deleted, _under(site_id, folder))
    return as_tuples(session.connection().execute(rows))


def forget_files(session: Session, recording_ids: list[int]) -> None:
    paths = select(RecordingRow.path).where(with_ids(recording_ids))
    session.connection().execute(delete(FileRow).where(FileRow.path.in_(paths)))


def deleted_among(session: Session, recording_ids: list[int]) -> list[int]:
    deleted = select(RecordingRow.id).where(with_ids(recording_ids), RecordingRow.audio_deleted)
    return list(session.scalars(deleted))


def deleted_paths(session: Session) -> set[str]:
    return set(session.scalars(select(RecordingRow.path).where(RecordingRow.audio_deleted)))
