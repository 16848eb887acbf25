"""Recordings whose files are no longer where, or what, they were."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hullsong.db.embedding_store import mark_vectors_changed
from hullsong.db.tables import RecordingRow
from hullsong.index.files import holds

REMEDY = "put them back, index their new place, or drop them with `hullsong index --prune`"


def missing_among(session: Session, recordings: Iterable[RecordingRow]) -> list[RecordingRow]:
    return [row for row in recordings if not holds(session, Path(row.path), row.sha256)]


def missing_under(session: Session, folders: Sequence[Path]) -> list[RecordingRow]:
    """With no folders, anywhere."""
    roots = [folder.resolve() for folder in folders]
    rows = session.scalars(select(RecordingRow).order_by(RecordingRow.path)).all()
    return missing_among(
        session, (r for r in rows if not roots or any(map(Path(r.path).is_relative_to, roots)))
    )


def in_words(missing: Sequence[RecordingRow]) -> str:
    if len(missing) == 1:
        return f"{missing[0].path} is missing or changed"
    return f"{len(missing):,} recordings are missing or changed, such as {missing[0].path}"


def forget(session: Session, recordings: Sequence[RecordingRow]) -> None:
    for row in recordings:
        session.execute(delete(RecordingRow).filter_by(id=row.id))
    if recordings:
        mark_vectors_changed(session)
