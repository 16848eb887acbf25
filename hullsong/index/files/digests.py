"""Know a file by its content, and remember enough not to read it twice."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hullsong.db import Session
from hullsong.db.file_store import load_file, store_file, store_skip
from hullsong.db.tables import FileRow
from hullsong.errors import UnusableFileError

# It sorts after every true digest.
PROVISIONAL = "growing-"


class Stamp(NamedTuple):
    size_bytes: int
    modified_ns: int


@dataclass(frozen=True)
class Digest:
    """`stamp` was taken before the content was read."""

    stamp: Stamp
    sha256: str

    @property
    def is_provisional(self) -> bool:
        return is_provisional(self.sha256)


def stamp_of(path: Path | str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (Thousands of Paths are slow to make.)
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns)


def stored_stamp(row: FileRow) -> Stamp:
    return Stamp(row.size_bytes or 0, row.modified_ns or 0)


def storable(path: Path | str) -> str:
    """The path as text. It differs from the real one only where that is not valid UTF-8."""
    return str(path).encode(errors="replace").decode()


def require_storable(path: Path) -> None:
    if storable(path) != str(path):
        raise UnusableFileError(path, "its name is not valid UTF-8, so rename it")


def remembered_digest(session: Session, path: Path) -> Digest | None:
    """If the file is there and has not changed since it was read."""
    row, stamp = load_file(session, storable(path)), stamp_of(path)
    if row and row.sha256 and stamp and stamp == stored_stamp(row):
        return Digest(stamp, row.sha256)
    return None


def read_digest(path: Path) -> Digest:
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UnusableFileError(path, (error.strerror or str(error)).lower()) from error
    return Digest(Stamp(status.st_size, status.st_mtime_ns), sha256)


def provisional_digest(path: Path, stamp: Stamp) -> Digest:
    """Name a growing file's content without reading it. A later run gives it its true digest."""
    return Digest(stamp, PROVISIONAL + hashlib.sha256(f"{path}|{stamp}".encode()).hexdigest())


def is_provisional(sha256: str) -> bool:
    return sha256.startswith(PROVISIONAL)


def holds(session: Session, path: Path, sha256: str) -> bool:
    if is_provisional(sha256):
        return stamp_of(path) is not None
    try:
        return (remembered_digest(session, path) or read_digest(path)).sha256 == sha256
    except UnusableFileError:
        return False


def remember_file(session: Session, path: Path, digest: Digest) -> None:
    store_file(session, storable(path), digest.sha256, *digest.stamp)


def remember_skip(session: Session, path: Path, reason: str) -> None:
    store_skip(session, storable(path), reason)
