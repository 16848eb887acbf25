"""Copy part of one channel, sample for sample."""

from pathlib import Path

import soundfile

from hullsong.audio.clips import CLIP_S, Clip, read_clips
from hullsong.audio.opening import open_audio
from hullsong.audio.recording import SIMULATED_COMMENT
from hullsong.audio.sound import to_frames


def copy_excerpt(source: Path, span: Clip, channel: int, target: Path) -> None:
    """Float holds any sample of 16 or 24 bits exactly, so the copy can be measured."""
    with open_audio(source, channel, may_be_cut=True) as reader:
        rate_hz, comment = reader.rate_hz, reader.comment
    total, step = to_frames(span.duration_s, rate_hz), to_frames(CLIP_S, rate_hz)
    pieces = [
        Clip(span.offset_s + done / rate_hz, min(step, total - done) / rate_hz)
        for done in range(0, total, step)
    ]
    with soundfile.SoundFile(target, "w", rate_hz, 1, "FLOAT") as excerpt:
        if comment == SIMULATED_COMMENT:
            excerpt.comment = comment
        for sound in read_clips(source, pieces, channel):
            excerpt.write(sound.samples)
