"""The newest rows of a site, for a view that is asked for every few seconds."""

from collections import defaultdict
from typing import Any

import numpy as np
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Floats
from hullsong.ais.tracks import POINT_COLUMNS
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db.clip_store import Rows, overlapping, starting_in
from hullsong.db.tables import (
    ClipRow,
    DeliveryRow,
    EventRow,
    ReceptionRow,
    RecordingRow,
    SummaryRow,
    TrackRow,
)

_FLOAT = np.dtype("<f8")
_CLIPS = select(
    ClipRow.id, ClipRow.start_s, ClipRow.duration_s, ClipRow.flags, RecordingRow.rate_hz
).join(ClipRow.recording)


def newest_clip(session: Session, site_id: int, period_s: int, before_s: float) -> Any | None:
    """The site's last summary says where to look, so other sites' later clips are not read."""
    last = select(func.max(SummaryRow.start_s)).filter_by(site_id=site_id, period_s=period_s)
    if (from_s := session.scalar(last.where(SummaryRow.start_s < before_s))) is None:
        return None
    clips = _CLIPS.where(starting_in(site_id, from_s - MAX_CLIP_S, from_s + period_s))
    return session.connection().execute(clips.order_by(ClipRow.start_s.desc()).limit(1)).first()


def clips_between(session: Session, site_id: int, from_s: float, to_s: float) -> Rows:
    """In order of time."""
    rows = session.connection().execute(_CLIPS.where(overlapping(site_id, from_s, to_s)))
    return sorted(rows, key=lambda row: (row.start_s, row.id))


def last_added_clips(session: Session, site_id: int) -> Rows:
    """The last clip of the recording that the site gained last, if it has any."""
    newest = select(func.max(RecordingRow.id)).filter_by(site_id=site_id)
    if (recording_id := session.scalar(newest)) is None:
        return []
    clips = _CLIPS.where(ClipRow.recording_id == recording_id)
    return session.connection().execute(clips.order_by(ClipRow.offset_s.desc()).limit(1)).all()


def last_heard_s(session: Session, site_id: int, last_day: int, until_s: float) -> float | None:
    """The time of the newest AIS report that is dated no later than `until_s`."""
    days = select(ReceptionRow.times).filter_by(site_id=site_id).where(ReceptionRow.day <= last_day)
    for packed in session.scalars(days.order_by(ReceptionRow.day.desc()).limit(2)).all():
        times_s = np.frombuffer(packed, _FLOAT)
        if count := times_s.searchsorted(until_s, "right"):
            return float(times_s[count - 1])
    return None


def track_ends(
    session: Session, site_id: int, first_day: int, last_day: int, count: int
) -> dict[int, Floats]:
    """By MMSI, the last `count` points of each of the days."""
    size, width = func.length(TrackRow.points), len(POINT_COLUMNS)
    wanted = count * width * _FLOAT.itemsize
    end = func.substr(TrackRow.points, case((size > wanted, size - wanted + 1), else_=1))
    rows = select(TrackRow.mmsi, end).filter_by(site_id=site_id).order_by(TrackRow.day)
    packed: dict[int, bytes] = defaultdict(bytes)
    for mmsi, points in session.execute(rows.where(TrackRow.day.between(first_day, last_day))):
        packed[mmsi] += points or b""
    return {mmsi: np.frombuffer(own, _FLOAT).reshape(-1, width) for mmsi, own in packed.items()}


def count_waiting_deliveries(session: Session) -> int:
    """The comparison lets SQLite use the index, and so pass over those already delivered."""
    return session.scalar(select(func.count()).where(DeliveryRow.next_try_s >= 0)) or 0


def count_events(session: Session) -> Rows:
    """The name, site id and kind of each group of events, and its size. This reads every event."""
    group = EventRow.name, EventRow.site_id, EventRow.kind
    return session.execute(select(*group, func.count()).group_by(*group).order_by(*group)).all()
