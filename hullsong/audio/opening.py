"""Choose a file's reader by how its content begins."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hullsong.audio.formats.base import CUT_SHORT, NOT_AUDIO, Reader, require_channel
from hullsong.audio.formats.chunks import Layout, read_layout
from hullsong.audio.formats.kinds import refusal_of, remedy_for
from hullsong.audio.formats.sndfile import SIGNATURES, SndfileReader
from hullsong.audio.recorders.harp import true_rate_hz
from hullsong.errors import UnusableFileError

MIN_RATE_HZ, MAX_RATE_HZ = 20, 2_000_000
MAX_DAYS = 100
_HEAD_BYTES = 16
# Version 2 has a sequence number and a quality code, and version 3 has a signature.
_MINISEED = re.compile(rb"[\d \0]{6}[DRQM][ \0]|MS\x03")
# Formats that may hold encodings which only FFmpeg reads.
_SHARED_SIGNATURES = (b"OggS", b"caff")


@contextmanager
def open_audio(path: Path, channel: int = 1, *, may_be_cut: bool = False) -> Iterator[Reader]:
    """Every failure to open or decode the file leaves as an UnusableFileError.

    Some recorders declare a file's whole length before they write it, which `may_be_cut` allows.
    """
    try:
        layout = read_layout(path)
        # An excerpt of a HARP file keeps the header of the whole.
        if layout and layout.is_cut and not (may_be_cut or layout.harp_chunk):
            raise UnusableFileError(path, CUT_SHORT)
        with closing(_reader_for(path, channel, layout)) as reader:
            if layout and layout.harp_chunk:
                reader.rate_hz = true_rate_hz(path, layout, reader.channels) or reader.rate_hz
            reader.comment = reader.comment or (layout.comment if layout else "")
            _check_header(path, reader)
            require_channel(path, channel, reader.channels)
            yield reader
    except OSError as error:
        raise UnusableFileError(path, (error.strerror or str(error)).lower()) from error


def _reader_for(path: Path, channel: int, layout: Layout | None) -> Reader:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise UnusableFileError(path, "empty: the file has no bytes")
    if refusal := refusal_of(path.name):
        raise UnusableFileError(path, refusal)
    remedy = remedy_for(path.name)
    try:
        if _MINISEED.match(head):
            from hullsong.audio.formats.miniseed import MiniseedReader

            return MiniseedReader(path, channel)
        if head.startswith(SIGNATURES) and head[8:12] != b"AVI ":
            if reader := _sndfile_reader(path, channel, layout, head):
                return reader
        elif remedy:  # FFmpeg can find what looks like MP3 in any samples.
            raise UnusableFileError(path, NOT_AUDIO)
        from hullsong.audio.formats.ffmpeg import FfmpegReader

        return FfmpegReader(path, channel)
    except UnusableFileError as error:
        if remedy and error.reason == NOT_AUDIO:
            raise UnusableFileError(path, remedy) from error
        raise


def _sndfile_reader(path: Path, channel: int, layout: Layout | None, head: bytes) -> Reader | None:
    """None if the file is better left to FFmpeg."""
    try:
        reader = SndfileReader(path, channel, layout)
    except UnusableFileError:
        if head.startswith(_SHARED_SIGNATURES):
            return None
        raise
    if reader.declared_frames is None:
        reader.close()
        return None
    return reader


def _check_header(path: Path, reader: Reader) -> None:
    if not MIN_RATE_HZ <= reader.rate_hz <= MAX_RATE_HZ:
        raise UnusableFileError(
            path,
            f"its header gives a rate of {reader.rate_hz:,} Hz: mend it, or resample to between "
            f"{MIN_RATE_HZ} and {MAX_RATE_HZ:,} Hz",
        )
    frames = reader.declared_frames if isinstance(reader, SndfileReader) else None
    if frames and frames > MAX_DAYS * 86_400 * reader.rate_hz:
        reason = f"its header declares over {MAX_DAYS} days of audio: mend it, or split the file"
        raise UnusableFileError(path, reason)
