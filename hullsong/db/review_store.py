"""Verdicts, to and from the database.

A verdict is about a stretch of a recording's content, so it outlives the clips it was given on.
"""

from collections.abc import Callable, Iterable

from sqlalchemy import ColumnElement, ScalarSelect, select, update
from sqlalchemy.orm import Session

from hullsong.db.expressions import has_label
from hullsong.db.tables import ClipRow, RecordingRow, ReviewRow

_SLACK_S = 0.01


def standing_review() -> ScalarSelect[int]:
    """For a clip and its recording: the latest verdict that holds its middle and is no shorter."""
    middle_s = ClipRow.offset_s + ClipRow.duration_s / 2
    return (
        select(ReviewRow.id)
        .filter_by(sha256=RecordingRow.sha256, channel=RecordingRow.channel, is_undone=False)
        .where(middle_s.between(ReviewRow.offset_s, ReviewRow.offset_s + ReviewRow.duration_s))
        .where(ReviewRow.duration_s + _SLACK_S >= ClipRow.duration_s)
        .order_by(ReviewRow.id.desc())
        .limit(1)
        .correlate(ClipRow, RecordingRow)
        .scalar_subquery()
    )


def link_reviews(session: Session, sha256: str, channel: int) -> None:
    session.execute(
        update(ClipRow)
        .where(ClipRow.recording_id == RecordingRow.id)
        .where(RecordingRow.sha256 == sha256, RecordingRow.channel == channel)
        .values(review_id=standing_review()),
        execution_options={"synchronize_session": False},
    )


def note_place(session: Session, sha256: str, path: str) -> None:
    session.execute(update(ReviewRow).filter_by(sha256=sha256).values(path=path))


def carry_reviews(
    session: Session, old: RecordingRow, sha256: str, is_unchanged: Callable[[ClipRow], bool]
) -> int:
    """To a file's new content, where the audio is as it was, as when the file has only grown.

    Returns how many standing reviews stay behind.
    """
    clips = session.scalars(select(ClipRow).filter_by(recording_id=old.id)).all()
    left = 0
    for review in session.scalars(
        select(ReviewRow).filter_by(sha256=old.sha256, channel=old.channel)
    ):
        from_s, to_s = review.offset_s + _SLACK_S, review.offset_s + review.duration_s - _SLACK_S
        under = [c for c in clips if c.offset_s < to_s and c.offset_s + c.duration_s > from_s]
        # The last clip of a file that was still being written has grown since.
        whole = [clip for clip in under if clip.duration_s + _SLACK_S >= old.clip_s] or under
        if whole and all(map(is_unchanged, whole)):
            review.sha256 = sha256
        else:
            left += not review.is_undone
    session.flush()
    return left


def _has_verdict(clause: ColumnElement[bool]) -> ColumnElement[bool]:
    return ClipRow.review_id.is_not(None) & ClipRow.review_id.in_(
        select(ReviewRow.id).where(clause)
    )


def is_reviewed_as(labels: Iterable[str]) -> ColumnElement[bool]:
    return _has_verdict(has_label(ReviewRow.labels, labels))


def is_reviewed_as_vessel() -> ColumnElement[bool]:
    return _has_verdict(ReviewRow.has_vessel.is_(True))
