"""Copy an archive to another folder, another database, or both."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hullsong.atomic import whole_or_absent
from hullsong.db.copying import copy_rows, require_no_archive
from hullsong.errors import HullsongError
from hullsong.index.files.own_audio import AIS_FOLDER, STREAMS_FOLDER
from hullsong.index.store import Store
from hullsong.paths import real_path
from hullsong.progress import OnProgress, Progress

# The database names the files in these.
_OWN_FILES = ("uploads", STREAMS_FOLDER, AIS_FOLDER)
# The rest of an archive's folder is its SQLite database, its locks and its caches.
_KEPT_FOLDERS = ("models", "classifiers", "reports", *_OWN_FILES)


@dataclass(frozen=True)
class CopyCounts:
    """`files` counts those of the archive's folder. Recordings elsewhere are not copied."""

    rows_by_table: dict[str, int]
    files: int

    @property
    def rows(self) -> int:
        return sum(self.rows_by_table.values())


def copy_archive(
    store: Store, folder: Path, database_url: str | None, on_progress: OnProgress
) -> CopyCounts:
    """Copy into `folder`, with the rows in PostgreSQL if there is a URL and in SQLite if not.

    `folder` may be the archive's own, which changes only the database. The rows are committed
    after the files are copied, so a copy that is cut short can be run again.
    """
    source = store.database
    old, new = real_path(store.folder), real_path(folder)
    if any(new.is_relative_to(real_path(old / name)) for name in _KEPT_FOLDERS):
        raise HullsongError(f"{folder} is among the files to be copied: choose another folder.")
    with closing(Store(new, database_url)) as target:
        if target.exists:
            require_no_archive(target.database)
        # No run may index an upload or choose a new model between the files and the rows.
        with store.turn(on_progress, alone=True):
            target.make_folder()
            files = 0 if new == old else _copy_files(old, new, on_progress)
            moved = {real_path(old / name): real_path(new / name) for name in _OWN_FILES}
            rows_by_table = copy_rows(source, target.create(), on_progress, moved)
        target.refresh_vectors(on_progress)
    return CopyCounts(rows_by_table, files)


def _copy_files(old: Path, new: Path, on_progress: OnProgress) -> int:
    try:
        names = [path.relative_to(old) for kept in _KEPT_FOLDERS for path in _files_in(old / kept)]
        absent = [name for name in names if not _is_copied(old / name, new / name)]
    except OSError as error:
        raise HullsongError(
            f"Cannot read {error.filename} ({error.strerror}): restore it or remove it."
        ) from error
    for number, name in enumerate(absent):
        on_progress(Progress("Copying files", number, len(absent)))
        with whole_or_absent(new / name) as draft:
            shutil.copyfile(old / name, draft)
            # The archive trusts a recording with the size and time that it had when it was read.
            status = (old / name).stat()
            os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
    return len(names)


def _files_in(folder: Path) -> Iterator[Path]:
    """List the files at any depth, following links. Hidden ones are unfinished writes."""
    for path in sorted(folder.iterdir()) if folder.exists() else ():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files_in(path)
        else:
            path.open("rb").close()  # An unreadable file stops the copy before any is written.
            yield path


def _is_copied(original: Path, copy: Path) -> bool:
    if not copy.exists():
        return False
    if not filecmp.cmp(original, copy, shallow=False):
        raise HullsongError(
            f"{copy} is already there and differs from the archive's: choose a new folder."
        )
    return True
