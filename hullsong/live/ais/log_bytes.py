"""Read whole lines from any place in a log, and recognise the bytes that were read before."""

import hashlib
import os
import re
from typing import IO

from hullsong.db.log_position_store import LogPosition

_HASHED_BYTES = 1024
_LINE_END = re.compile(rb"[\r\n]")


def size_of(file: IO[bytes]) -> int:
    return file.seek(0, os.SEEK_END)


def read_span(file: IO[bytes], from_byte: int, to_byte: int) -> bytes:
    file.seek(from_byte := max(0, from_byte))
    return file.read(max(0, to_byte - from_byte))


def whole_lines(data: bytes) -> bytes:
    """Leave out a last line that has no end yet."""
    return data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]


def lines_before(file: IO[bytes], to_byte: int, most_bytes: int) -> bytes:
    data = whole_lines(read_span(file, to_byte - most_bytes, to_byte))
    return data if to_byte <= most_bytes else _LINE_END.split(data, maxsplit=1)[-1]


def start_digest(file: IO[bytes], read_bytes: int = _HASHED_BYTES) -> str:
    return digest_of(read_span(file, 0, min(read_bytes, _HASHED_BYTES)))


def position_in(file: IO[bytes], read_bytes: int, manner: str) -> LogPosition:
    """The digest is of the first and the last bytes read, and of the `manner` of reading them."""
    last = digest_of(read_span(file, read_bytes - _HASHED_BYTES, read_bytes))
    return LogPosition(read_bytes, f"{start_digest(file, read_bytes)} {last} {manner}")


def manner_of(position: LogPosition) -> str:
    return position.digest.rpartition(" ")[2]


def holds(file: IO[bytes], position: LogPosition) -> bool:
    """Tell whether the file starts with the bytes that were read."""
    return position_in(file, position.read_bytes, manner_of(position)) == position


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
