"""Reviews, to and from the database.

A review is about a stretch of a recording's content, so it outlives the clips it was given on.
"""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.expressions import among
from hullsong.db.outdated_store import mark_clips
from hullsong.db.tables import LARGEST_ID, ClipRow, RecordingRow, ReviewRow

_STANDING = select(ReviewRow.sha256).filter_by(is_undone=False)
ON_A_REVIEWED_FILE: Clause = ClipRow.recording_id.in_(
    select(RecordingRow.id).where(RecordingRow.sha256.in_(_STANDING)).correlate(None)
)


def add_review(session: Session, parts: Sequence[ReviewRow]) -> None:
    """One row for each file that it runs through."""
    for part in parts:
        part.part_of = None if part is parts[0] else parts[0].id
        session.add(part)
        _mark(session, part)


def add_part(session: Session, part: ReviewRow, offset_s: float, duration_s: float) -> None:
    """Say the same again of a stretch within that part."""
    said = {column.name: getattr(part, column.name) for column in ReviewRow.__table__.c}
    place = {"offset_s": offset_s, "duration_s": duration_s, "part_of": part.part_of or part.id}
    session.add(ReviewRow(**said | place | {"id": None}))


def load_review(session: Session, review_id: int) -> Sequence[ReviewRow]:
    """Its parts in order, or none if there is no such review."""
    return load_parts(session, [review_id]) if 0 < review_id <= LARGEST_ID else []


def load_parts(session: Session, review_ids: list[int]) -> Sequence[ReviewRow]:
    is_first = among(ReviewRow.id, review_ids) & ReviewRow.part_of.is_(None)
    rows = select(ReviewRow).where(is_first | among(ReviewRow.part_of, review_ids))
    return sorted(session.scalars(rows), key=lambda row: row.id)


def undo_review(session: Session, parts: Sequence[ReviewRow]) -> None:
    for part in parts:
        part.is_undone = True
        _mark(session, part)


def standing_reviews(session: Session) -> Sequence[ReviewRow]:
    """Every part that has not been undone, oldest first."""
    return session.scalars(
        select(ReviewRow).filter_by(is_undone=False).order_by(ReviewRow.id)
    ).all()


def reviews_near(session: Session, clips: Clause) -> Sequence[ReviewRow]:
    """The standing parts on the files that hold the clips, oldest first."""
    contents = select(RecordingRow.sha256).join(ClipRow).where(clips)
    rows = select(ReviewRow).filter_by(is_undone=False).where(ReviewRow.sha256.in_(contents))
    return sorted(session.scalars(rows), key=lambda row: (row.part_of or row.id, row.id))


def reviews_of(session: Session, recording: RecordingRow) -> Sequence[ReviewRow]:
    """Every part on its content, undone or not."""
    rows = select(ReviewRow).filter_by(sha256=recording.sha256, channel=recording.channel)
    return session.scalars(rows).all()


def _mark(session: Session, part: ReviewRow) -> None:
    mark_clips(
        session,
        (RecordingRow.sha256 == part.sha256)
        & (RecordingRow.channel == part.channel)
        & (ClipRow.offset_s <= part.offset_s + part.duration_s)
        & (ClipRow.offset_s + ClipRow.duration_s >= part.offset_s),
        only_labels=True,
    )
