"""Write a file or a folder so that it appears whole or not at all, even if the power fails."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from hullsong.errors import HullsongError


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the path's place if nothing goes wrong.

    Earlier drafts of the path are deleted: a killed run leaves one. So of two runs that write one
    path at once, the first fails.
    """
    mark = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    draft = path.parent / f".{mark}.{uuid4().hex}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for earlier in path.parent.glob(f".{mark}.*.tmp"):
            _discard(earlier)
        yield draft
        put_in_place(draft, path)
    except OSError as error:
        raise HullsongError(
            f"Cannot write {path} ({error.strerror or error}): make room or choose another place."
        ) from error
    finally:
        _discard(draft)


def put_in_place(draft: Path, path: Path) -> None:
    """Unless the content is flushed first, the new name may reach the disk before it."""
    for part in draft.iterdir() if draft.is_dir() else [draft]:
        with part.open("r+b") as file:
            os.fsync(file.fileno())
    draft.replace(path)


def _discard(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()
