"""The parts of WAV and AIFF headers that libsndfile does not report."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

_Order = Literal["little", "big"]
_BYTE_ORDERS: dict[bytes, _Order] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"RIFX": "big",
    b"FORM": "big",
}
# The size of the chunk of samples when there are none.
_EMPTY_SIZES = {b"data": 0, b"SSND": 8}
# Programs that write to a pipe cannot go back to fill the size in, and leave one of these.
_OPEN_ENDED_SIZES = frozenset({0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000})
# Some firmware counts the header in the size of the data.
_SIZE_SLACK_BYTES = 512
_LARGEST_METADATA_BYTES = 1 << 24
_MOST_CHUNKS = 1000


@dataclass(frozen=True)
class Patch:
    offset: int
    content: bytes


@dataclass(frozen=True)
class Layout:
    """Where a file's samples lie, against what its header says."""

    data_offset: int
    is_cut: bool
    # After a power loss the header says "no data" although samples follow it. This mends that.
    patch: Patch | None
    # What follows the declared samples and is no chunk, so may be more of them.
    undeclared_bytes: int
    frame_bytes: int
    harp_chunk: bytes | None


def read_layout(path: Path) -> Layout | None:
    """None for containers that are not made of chunks, such as FLAC and MP3."""
    file_bytes = path.stat().st_size
    with path.open("rb") as file:
        order = _BYTE_ORDERS.get(file.read(12)[:4])
        chunks: dict[bytes, bytes] = {}
        size_field = None
        for _ in range(_MOST_CHUNKS):
            if order is None or len(head := file.read(8)) < 8 or not any(head):
                break
            name, size, offset = head[:4], int.from_bytes(head[4:], order), file.tell()
            if name in _EMPTY_SIZES:
                size_offset, size_bytes = size_field or (offset - 4, 4)
                file.seek(size_offset)
                size, patch = int.from_bytes(file.read(size_bytes), order), None
                if size <= _EMPTY_SIZES[name] and _is_stray(file, offset + size, order):
                    size = min(file_bytes - offset, 256**size_bytes - 1)
                    patch = Patch(size_offset, size.to_bytes(size_bytes, order))
                spare_bytes = file_bytes - offset - size
                has_more = spare_bytes > _SIZE_SLACK_BYTES and _is_stray(file, offset + size, order)
                return Layout(
                    data_offset=offset,
                    is_cut=spare_bytes < -_SIZE_SLACK_BYTES and size not in _OPEN_ENDED_SIZES,
                    patch=patch,
                    undeclared_bytes=spare_bytes if has_more else 0,
                    frame_bytes=int.from_bytes(chunks.get(b"fmt ", b"")[12:14], order),
                    harp_chunk=chunks.get(b"harp"),
                )
            if name == b"ds64":  # RF64 keeps the size of its samples here.
                size_field = offset + 8, 8
            if name in (b"fmt ", b"harp"):
                chunks[name] = file.read(min(size, _LARGEST_METADATA_BYTES))
            file.seek(offset + size + size % 2)
    return None


def _is_stray(file: IO[bytes], offset: int, order: _Order) -> bool:
    """Whether there are bytes at the offset that start neither a chunk nor an ID3 tag."""
    left_bytes = file.seek(0, io.SEEK_END) - offset
    file.seek(offset)
    head = file.read(9).removeprefix(b"\0")  # A chunk of odd size is padded.
    fits = int.from_bytes(head[4:8], order) <= left_bytes
    is_chunk = fits and re.fullmatch(rb"[\w ]{4}", head[:4])
    return bool(head) and not is_chunk and not head.startswith(b"ID3")


class PatchedFile(io.FileIO):
    """Read as if the patch had been written. The file itself is left alone."""

    def __init__(self, path: Path, patch: Patch) -> None:
        super().__init__(path)
        self._patch = patch

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        # A damaged header can point before the start, and libsndfile's callback cannot raise.
        with suppress(OSError):
            super().seek(offset, whence)
        return self.tell()

    def readinto(self, buffer: Any, /) -> int:
        start = self.tell()
        count = super().readinto(buffer) or 0
        for position, byte in enumerate(self._patch.content, self._patch.offset - start):
            if 0 <= position < count:
                memoryview(buffer)[position] = byte
        return count
