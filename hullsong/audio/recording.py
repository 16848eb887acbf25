"""Describe a recording: its rate, its length, and the time of each unbroken stretch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from hullsong.audio.clock import Clock, NotedStart, WrittenTime
from hullsong.audio.formats.base import Contents
from hullsong.audio.formats.chunks import read_layout
from hullsong.audio.opening import open_audio
from hullsong.audio.recorders.audiomoth import with_triggered_times
from hullsong.audio.recorders.harp import with_harp_times
from hullsong.audio.recorders.hls import with_stream_time
from hullsong.audio.recorders.logs import start_in_guano, start_in_log
from hullsong.errors import UnusableFileError

MIN_DURATION_S = 1.0
# In the header of every simulated file, so that the mark survives a move or a new name.
SIMULATED_COMMENT = "Simulated by Hullsong. Not a real recording."


@dataclass(frozen=True)
class Segment:
    """An unbroken stretch of a file. It runs up to `end_frame`, or else to the next."""

    first_frame: int
    start: datetime | None
    end_frame: int | None = None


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

    def spans(self) -> Iterator[tuple[Segment, int]]:
        """Each segment, with the frame at which it stops."""
        nexts = [*(segment.first_frame for segment in self.segments[1:]), self.frames]
        for segment, frame in zip(self.segments, nexts, strict=True):
            yield segment, frame if segment.end_frame is None else segment.end_frame

    @property
    def segment_lengths_s(self) -> list[float]:
        return [(end - segment.first_frame) / self.rate_hz for segment, end in self.spans()]


@dataclass(frozen=True)
class Header:
    """What a file and its recorder's log say of it, before any clock is applied to its times."""

    path: Path
    rate_hz: int
    channels: int
    comment: str
    contents: Contents
    noted_start: NotedStart | None

    @property
    def frames(self) -> int:
        return self.contents.frames

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    def dated(self, clock: Clock) -> Recording:
        name, written = self.path.name, self._written_start(clock)
        try:
            start = written.time and clock.localise(written.time)
            segments = tuple(
                Segment(first_frame, start and start + timedelta(seconds=elapsed_s), end_frame)
                for first_frame, elapsed_s, end_frame in self.contents.stretches
            )
        except OverflowError as error:
            raise UnusableFileError(self.path, "its times are impossible: mend them") from error
        warnings = (*self.contents.warnings, *written.warnings)
        if written.time and clock.is_ambiguous(written.time):
            warnings += (
                f"{name} starts in an hour that {clock.zone} repeats or skips, and may be an hour "
                "out: if the recorder keeps one offset all year, give that as the time zone.",
            )
        simulated = self.comment == SIMULATED_COMMENT
        recording = Recording(
            self.path, self.rate_hz, self.channels, self.frames, segments, simulated, ()
        )
        return replace(recording, warnings=(*warnings, *_short_segment_warnings(recording)))

    def _written_start(self, clock: Clock) -> WrittenTime:
        """A time in the file outranks the name's, which may still supply its zone."""
        own = self.contents.start
        if own and own.tzinfo:
            return WrittenTime(own)
        named = clock.read(self.path.name, self.comment, self.noted_start)
        if own and named.time and named.time.replace(tzinfo=None) == own.replace(microsecond=0):
            return WrittenTime(own.replace(tzinfo=named.time.tzinfo), named.warnings)
        return WrittenTime(own) if own else named


def _short_segment_warnings(recording: Recording) -> Iterator[str]:
    short_s = [each for each in recording.segment_lengths_s if 0 < each < MIN_DURATION_S]
    if sum(short_s) >= MIN_DURATION_S:
        yield (
            f"{recording.path.name} has {len(short_s):,} bursts of under {MIN_DURATION_S:g} s "
            f"between pauses, {sum(short_s):,.0f} s in all, which are too short for clips and were "
            "left out."
        )


def read_header(path: Path, clock: Clock | None = None, channel: int = 1) -> Recording:
    """Describe any file that opens, however short."""
    return read_undated_header(path, channel).dated(clock or Clock())


def read_undated_header(path: Path, channel: int = 1, *, is_growing: bool = False) -> Header:
    """In miniSEED, each channel has its own rate, length and times."""
    with open_audio(path, channel, may_be_cut=is_growing) as reader:
        layout = read_layout(path)
        contents = with_harp_times(path, reader, layout, reader.contents())
        contents = with_triggered_times(path, reader, contents)
        contents = with_stream_time(path, reader.rate_hz, contents)
    noted = start_in_log(path) or start_in_guano(layout.guano_chunk if layout else None)
    return Header(path, reader.rate_hz, reader.channels, reader.comment, contents, noted)
