"""The parts of WAV and AIFF headers that libsndfile does not report."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

_BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"RIFX": "big",
    b"FORM": "big",
}
# Programs that write to a pipe cannot go back to fill the size in, and leave one of these.
_OPEN_ENDED_SIZES = frozenset({0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000})
# Some firmware counts the header in the size of the data.
_SIZE_SLACK_BYTES = 512
_TRAILING_CHUNKS = frozenset({b"LIST", b"id3 ", b"ID3 ", b"cue ", b"guan", b"iXML", b"JUNK"})
_LARGEST_METADATA_BYTES = 1 << 24


@dataclass(frozen=True)
class Layout:
    """Where a file's samples lie, against what its header says."""

    data_offset: int
    is_cut: bool
    # After a power loss the header says "no data" although samples follow it.
    is_unfinished: bool
    frame_bytes: int
    harp_chunk: bytes | None


def read_layout(path: Path) -> Layout | None:
    """None for containers that are not made of chunks, such as FLAC and MP3."""
    file_bytes = path.stat().st_size
    with path.open("rb") as file:
        order = _BYTE_ORDERS.get(file.read(12)[:4])
        if order is None:
            return None
        chunks: dict[bytes, bytes] = {}
        while len(head := file.read(8)) == 8 and any(head):
            name, size, offset = head[:4], int.from_bytes(head[4:], order), file.tell()
            if name in (b"data", b"SSND"):
                if b"ds64" in chunks:
                    size = int.from_bytes(chunks[b"ds64"][8:16], order)
                missing_bytes = 0 if size in _OPEN_ENDED_SIZES else offset + size - file_bytes
                return Layout(
                    data_offset=offset,
                    is_cut=missing_bytes > _SIZE_SLACK_BYTES,
                    is_unfinished=size == 0 and file.read(4) not in {b"", *_TRAILING_CHUNKS},
                    frame_bytes=int.from_bytes(chunks.get(b"fmt ", b"")[12:14], order),
                    harp_chunk=chunks.get(b"harp"),
                )
            if name in (b"fmt ", b"ds64", b"harp"):
                chunks[name] = file.read(min(size, _LARGEST_METADATA_BYTES))
            file.seek(offset + size + size % 2)
    return None


class FinishedWav(io.FileIO):
    """An unfinished WAV, read as if its header said that the samples run to the end."""

    def __init__(self, path: Path, data_offset: int) -> None:
        super().__init__(path)
        self._size_offset = data_offset - 4
        self._size = struct.pack("<I", min(path.stat().st_size - data_offset, 0xFFFFFFFF))

    def readinto(self, buffer: Any, /) -> int:
        start = self.tell()
        count = super().readinto(buffer) or 0
        for position, byte in enumerate(self._size, self._size_offset - start):
            if 0 <= position < count:
                memoryview(buffer)[position] = byte
        return count
