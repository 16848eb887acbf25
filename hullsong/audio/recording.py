"""Describe a recording from its header, without reading its audio."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import soundfile

from hullsong.audio.chunks import FinishedWav, Layout, read_layout
from hullsong.audio.clock import Clock
from hullsong.audio.harp import read_segment_table
from hullsong.errors import UnusableFileError

MIN_DURATION_S = 1.0
# In the header of every simulated file, so that the mark survives a move or a new name.
SIMULATED_COMMENT = "Simulated by Hullsong. Not a real recording."
# A HARP segment that starts within this of the last one's end continues it.
_SEAM_S = 0.01
CUT_SHORT = "cut short or damaged: it holds less audio than its header declares"


@dataclass(frozen=True)
class Segment:
    """An unbroken stretch of a file. Only duty-cycled HARP files have more than one."""

    first_frame: int
    start: datetime | None


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: int
    channels: int
    frames: int
    segments: tuple[Segment, ...]
    simulated: bool
    warnings: tuple[str, ...]

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    @property
    def start(self) -> datetime | None:
        return self.segments[0].start


@contextmanager
def open_audio(path: Path) -> Iterator[soundfile.SoundFile]:
    """Every failure to open or decode the file leaves as an UnusableFileError."""
    try:
        if not path.stat().st_size:
            raise UnusableFileError(path, "empty: the file has no bytes")
        layout = read_layout(path)
        if layout and layout.is_cut:
            raise UnusableFileError(path, CUT_SHORT)
        with ExitStack() as stack:
            source: Path | FinishedWav = path
            if layout and layout.is_unfinished:
                source = stack.enter_context(FinishedWav(path, layout.data_offset))
            try:
                file = stack.enter_context(soundfile.SoundFile(source))
            except (soundfile.LibsndfileError, TypeError) as error:
                reason = "not audio, or not in WAV, RF64, FLAC, AIFF, Ogg or MP3 format"
                raise UnusableFileError(path, reason) from error
            yield file
    except soundfile.LibsndfileError as error:
        raise UnusableFileError(path, CUT_SHORT) from error
    except OSError as error:
        raise UnusableFileError(path, (error.strerror or str(error)).lower()) from error


def read_header(path: Path, clock: Clock | None = None) -> Recording:
    """Describe any file that opens, however short. Logs beside it are never consulted."""
    clock = clock or Clock()
    with open_audio(path) as file:
        rate_hz, channels, frames, comment = (
            file.samplerate,
            file.channels,
            file.frames,
            file.comment,
        )
        layout = read_layout(path)
        if frames:
            file.seek(frames - 1)  # A cut FLAC declares its full length, and fails here.
    written = [Segment(0, clock.read_start(path.name, comment))]
    if layout and layout.harp_chunk:
        written = _harp_segments(path, layout, rate_hz, channels, frames) or written
    warnings = []
    if layout and layout.is_unfinished:
        warnings.append(f"{path.name} declares no audio but holds some, which was read.")
    if written[0].start and clock.is_ambiguous(written[0].start):
        warnings.append(
            f"{path.name} starts in an hour that {clock.zone} repeats or skips, and may be an "
            "hour out: if the recorder keeps one offset all year, give that as the time zone."
        )
    segments = tuple(Segment(s.first_frame, s.start and clock.localise(s.start)) for s in written)
    simulated = comment == SIMULATED_COMMENT
    return Recording(path, rate_hz, channels, frames, segments, simulated, tuple(warnings))


def _harp_segments(
    path: Path, layout: Layout, rate_hz: int, channels: int, frames: int
) -> list[Segment]:
    try:
        table = read_segment_table(layout.harp_chunk or b"", channels)
    except ValueError as error:
        raise UnusableFileError(path, f"its HARP segment table is damaged: {error}") from error
    segments: list[Segment] = []
    for time, byte_offset in table:
        frame = max(0, (byte_offset - layout.data_offset) // max(1, layout.frame_bytes))
        if segments and (last := segments[-1]).start:
            if frame <= last.first_frame:
                raise UnusableFileError(path, "its HARP segment table is out of order")
            pause_s = (time - last.start).total_seconds() - (frame - last.first_frame) / rate_hz
            if abs(pause_s) <= _SEAM_S:
                continue
        if frame < frames:
            segments.append(Segment(frame, time))
    return segments
