"""Know a file by its content, and remember enough not to read it twice."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from hullsong.db.tables import FileRow
from hullsong.errors import UnusableFileError


@dataclass(frozen=True)
class Stamp:
    size_bytes: int
    modified_ns: int


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns)


def storable(path: Path | str) -> str:
    """The path as text. It differs from the real one only where that is not valid UTF-8."""
    return str(path).encode(errors="replace").decode()


def remembered_sha256(session: Session, path: Path) -> str | None:
    """The file's digest, if it is there and has not changed since it was read."""
    row, stamp = session.get(FileRow, storable(path)), stamp_of(path)
    if row and stamp and (row.size_bytes, row.modified_ns) == (stamp.size_bytes, stamp.modified_ns):
        return row.sha256
    return None


def read_sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UnusableFileError(path, (error.strerror or str(error)).lower()) from error


def holds(session: Session, path: Path, sha256: str) -> bool:
    try:
        return (remembered_sha256(session, path) or read_sha256(path)) == sha256
    except UnusableFileError:
        return False


def remember_file(session: Session, path: Path, stamp: Stamp, sha256: str) -> None:
    session.merge(FileRow(path=storable(path), sha256=sha256, skip_reason=None, **vars(stamp)))


def remember_skip(session: Session, path: Path, reason: str) -> None:
    session.merge(FileRow(path=storable(path), skip_reason=reason))
