"""Describe a recording from its header, without reading its audio."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import soundfile

from hullsong.audio.chunks import Layout, Patch, PatchedFile, read_layout
from hullsong.audio.clock import Clock
from hullsong.audio.harp import read_segment_table
from hullsong.errors import UnusableFileError

MIN_DURATION_S = 1.0
MIN_RATE_HZ, MAX_RATE_HZ = 20, 2_000_000
MAX_DAYS = 100
_UNKNOWN_FRAMES = 2**63 - 1  # libsndfile's SF_COUNT_MAX.
# Tags at the end of an MP3 come to less.
_MP3_TAG_SHARE = 0.1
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
            file = stack.enter_context(_open(path, layout.patch if layout else None, stack))
            if reason := _fault_in_header(file):
                raise UnusableFileError(path, reason)
            yield file
    except soundfile.LibsndfileError as error:
        raise UnusableFileError(path, CUT_SHORT) from error
    except OSError as error:
        raise UnusableFileError(path, (error.strerror or str(error)).lower()) from error


def _open(path: Path, patch: Patch | None, stack: ExitStack) -> soundfile.SoundFile:
    try:
        if patch:
            return soundfile.SoundFile(stack.enter_context(PatchedFile(path, patch)))
        with suppress(soundfile.LibsndfileError, TypeError):
            return soundfile.SoundFile(path)
        # Given a name, libsndfile takes an MP3 with a `._` twin for a Sound Designer file, and
        # refuses a path of over 1,024 bytes. soundfile takes any ".raw" to have no header.
        return soundfile.SoundFile(os.open(path, os.O_RDONLY))
    except UnicodeEncodeError as error:
        raise UnusableFileError(path, "its name is not valid UTF-8, so rename it") from error
    except soundfile.LibsndfileError as error:
        reason = "not audio, or not in WAV, RF64, FLAC, AIFF, Ogg or MP3 format"
        raise UnusableFileError(path, reason) from error


def _fault_in_header(file: soundfile.SoundFile) -> str | None:
    if not MIN_RATE_HZ <= file.samplerate <= MAX_RATE_HZ:
        return (
            f"its header gives a rate of {file.samplerate:,} Hz: mend it, or resample to between "
            f"{MIN_RATE_HZ} and {MAX_RATE_HZ:,} Hz"
        )
    if file.frames == _UNKNOWN_FRAMES:
        return "its header gives no length, as when it was never closed: convert it to WAV"
    if not file.seekable():
        return f"its encoding, {file.subtype}, cannot be read in parts: convert it to plain WAV"
    if file.frames > MAX_DAYS * 86_400 * file.samplerate:
        return f"its header declares over {MAX_DAYS} days of audio: mend it, or split the file"
    return None


@dataclass(frozen=True)
class Header:
    """What a file says of itself, before any clock is applied to its times."""

    path: Path
    rate_hz: int
    channels: int
    frames: int
    comment: str
    harp_segments: tuple[Segment, ...]
    warnings: tuple[str, ...]

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    def dated(self, clock: Clock) -> Recording:
        name, warnings = self.path.name, self.warnings
        written = self.harp_segments or (Segment(0, clock.read_start(name, self.comment)),)
        if written[0].start and clock.is_ambiguous(written[0].start):
            warnings += (
                f"{name} starts in an hour that {clock.zone} repeats or skips, and may be an hour "
                "out: if the recorder keeps one offset all year, give that as the time zone.",
            )
        segments = tuple(
            Segment(each.first_frame, each.start and clock.localise(each.start)) for each in written
        )
        simulated = self.comment == SIMULATED_COMMENT
        return Recording(
            self.path, self.rate_hz, self.channels, self.frames, segments, simulated, warnings
        )


def read_header(path: Path, clock: Clock | None = None) -> Recording:
    """Describe any file that opens, however short. Logs beside it are never consulted."""
    return read_undated_header(path).dated(clock or Clock())


def read_undated_header(path: Path) -> Header:
    with open_audio(path) as file:
        rate_hz, channels, frames = file.samplerate, file.channels, file.frames
        comment, layout = file.comment, read_layout(path)
        undeclared_bytes = layout.undeclared_bytes if layout else 0
        if frames:
            file.seek(frames - 1)  # A cut FLAC declares its full length, and fails here.
        if frames and file.format == "MP3":
            undeclared_bytes = _mp3_undeclared_bytes(path)
    segments = []
    if layout and layout.harp_chunk:
        segments = _harp_segments(path, layout, rate_hz, channels, frames)
    warnings = []
    if layout and layout.patch:
        warnings.append(f"{path.name} declares no audio but holds some, which was read.")
    if undeclared_bytes:
        warnings.append(
            f"{path.name} has {undeclared_bytes:,} bytes after the {frames / rate_hz:,.0f} s that "
            "it declares, which were left out: if they are audio, mend its header."
        )
    return Header(path, rate_hz, channels, frames, comment, tuple(segments), tuple(warnings))


def _mp3_undeclared_bytes(path: Path) -> int:
    """With no length in a header, libsndfile guesses from the first frame's size, and stops."""
    with suppress(soundfile.LibsndfileError):
        with soundfile.SoundFile(descriptor := os.open(path, os.O_RDONLY)) as file:
            file.seek(file.frames - 1)
            read_bytes = os.lseek(descriptor, 0, os.SEEK_CUR)
        left_bytes = path.stat().st_size - read_bytes
        return left_bytes if left_bytes > _MP3_TAG_SHARE * read_bytes else 0
    return 0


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
