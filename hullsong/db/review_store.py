"""Verdicts, to and from the database.

A verdict is about a stretch of a recording's content, so it outlives the clips it was given on.
"""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from hullsong.db.prediction_store import has_label
from hullsong.db.tables import ClipRow, RecordingRow, ReviewRow

_SLACK_S = 0.01


def link_reviews(session: Session, sha256: str, channel: int) -> None:
    """Point each clip at the latest standing verdict that holds its middle and is no shorter."""
    middle_s = ClipRow.offset_s + ClipRow.duration_s / 2
    latest = (
        select(ReviewRow.id)
        .filter_by(sha256=sha256, channel=channel, is_undone=False)
        .where(middle_s.between(ReviewRow.offset_s, ReviewRow.offset_s + ReviewRow.duration_s))
        .where(ReviewRow.duration_s + _SLACK_S >= ClipRow.duration_s)
        .order_by(ReviewRow.id.desc())
        .limit(1)
    )
    recording = select(RecordingRow.id).filter_by(sha256=sha256, channel=channel)
    session.execute(
        update(ClipRow)
        .where(ClipRow.recording_id.in_(recording))
        .values(review_id=latest.scalar_subquery()),
        execution_options={"synchronize_session": False},
    )


def _has_verdict(clause: ColumnElement[bool]) -> ColumnElement[bool]:
    return ClipRow.review_id.is_not(None) & ClipRow.review_id.in_(
        select(ReviewRow.id).where(clause)
    )


def is_reviewed_as(labels: Iterable[str]) -> ColumnElement[bool]:
    return _has_verdict(has_label(labels, ReviewRow.labels))


def is_reviewed_as_vessel() -> ColumnElement[bool]:
    return _has_verdict(ReviewRow.has_vessel.is_(True))


def verdict_on(session: Session, clip: ClipRow) -> list[str] | None:
    return session.get_one(ReviewRow, clip.review_id).labels if clip.review_id else None
