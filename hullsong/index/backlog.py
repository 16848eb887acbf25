"""The stored clips that a new model has yet to hear."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from hullsong.audio.clips import Clip
from hullsong.db.tables import ClipRow, RecordingRow


def backlog(
    session: Session, lacks: ColumnElement[bool]
) -> tuple[Sequence[RecordingRow], float | None]:
    """The recordings with any clip that meets `lacks`, and those clips' seconds."""
    ids = select(ClipRow.recording_id).where(lacks)
    recordings = session.scalars(select(RecordingRow).where(RecordingRow.id.in_(ids))).all()
    return recordings, session.scalar(select(func.sum(ClipRow.duration_s)).where(lacks))


def stored_clips(session: Session, recording_id: int) -> dict[int, Clip]:
    """By id, in the order of the file."""
    rows = select(ClipRow).filter_by(recording_id=recording_id).order_by(ClipRow.offset_s)
    return {row.id: Clip(row.offset_s, row.duration_s) for row in session.scalars(rows)}
