"""Tell an archive that recordings have moved, or are no longer wanted."""

import os
from collections.abc import Sequence
from pathlib import Path

from hullsong.db.file_store import load_file
from hullsong.db.recording_store import (
    delete_recordings,
    load_recordings,
    move_recording,
    release_copies_of,
)
from hullsong.db.retention_store import set_deleted
from hullsong.db.site_store import drop_empty_sites
from hullsong.db.tables import RecordingRow
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.derived import refresh
from hullsong.index.files import digests, missing
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import MoveReport, Skipped


def move_recordings(store: Store, old: Path, new: Path, on_progress: OnProgress) -> MoveReport:
    """A file with the size and time that it had is believed. Any other is read and compared."""
    database, report = store.database, MoveReport()
    with store.turn(on_progress, alone=True):
        with database.reading() as session:
            rows = load_recordings(session, _ids_under(store, [old]))
        roots = missing.roots_of(old)
        # Those with no audio prove nothing about the new place, so they follow the others.
        has_audio = not all(row.audio_deleted for row in rows)
        for number, row in enumerate(sorted(rows, key=lambda row: row.audio_deleted)):
            if row.audio_deleted and has_audio and not report.moved:
                break
            on_progress(Progress("Moving", number, len(rows)))
            root = next(each for each in roots if Path(row.path).is_relative_to(each))
            inside = Path(row.path).relative_to(root)
            # As with mv, a file may be given the folder that it went into.
            is_into_folder = not inside.name and os.path.isdir(new)  # noqa: PTH112
            (path,) = missing.as_stored([new / (root.name if is_into_folder else inside)])
            try:
                _move(store, row, path)
                report.moved += 1
            except UnusableFileError as error:
                report.skipped.append(Skipped(path=digests.storable(path), reason=error.reason))
    if not report.moved:
        first = report.skipped[0]
        raise HullsongError(
            f"Nothing was moved: check the new place ({first.path}: {first.reason})."
        )
    return report


def _move(store: Store, row: RecordingRow, path: Path) -> None:
    digests.require_storable(path)
    if row.audio_deleted and not digests.stamp_of(path):
        with store.database.writing() as session:
            move_recording(session, row, str(path), every_channel=False)
            set_deleted(session, [row.id], True)
        return
    with store.database.reading() as session:
        known, stamp = load_file(session, row.path), digests.stamp_of(path)
    if known and known.sha256 == row.sha256 and stamp and stamp == digests.stored_stamp(known):
        digest = digests.Digest(stamp, row.sha256)
    elif (digest := digests.read_digest(path)).sha256 != row.sha256:
        raise UnusableFileError(path, f"it is not the same as {row.path} was")
    with store.database.writing() as session:
        digests.remember_file(session, path, digest)
        move_recording(session, row, str(path), every_channel=False)


def remove_recordings(store: Store, places: Sequence[Path], on_progress: OnProgress) -> int:
    database = store.database
    with store.turn(on_progress, alone=True):
        ids = _ids_under(store, places)
        with refresh.writing(database) as session:
            copies = release_copies_of(session, ids)
            delete_recordings(session, ids)
            drop_empty_sites(session, keep_id=None)
        store.refresh_vectors(on_progress)
    if copies:
        words = (
            f"What was removed has {copies:,} {'copy' if copies == 1 else 'copies'} that the "
            "archive left out, which `hullsong status` lists: the next `index` that finds one "
            "adds it."
        )
        on_progress(Progress("Removing", warning=words))
    return len(ids)


def _ids_under(store: Store, places: Sequence[Path]) -> list[int]:
    with store.database.reading() as session:
        found = missing.ids_by_place(session, places)
    for place, ids in found.items():
        if not ids:
            raise HullsongError(
                f"The archive has no recordings at {place}: give a path as searches show it."
            )
    return sorted(set().union(*found.values()))
