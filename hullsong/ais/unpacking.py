"""Open the text in a plain or compressed file, with size limits that no real log comes near."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from xopen import xopen

from hullsong.errors import HullsongError

OpenText = Callable[[], AbstractContextManager[IO[str]]]

MAX_PACKING_RATIO = 200
# A power loss can leave megabytes of zeros in the middle of a line.
MAX_LINE_BYTES = 16_000_000
# Up to this size any ratio passes, since a short log may be of one moored vessel.
_FREE_BYTES = 16_000_000
_CHUNK_BYTES = 1 << 20
_UTF8 = "utf-8-sig"  # With or without a byte-order mark.
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"')
_NOT_DATA = (".xml", ".pdf", ".md", ".html")
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NOT_DATA_NAMES = (".", "readme", "license", "licence", "copying")


def require_plausible_size(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > _FREE_BYTES + MAX_PACKING_RATIO * packed_bytes:
        raise HullsongError(
            f"it unpacks to over {MAX_PACKING_RATIO} times its size, far more than AIS does: "
            "if you trust it, give it as plain text"
        )


@contextmanager
def open_file(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    with path.open("rb") as packed, xopen(packed, "rb", threads=0) as unpacked:
        yield _as_text(_Limited(unpacked, packed.tell), encoding)


def unpack(packed: IO[bytes], to: IO[bytes]) -> None:
    with xopen(packed, "rb", threads=0) as unpacked:
        limited = _Limited(unpacked, packed.tell)
        while chunk := limited.read1():
            to.write(chunk)


def is_workbook(archive: zipfile.ZipFile, packed_bytes: int) -> bool:
    if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
        return False
    require_plausible_size(sum(member.file_size for member in archive.infolist()), packed_bytes)
    return True


def data_members(archive: zipfile.ZipFile, packed_bytes: int) -> list[str]:
    members = [
        member
        for member in archive.infolist()
        if not member.filename.lower().endswith(("/", *_NOT_DATA))
        and not PurePosixPath(member.filename).name.lower().startswith(_NOT_DATA_NAMES)
    ]
    # zipfile never gives more of a member than its declared size.
    require_plausible_size(sum(member.file_size for member in members), packed_bytes)
    return [member.filename for member in members]


@contextmanager
def open_member(archive: zipfile.ZipFile, member: str, encoding: str | None) -> Iterator[IO[str]]:
    try:
        file = archive.open(member)
    except RuntimeError as error:
        raise HullsongError(
            "it has a password or an unusual compression: unpack it first"
        ) from error
    with file:
        yield _as_text(_Limited(file, lambda: archive.getinfo(member).file_size), encoding)


def _as_text(file: "_Limited", encoding: str | None) -> IO[str]:
    try:
        return io.TextIOWrapper(file, encoding or _UTF8, errors="replace")  # type: ignore[type-var]
    except LookupError:
        raise HullsongError(f"unknown encoding {encoding!r}: give one such as cp1252") from None


class _Limited(io.BufferedIOBase):
    """A stream that checks sizes as it is read, so a refusal is early and takes little memory."""

    def __init__(self, file: IO[bytes], packed_bytes_read: Callable[[], int]) -> None:
        self._file, self._packed_bytes_read = file, packed_bytes_read
        self._read_bytes = self._line_bytes = 0
        self._is_json: bool | None = None

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        try:
            chunk = self._file.read(size if 0 <= size < _CHUNK_BYTES else _CHUNK_BYTES)
        except Exception as error:  # Each of xopen's decompressors has its own error type.
            raise OSError(str(error)) from error
        self._read_bytes += len(chunk)
        require_plausible_size(self._read_bytes, self._packed_bytes_read())
        if self._is_json is None:
            self._is_json = bool(_JSON_START.match(chunk))
        # JSON may be one long line, and is never read by lines.
        line_end = max(map(chunk.rfind, (b"\n", b"\r", b"}" if self._is_json else b"\n")))
        if line_end < 0:
            self._line_bytes += len(chunk)
        else:
            self._line_bytes = len(chunk) - line_end - 1
        if self._line_bytes > MAX_LINE_BYTES:
            raise HullsongError(
                f"it has a line of over {MAX_LINE_BYTES // 10**6} MB: remove that, or fetch the "
                "log again"
            )
        return chunk
