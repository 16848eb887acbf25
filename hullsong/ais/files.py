"""Open an AIS file, whatever it is packed in, and hand it to the reader for its form."""

import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd
import pyarrow as pa
from xopen import xopen

from hullsong.ais.nmea import SENTENCE, read_nmea
from hullsong.ais.reading import NotAisError, Notes, TableHints
from hullsong.ais.tables import OpenText, read_csv, read_parquet
from hullsong.errors import HullsongError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_UTF8 = "utf-8-sig"  # With or without a byte-order mark.
_SNIFFED_CHARACTERS = 1 << 18
_NOT_DATA = (".xml", ".pdf", ".md", ".html", ".json")
_NOT_DATA_NAMES = (".", "readme", "license", "licence", "copying")
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def read_reports(path: Path, hints: TableHints, notes: Notes) -> Iterator[pd.DataFrame]:
    """The form is told from the content, never from the name."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise HullsongError(str(error.strerror).lower()) from error
    try:
        if not magic:
            raise HullsongError("it is empty")
        if magic == b"PAR1":
            yield from read_parquet(path, hints, notes)
        elif magic == b"PK\x03\x04":
            yield from _read_zip(path, hints, notes)
        else:
            yield from _read_text(partial(_open_file, path, hints), hints, notes)
    except LookupError as error:
        raise HullsongError(str(error).lower()) from error
    except UnicodeError as error:
        raise HullsongError(
            f"it cannot be read as {hints.encoding or 'UTF-8'}: give another --encoding, such as "
            "utf-16-le for UTF-16 with no byte-order mark"
        ) from error
    except _DAMAGE as error:
        raise HullsongError(f"it is cut short or damaged ({error}): fetch it again") from error


def _read_text(open_text: OpenText, hints: TableHints, notes: Notes) -> Iterator[pd.DataFrame]:
    with open_text() as text:
        is_nmea = SENTENCE.search(text.read(_SNIFFED_CHARACTERS))
    if is_nmea:
        with open_text() as text:
            yield from read_nmea(text, notes)
    else:
        yield from read_csv(open_text, hints, notes)


def _read_zip(path: Path, hints: TableHints, notes: Notes) -> Iterator[pd.DataFrame]:
    members, others = _members(path), []
    for member in members:
        try:
            yield from _read_text(partial(_open_member, path, member, hints), hints, notes)
        except NotAisError as error:
            others.append(member)
            if others == members:
                raise
            notes.doubts[f"file was passed over, {member}, since {error}"] += 1


def _members(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
    if "xl/workbook.xml" in names:
        raise HullsongError("it is an Excel workbook: save it as CSV")
    return [
        name
        for name in names
        if not name.lower().endswith(_NOT_DATA)
        and not PurePosixPath(name).name.lower().startswith(_NOT_DATA_NAMES)
    ]


def _open_file(path: Path, hints: TableHints) -> IO[str]:
    return xopen(path, "rt", threads=0, encoding=hints.encoding or _UTF8, errors="replace")


@contextmanager
def _open_member(path: Path, member: str, hints: TableHints) -> Iterator[IO[str]]:
    with zipfile.ZipFile(path) as archive:
        try:
            file = archive.open(member)
        except RuntimeError as error:
            raise HullsongError(
                "it has a password or an unusual compression: unpack it first"
            ) from error
        with file:
            yield io.TextIOWrapper(file, hints.encoding or _UTF8, errors="replace")
