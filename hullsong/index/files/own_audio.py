"""Recordings inside the archive's own folder, such as uploads, which move when the folder does."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from hullsong.db import Session, file_store
from hullsong.db.database import Database
from hullsong.index.files import digests
from hullsong.paths import real_path

# Where a watcher saves streams and AIS feeds.
STREAMS_FOLDER, AIS_FOLDER = "streams", "ais"
_WITHOUT_AUDIO = frozenset({AIS_FOLDER, "cache", "classifiers", "models", "reports", "vectors"})
# An unrelated folder may have the name of one of the archive's, and hold a great many files.
_MOST_TRIED = 50


def follow_own_audio(database: Database, folder: Path) -> None:
    """Call this on opening an archive. Unless its folder has moved, nothing is written."""
    with database.reading() as session:
        moves = {
            old: str(new)
            for inner in _inner_folders(folder)
            for places in _former_places(session, inner)
            if _has_same_files(session, places)
            for old, new in places.items()
            if digests.stamp_of(new)
        }
    if moves:
        with database.writing() as session:
            file_store.move_paths(session, moves)


def _inner_folders(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(real_path(folder)) as entries:
        return [
            Path(entry.path)
            for entry in entries
            if entry.name not in _WITHOUT_AUDIO
            and entry.is_dir(follow_symlinks=False)
            and digests.storable(entry.path) == entry.path
        ]
    return []


def _former_places(session: Session, inner: Path) -> Iterator[dict[str, Path]]:
    """For each other folder of that name, its stored paths and where each would be in `inner`."""
    by_folder: defaultdict[tuple[str, ...], dict[str, Path]] = defaultdict(dict)
    for path in file_store.paths_outside(session, str(inner.parent), containing=inner.name):
        parts = PureWindowsPath(path).parts  # This kind of path knows both separators.
        for depth, part in enumerate(parts[:-1]):
            if part == inner.name:
                by_folder[parts[:depth]][path] = inner.joinpath(*parts[depth + 1 :])
    return iter(by_folder.values())


def _has_same_files(session: Session, places: Mapping[str, Path]) -> bool:
    """One file settles it, as each is compared with what was indexed before it is used."""
    for old, new in list(places.items())[:_MOST_TRIED]:
        known, stamp = file_store.load_file(session, old), digests.stamp_of(new)
        if known and known.sha256 and stamp and stamp.size_bytes == known.size_bytes:
            return stamp == digests.stored_stamp(known) or digests.holds(session, new, known.sha256)
    return False
