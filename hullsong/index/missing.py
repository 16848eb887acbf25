"""Recordings whose files are no longer where, or what, they were."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from hullsong.db.expressions import among
from hullsong.db.tables import FileRow, RecordingRow
from hullsong.index.files import Stamp, holds, stamp_of, storable

REMEDY = (
    "put them back, name their new place with `hullsong move`, or drop them with `hullsong remove`"
)


def missing_among(session: Session, recordings: Iterable[RecordingRow]) -> list[RecordingRow]:
    return [row for row in recordings if not holds(session, Path(row.path), row.sha256)]


def missing_under(session: Session, places: Sequence[Path]) -> list[RecordingRow]:
    """With no places, anywhere."""
    known = select(RecordingRow.id, RecordingRow.path, FileRow.size_bytes, FileRow.modified_ns)
    is_its = (FileRow.path == RecordingRow.path) & (FileRow.sha256 == RecordingRow.sha256)
    known = known.outerjoin(FileRow, is_its)
    if places:
        known = known.where(among(RecordingRow.id, ids_under(session, places)))
    doubted = [
        id_
        for id_, path, size_bytes, modified_ns in session.execute(known)
        if stamp_of(path) != Stamp(size_bytes or 0, modified_ns or 0)
    ]
    return missing_among(session, recordings_in(session, doubted))


def ids_under(session: Session, places: Sequence[Path]) -> list[int]:
    """Of the recordings that are one of the places, or inside one."""
    roots = {storable(form) for place in places for form in (place.resolve(), as_stored(place))}
    folders = tuple(root.rstrip(os.sep) + os.sep for root in roots if not os.path.isfile(root))  # noqa: PTH113
    rows = select(RecordingRow.id, RecordingRow.path)
    return [i for i, path in session.execute(rows) if path in roots or path.startswith(folders)]


def as_stored(file: Path) -> Path:
    """A file's own link is not followed, because its name holds the time."""
    return file.absolute().parent.resolve() / file.name


def recordings_in(session: Session, ids: list[int]) -> Sequence[RecordingRow]:
    rows = select(RecordingRow).where(among(RecordingRow.id, ids)).order_by(RecordingRow.path)
    return session.scalars(rows).all()


def shared_paths(session: Session) -> set[str]:
    """Those under which more than one content is stored."""
    is_shared = func.count(distinct(RecordingRow.sha256)) > 1
    paths = select(RecordingRow.path).group_by(RecordingRow.path).having(is_shared)
    return set(session.scalars(paths))


def may_be_unplugged(recording: RecordingRow) -> bool:
    """An unplugged drive leaves no folder, or an empty one."""
    try:
        return not any(Path(recording.path).parent.iterdir())
    except OSError:
        return True


def in_words(missing: Sequence[RecordingRow]) -> str:
    if len(missing) == 1:
        return f"{missing[0].path} is missing or changed"
    return f"{len(missing):,} recordings are missing or changed, such as {missing[0].path}"
