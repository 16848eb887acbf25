"""Read the clips of many files as one stream, and gather them into batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hullsong.audio.clips import Clip, read_clips
from hullsong.audio.sound import Samples, Sound
from hullsong.cores import MOST_SAMPLES_HELD, core_count
from hullsong.errors import UnusableFileError
from hullsong.index.ingest.tasks import AnyTask, ClipOutputs, Task

_MOST_BATCHES_HELD = 5


class ClipAudio(NamedTuple):
    """`before` is the last second of the clip that runs into this one, or else is empty."""

    clip: Clip
    sound: Sound
    before: Samples


# A clip's outputs, or else the end of a recording with any fault.
Result = ClipOutputs | UnusableFileError | None
Piece = ClipAudio | Result


def pieces_of(tasks: Iterable[AnyTask]) -> Iterator[tuple[AnyTask, Piece]]:
    """One stream for all the files, so that short ones keep the cores as busy as long ones."""
    for task in tasks:
        try:
            yield from ((task, piece) for piece in _read(task))
            yield task, None
        except UnusableFileError as error:
            yield task, error


def _read(task: Task) -> Iterator[ClipAudio | ClipOutputs]:
    yield from (ClipOutputs(clip.duration_s, "unchanged") for clip in task.clips[: task.trusted])
    clips, earlier, last_second = task.clips[task.trusted :], task.earlier, np.zeros(0, np.float32)
    lead_in = [earlier.last_second] if earlier else []
    sounds = read_clips(task.path, [*lead_in, *clips], task.channel)
    if lead_in:
        last_second = next(sounds).samples
    for clip, sound in zip(clips, sounds, strict=True):
        follows = earlier is not None and earlier.runs_into(clip)
        yield ClipAudio(clip, sound, last_second if follows else last_second[:0])
        earlier, last_second = clip, sound.samples[-sound.rate_hz :].copy()


def in_batches(
    pieces: Iterable[tuple[AnyTask, Piece]], most_clips: int
) -> Iterator[list[tuple[AnyTask, Piece]]]:
    """A batch may span files. Several fit within the audio that `in_parallel` holds."""
    most_samples = MOST_SAMPLES_HELD // min(core_count() + 1, _MOST_BATCHES_HELD)
    batch, clips, samples = [], 0, 0
    for task, piece in pieces:
        batch.append((task, piece))
        if isinstance(piece, ClipAudio):
            clips, samples = clips + 1, samples + len(piece.sound.samples)
        if clips >= most_clips or samples >= most_samples:
            yield batch
            batch, clips, samples = [], 0, 0
    if batch:
        yield batch


def samples_in(batch: Sequence[tuple[Task, Piece]]) -> int:
    return sum(len(piece.sound.samples) for _, piece in batch if isinstance(piece, ClipAudio))
