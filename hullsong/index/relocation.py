"""Tell an archive that recordings have moved, or are no longer wanted."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import update

from hullsong.db.embedding_store import delete_recordings
from hullsong.db.tables import FileRow, RecordingRow, ReviewRow
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index import files, missing
from hullsong.index.results import MoveReport, Skipped
from hullsong.index.sites import drop_empty_sites
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress


def move_recordings(store: Store, old: Path, new: Path, on_progress: OnProgress) -> MoveReport:
    """A file with the size and time that it had is believed. Any other is read and compared."""
    database, report = store.database, MoveReport()
    with store.turn(on_progress, alone=True):
        with database.reading() as session:
            rows = missing.recordings_in(session, _ids_under(store, [old]))
        roots = old.resolve(), missing.as_stored(old)
        for number, row in enumerate(rows):
            on_progress(Progress("Moving", number, len(rows)))
            root = next(each for each in roots if Path(row.path).is_relative_to(each))
            path = missing.as_stored(new / Path(row.path).relative_to(root))
            try:
                _move(store, row, path)
                report.moved += 1
            except UnusableFileError as error:
                report.skipped.append(Skipped(path=files.storable(path), reason=error.reason))
    if not report.moved:
        first = report.skipped[0]
        raise HullsongError(
            f"Nothing was moved: check the new place ({first.path}: {first.reason})."
        )
    return report


def _move(store: Store, row: RecordingRow, path: Path) -> None:
    files.require_storable(path)
    with store.database.reading() as session:
        known, stamp = session.get(FileRow, row.path), files.stamp_of(path)
    if known and known.sha256 == row.sha256 and stamp and stamp == files.stored_stamp(known):
        digest = files.Digest(stamp, row.sha256)
    elif (digest := files.read_digest(path)).sha256 != row.sha256:
        raise UnusableFileError(path, f"it is not the same as {row.path} was")
    with store.database.writing() as session:
        files.remember_file(session, path, digest)
        session.execute(update(RecordingRow).filter_by(id=row.id).values(path=str(path)))
        session.execute(update(ReviewRow).filter_by(sha256=row.sha256).values(path=str(path)))


def remove_recordings(store: Store, places: Sequence[Path], on_progress: OnProgress) -> int:
    database = store.database
    with store.turn(on_progress, alone=True):
        ids = _ids_under(store, places)
        with database.writing() as session:
            delete_recordings(session, ids)
            drop_empty_sites(session, keep_id=None)
        store.refresh_vectors(on_progress)
    return len(ids)


def _ids_under(store: Store, places: Sequence[Path]) -> list[int]:
    with store.database.reading() as session:
        for place in places:
            if not missing.ids_under(session, [place]):
                raise HullsongError(
                    f"The archive has no recordings at {place}: give a path as searches show it."
                )
        return missing.ids_under(session, places)
