"""Flaws that SQL alone cannot find: lost clips, wrong times, and spoiled vectors and levels."""

import math
from collections.abc import Set
from pathlib import Path

import numpy as np

from hullsong.acoustics.packing import is_intact
from hullsong.audio.clips import cut_clips
from hullsong.audio.recording import MIN_DURATION_S, read_header
from hullsong.db import Session, clip_store, embedding_store, level_store, recording_store
from hullsong.db.integrity import with_uncut_audio
from hullsong.db.tables import ModelRow, RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.files.digests import is_provisional
from hullsong.index.ingest.options import clock_of, cutting_of

_ROUNDING_S = 1e-6
_SAME_TIME_S = 0.01


def short_of_clips(session: Session) -> list[RecordingRow]:
    """A remainder too short for a clip is dropped at each pause, so the file has the last word."""
    uncut = with_uncut_audio(session, MIN_DURATION_S - _ROUNDING_S)
    doubted = ((row, count) for row, count in uncut if not is_provisional(row.sha256))
    return [row for row, count in doubted if not count or count < _clips_in_file(row)]


def _clips_in_file(row: RecordingRow) -> int:
    try:
        recording = read_header(Path(row.path), channel=row.channel)
        is_the_same = recording.duration_s == row.duration_s
        return len(cut_clips(recording, cutting_of(row))) if is_the_same else 0
    except UnusableFileError:
        return 0


def mistimed(session: Session, gone_ids: Set[int]) -> list[RecordingRow]:
    """Recordings whose files, or the logs beside them, now give other times than those stored."""
    ids = [id_ for _, id_ in recording_store.paths_beginning(session, "") if id_ not in gone_ids]
    rows = recording_store.load_recordings(session, ids)
    timed_by_file = (row for row in rows if not (row.dataset or row.audio_deleted))
    return [row for row in timed_by_file if _is_mistimed(session, row)]


def _is_mistimed(session: Session, row: RecordingRow) -> bool:
    try:
        recording = read_header(Path(row.path), clock_of(row), row.channel)
        clips = cut_clips(recording, cutting_of(row))
    except UnusableFileError:
        return False
    if recording.start is None:  # A file that was renamed keeps its time.
        return False
    read_s = {clip.offset_s: clip.start.timestamp() for clip in clips if clip.start}
    return row.rate_hz != recording.rate_hz or any(
        clip.start_s is None
        or abs(read_s.get(clip.offset_s, math.inf) - clip.start_s) > _SAME_TIME_S
        for clip in clip_store.load_clips(session, clip_store.in_recording(row.id))
    )


def spoiled_vectors(session: Session, model: ModelRow) -> list[int]:
    """The ids of clips whose vectors are not of unit length."""
    spoiled = []
    for number in embedding_store.filled_blocks(session, model):
        ids, vectors = embedding_store.load_block(session, model, number)
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        spoiled += ids[~np.isclose(lengths, 1, atol=0.01)].tolist()
    return spoiled


def spoiled_levels(session: Session) -> list[int]:
    """The ids of clips whose packed levels fail their checksums."""
    return [
        clip_id
        for clip_id, *packed in level_store.stream_levels(session)
        if not all(map(is_intact, packed))
    ]


def unlisted_blocks(session: Session, model: ModelRow) -> list[int]:
    """Searches would pass over their vectors."""
    listed = embedding_store.block_revisions(session, model.id)
    return [
        number for number in embedding_store.filled_blocks(session, model) if number not in listed
    ]
