"""Ways in which the database can disagree with itself. Each reads every row concerned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sqlalchemy import ColumnElement, ForeignKey, delete, exists, func, select
from sqlalchemy.orm import Session

from hullsong.audio.clips import cut_clips
from hullsong.audio.recording import MIN_DURATION_S, read_header
from hullsong.db import embedding_store
from hullsong.db.review_store import standing_review
from hullsong.db.tables import Base, ClipRow, ContactRow, EmbeddingRow, ModelRow, RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.files.missing import recordings_in
from hullsong.index.ingest.backfill import lacking
from hullsong.index.ingest.options import cutting_of

_ROUNDING_S = 1e-6


def broken_references(session: Session, *, owned: bool) -> list[ForeignKey]:
    """SQLite's own shell, among other tools, deletes a row without those that refer to it.

    With `owned`, the keys whose rows should have gone too. Without, the others.
    """
    every = (key for table in Base.metadata.sorted_tables for key in table.foreign_keys)
    keys = sorted((k for k in every if bool(k.ondelete) == owned), key=lambda k: str(k.parent))
    return [
        key
        for key in keys
        if session.execute(select(key.parent).where(_is_orphan(key)).limit(1)).first()
    ]


def delete_orphans(session: Session, key: ForeignKey) -> None:
    session.execute(delete(key.parent.table).where(_is_orphan(key)))


def _is_orphan(key: ForeignKey) -> ColumnElement[bool]:
    return ~exists().where(key.column == key.parent).correlate(key.parent.table)


def short_of_clips(session: Session) -> list[RecordingRow]:
    """A remainder too short for a clip is dropped at each pause, so the file has the last word."""
    in_clips_s = func.coalesce(func.sum(ClipRow.duration_s), 0)
    left_s = RecordingRow.duration_s - RecordingRow.skip_s - in_clips_s
    doubted = session.execute(
        select(RecordingRow, func.count(ClipRow.id))
        .outerjoin(ClipRow)
        .group_by(RecordingRow.id)
        .having(left_s > MIN_DURATION_S - _ROUNDING_S)
        .order_by(RecordingRow.path)
    )
    return [row for row, count in doubted if not count or count < _clips_in_file(row)]


def _clips_in_file(row: RecordingRow) -> int:
    try:
        recording = read_header(Path(row.path))
        is_the_same = recording.duration_s == row.duration_s
        return len(cut_clips(recording, cutting_of(row))) if is_the_same else 0
    except UnusableFileError:
        return 0


def with_stray_reviews(session: Session) -> Sequence[RecordingRow]:
    is_astray = ClipRow.review_id.is_distinct_from(standing_review())
    astray = select(ClipRow.recording_id).join(RecordingRow).where(is_astray).distinct()
    return recordings_in(session, list(session.scalars(astray)))


def with_miscounted_vessels(session: Session) -> Sequence[RecordingRow]:
    contacts = select(func.count()).where(ContactRow.clip_id == ClipRow.id).scalar_subquery()
    return lacking(session, func.coalesce(ClipRow.vessel_count, 0) != contacts, every_clip=True)


def spoiled_vectors(session: Session, model: ModelRow) -> list[int]:
    """The ids of clips whose vectors are not of unit length."""
    spoiled = []
    for number in _filled_blocks(session, model):
        ids, vectors = embedding_store.load_block(session, model, number)
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        spoiled += ids[~np.isclose(lengths, 1, atol=0.01)].tolist()
    return spoiled


def unlisted_blocks(session: Session, model: ModelRow) -> list[int]:
    """Searches would pass over their vectors."""
    listed = embedding_store.block_revisions(session, model.id)
    return [number for number in _filled_blocks(session, model) if number not in listed]


def _filled_blocks(session: Session, model: ModelRow) -> Sequence[int]:
    numbers = select(EmbeddingRow.clip_id // embedding_store.BLOCK_IDS).distinct()
    return session.scalars(numbers.where(EmbeddingRow.model_id == model.id)).all()
