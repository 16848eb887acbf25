"""A file for HDF5 to write into. HDF5 can crash the process if one of its own writes fails."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class DeferringFile(io.FileIO):
    """Holds back the first error in writing, and writes nothing after it."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        with self._deferring():
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            super().truncate(size)
        return size or 0

    def raise_any(self) -> None:
        if self._error:
            raise self._error

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error.with_traceback(None)


@contextmanager
def hdf5_stream(path: Path) -> Iterator[DeferringFile]:
    """An error in writing is raised at the end, in place of any that followed from it."""
    with DeferringFile(path, "w+") as stream:
        try:
            yield stream
        finally:
            stream.raise_any()
