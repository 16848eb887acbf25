"""Cut a recording into clips, and read them one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from hullsong.audio.formats.base import CUT_SHORT
from hullsong.audio.opening import open_audio
from hullsong.audio.recording import MIN_DURATION_S, Recording, read_header
from hullsong.audio.sound import Sound, to_frames
from hullsong.errors import HullsongError, UnusableFileError

CLIP_S = 30.0
MAX_CLIP_S = 120.0
# Two decoders' lengths for an MP3 can be a few of its frames apart.
_LENGTH_SLACK_S = 0.2
_ROUNDING_S = 0.002
# Some programs write integers, or micropascals, as floats. Far above those, squares overflow.
_LARGEST_SAMPLE = 1e12


@dataclass(frozen=True)
class Cutting:
    """Which audio becomes clips. Channels count from 1."""

    channel: int = 1
    clip_s: float = CLIP_S
    skip_s: float = 0.0

    def __post_init__(self) -> None:
        if self.channel < 1:
            raise HullsongError("Channels count from 1: the first is channel 1.")
        if not MIN_DURATION_S <= self.clip_s <= MAX_CLIP_S:
            raise HullsongError(f"Clips must last from {MIN_DURATION_S:g} to {MAX_CLIP_S:g} s.")
        if not 0 <= self.skip_s < float("inf"):
            raise HullsongError("The seconds to skip must be 0 or more.")


@dataclass(frozen=True)
class Clip:
    """`offset_s` counts audio from the top of the file; `start` is the time by the clock."""

    offset_s: float
    duration_s: float
    start: datetime | None = None

    @property
    def last_second(self) -> "Clip":
        return Clip(self.offset_s + self.duration_s - 1, 1)

    def runs_into(self, later: "Clip") -> bool:
        """Whether the later one follows it with no pause, in the file and by the clock."""
        steps_s = [later.offset_s - self.offset_s]
        if self.start and later.start:
            steps_s.append((later.start - self.start).total_seconds())
        return all(abs(step_s - self.duration_s) < _ROUNDING_S for step_s in steps_s)


def cut_clips(recording: Recording, cutting: Cutting) -> list[Clip]:
    """Clips never span a pause in recording. A remainder under a second is dropped."""
    rate_hz = recording.rate_hz
    clip_frames = to_frames(cutting.clip_s, rate_hz)
    clips = []
    for segment, end in recording.spans():
        first = max(segment.first_frame, to_frames(cutting.skip_s, rate_hz))
        for frame in range(first, end - to_frames(MIN_DURATION_S, rate_hz) + 1, clip_frames):
            elapsed = timedelta(seconds=(frame - segment.first_frame) / rate_hz)
            start = segment.start and segment.start + elapsed
            clips.append(Clip(frame / rate_hz, min(clip_frames, end - frame) / rate_hz, start))
    if not clips:
        raise UnusableFileError(recording.path, _why_no_clips(recording, cutting))
    return clips


def _why_no_clips(recording: Recording, cutting: Cutting) -> str:
    if not recording.frames:
        return "empty: it holds no audio"
    skipping = f" after the {cutting.skip_s:g} s skipped" if cutting.skip_s else ""
    longest_s = max(recording.segment_lengths_s)
    between = " at most between pauses" if len(recording.segments) > 1 else ""
    return (
        f"too short: {longest_s:.3g} s of audio{between}, and a clip needs "
        f"{MIN_DURATION_S:g} s{skipping}"
    )


def read_clips(path: Path, clips: Sequence[Clip], channel: int = 1) -> Iterator[Sound]:
    """Memory holds one clip, however long the file."""
    with open_audio(path, channel, may_be_cut=True) as reader:
        for clip in clips:
            first, frames = (to_frames(s, reader.rate_hz) for s in (clip.offset_s, clip.duration_s))
            sound = Sound(reader.read(first, frames), reader.rate_hz)
            if sound.duration_s < clip.duration_s - _LENGTH_SLACK_S:
                raise UnusableFileError(path, CUT_SHORT)
            yield _mended(sound)


def read_file(path: Path, channel: int = 1) -> Iterator[Sound]:
    """A whole file as the clips that indexing would cut by default."""
    cutting = Cutting(channel)
    return read_clips(path, cut_clips(read_header(path, channel=channel), cutting), channel)


def _mended(sound: Sound) -> Sound:
    """Samples that are absurd or not numbers take the mean of the rest, and so are silent."""
    lowest, highest = sound.samples.min(initial=0), sound.samples.max(initial=0)
    if not -_LARGEST_SAMPLE < lowest <= highest < _LARGEST_SAMPLE:
        is_sane = np.abs(sound.samples) < _LARGEST_SAMPLE
        sound.samples[~is_sane] = sound.samples[is_sane].mean() if is_sane.any() else 0
    return sound
