"""Make sure that a Ray worker finds the same recording at a path as the driver does."""

import os
import socket
from pathlib import Path
from typing import NamedTuple

from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.files.digests import Digest, Stamp, read_digest, stamp_of


class WorkersCopy(NamedTuple):
    """What a worker has at a recording's path. `digest` is None if it cannot read that."""

    host: str
    digest: Digest | None


def read_copy(path: Path) -> WorkersCopy:
    return WorkersCopy(socket.gethostname(), _digest(path))


def doubtful_copy(path: Path, drivers: Stamp | None) -> WorkersCopy | None:
    """Call this on a worker. A file with the driver's size and time is not hashed again."""
    if drivers and stamp_of(path) == drivers and os.access(path, os.R_OK):
        return None
    return read_copy(path)


def check_copy(path: Path, sent: Stamp | None, copy: WorkersCopy) -> None:
    """Call this on the driver, with the file's stamp from before the worker looked at it.

    A file that has changed or gone here too is no fault of the worker's, and is left out later.
    """
    own = _digest(path)
    if own is None or own.stamp != sent or (copy.digest and copy.digest.sha256 == own.sha256):
        return
    fault = "has another file at" if copy.digest else "cannot read"
    raise HullsongError(
        f"The Ray worker on {copy.host} {fault} {path}: mount the recordings at the same path on "
        "every machine."
    )


def _digest(path: Path) -> Digest | None:
    try:
        return read_digest(path)
    except UnusableFileError:
        return None
