"""Flaws that SQL alone cannot find: lost clips and spoiled vectors."""

from pathlib import Path

import numpy as np

from hullsong.audio.clips import cut_clips
from hullsong.audio.recording import MIN_DURATION_S, read_header
from hullsong.db import Session, embedding_store
from hullsong.db.integrity import with_uncut_audio
from hullsong.db.tables import ModelRow, RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.ingest.options import cutting_of

_ROUNDING_S = 1e-6


def short_of_clips(session: Session) -> list[RecordingRow]:
    """A remainder too short for a clip is dropped at each pause, so the file has the last word."""
    doubted = with_uncut_audio(session, MIN_DURATION_S - _ROUNDING_S)
    return [row for row, count in doubted if not count or count < _clips_in_file(row)]


def _clips_in_file(row: RecordingRow) -> int:
    try:
        recording = read_header(Path(row.path))
        is_the_same = recording.duration_s == row.duration_s
        return len(cut_clips(recording, cutting_of(row))) if is_the_same else 0
    except UnusableFileError:
        return 0


def spoiled_vectors(session: Session, model: ModelRow) -> list[int]:
    """The ids of clips whose vectors are not of unit length."""
    spoiled = []
    for number in embedding_store.filled_blocks(session, model):
        ids, vectors = embedding_store.load_block(session, model, number)
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        spoiled += ids[~np.isclose(lengths, 1, atol=0.01)].tolist()
    return spoiled


def unlisted_blocks(session: Session, model: ModelRow) -> list[int]:
    """Searches would pass over their vectors."""
    listed = embedding_store.block_revisions(session, model.id)
    return [
        number for number in embedding_store.filled_blocks(session, model) if number not in listed
    ]
