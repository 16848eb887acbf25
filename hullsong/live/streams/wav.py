"""The WAV files that a stream is saved in: 24 bits, with a mark in the header."""

import os
import re
import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

import numpy as np

from hullsong.audio.sound import Samples

SAMPLE_BYTES = 3
HEADER_BYTES = 256
_FULL_SCALE = 1 << 23
# The size of a file that still grows. Readers then take all that is there.
_OPEN_ENDED = 0xFFFFFFFF
_HEADER = struct.Struct("<4sI4s 4sIHHIIHH 4sI4s4sI192s 4sI")
# The name is rounded to a millisecond, so the mark also holds the exact Unix time of the start.
_MARK = "Saved from a stream by Hullsong as {name} (start {start_s})"
_MARKED = re.compile(rb"Saved from a stream by Hullsong as (\S+) \(start (\d+(?:/[1-9]\d*)?)\)\0")
_NAME_TIME = "%Y%m%dT%H%M%S.%f"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class SavedFile:
    path: Path
    start_s: Fraction
    rate_hz: int
    channels: int
    frames: int = 0
    is_open_ended: bool = True

    @property
    def end_s(self) -> Fraction:
        return self.start_s + Fraction(self.frames, self.rate_hz)

    @property
    def named_end_s(self) -> Fraction:
        """The end that a reader works out from the name."""
        named = datetime.fromisoformat(self.path.name[:20])
        named_s = Fraction((named - _EPOCH) // timedelta(milliseconds=1), 1000)
        return named_s + Fraction(self.frames, self.rate_hz)

    @property
    def frame_bytes(self) -> int:
        return self.channels * SAMPLE_BYTES

    @property
    def size_bytes(self) -> int:
        return HEADER_BYTES + self.frames * self.frame_bytes

    def header(self, is_open_ended: bool) -> bytes:
        mark = _MARK.format(name=self.path.name, start_s=self.start_s).encode()
        riff_bytes, data_bytes = self.size_bytes - 8, self.size_bytes - HEADER_BYTES
        if is_open_ended:
            riff_bytes = data_bytes = _OPEN_ENDED
        return _HEADER.pack(
            *(b"RIFF", riff_bytes, b"WAVE", b"fmt ", 16, 1, self.channels, self.rate_hz),
            *(self.rate_hz * self.frame_bytes, self.frame_bytes, 8 * SAMPLE_BYTES),
            *(b"LIST", 204, b"INFO", b"ICMT", 192, mark, b"data", data_bytes),
        )


def read_saved_file(path: Path) -> SavedFile | None:
    """None unless the header is Hullsong's own and names this file. A copy or a link is not it."""
    try:
        if path.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            head, size_bytes = file.read(HEADER_BYTES), os.fstat(file.fileno()).st_size
    except OSError:
        return None
    if len(head) < HEADER_BYTES:
        return None
    fields = _HEADER.unpack(head)
    channels, rate_hz, mark, data_bytes = (
        fields[6],
        fields[7],
        _MARKED.match(fields[16]),
        fields[18],
    )
    if not (mark and mark[1] == os.fsencode(path.name) and channels and rate_hz):
        return None
    frames = (size_bytes - HEADER_BYTES) // (channels * SAMPLE_BYTES)
    start_s = Fraction(mark[2].decode())
    return SavedFile(path, start_s, rate_hz, channels, frames, data_bytes == _OPEN_ENDED)


def free_path(folder: Path, start_ms: int) -> Path:
    """A name that is taken gets a number after its time."""
    start = _EPOCH + timedelta(milliseconds=start_ms)
    day, stem = folder / f"{start:%Y-%m-%d}", start.strftime(_NAME_TIME)[:-3] + "Z"
    path, number = day / f"{stem}.wav", 1
    while os.path.lexists(path):
        number += 1
        path = day / f"{stem}_{number}.wav"
    return path


def pcm_of(samples: Samples) -> bytes:
    """The samples are (frames, channels), and full scale is 1."""
    scaled = np.nan_to_num(samples).clip(-1, 1 - 1 / _FULL_SCALE) * _FULL_SCALE
    words = np.rint(scaled).astype("<i4", order="C")
    return words.view(np.uint8).reshape(-1, 4)[:, :SAMPLE_BYTES].tobytes()
