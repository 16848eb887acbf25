"""What is remembered of each path, to and from the database."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.tables import FileRow


def load_file(session: Session, path: str) -> FileRow | None:
    return session.get(FileRow, path)


def store_file(session: Session, path: str, sha256: str, size_bytes: int, modified_ns: int) -> None:
    stamp = {"size_bytes": size_bytes, "modified_ns": modified_ns}
    session.merge(FileRow(path=path, sha256=sha256, skip_reason=None, **stamp))


def store_skip(session: Session, path: str, reason: str) -> None:
    session.merge(FileRow(path=path, skip_reason=reason))


def skipped_files(session: Session) -> Sequence[FileRow]:
    # SQLite uses the index for a comparison, but not for IS NOT NULL.
    rows = session.scalars(select(FileRow).where(FileRow.skip_reason >= ""))
    return sorted(rows, key=lambda row: row.path)
