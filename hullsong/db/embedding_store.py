"""Models and their embeddings, to and from the database."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, bindparam, delete, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db.expressions import IDS, among
from hullsong.db.tables import BlockRow, ClipRow, EmbeddingRow, ModelRow, RecordingRow

# Stored blocks are numbered by this, so changing it takes a migration.
BLOCK_IDS = 32_768
_HALF = "<f2"
# Built once, as a search runs them a dozen times.
_VECTORS = (
    select(EmbeddingRow.clip_id, EmbeddingRow.vector)
    .filter_by(model_id=bindparam("model"))
    .order_by(EmbeddingRow.clip_id)
)
_IN_RANGE = _VECTORS.where(EmbeddingRow.clip_id.between(bindparam("first"), bindparam("last")))
_LISTED = _VECTORS.where(among(EmbeddingRow.clip_id))

Ids = NDArray[np.int64]
Halves = NDArray[np.float16]


def active_model(session: Session) -> ModelRow | None:
    return session.scalar(select(ModelRow).where(ModelRow.is_active))


def register_model(session: Session, name: str, fingerprint: str, dimensions: int) -> ModelRow:
    """An archive's first model is active at once; a later one, when its vectors are whole."""
    model = session.scalar(select(ModelRow).filter_by(fingerprint=fingerprint))
    if model is None:
        is_first = active_model(session) is None
        session.add(
            model := ModelRow(fingerprint=fingerprint, dimensions=dimensions, is_active=is_first)
        )
    model.name = name
    session.flush()
    return model


def activate_model(session: Session, model_id: int) -> None:
    session.execute(update(ModelRow).values(is_active=ModelRow.id == model_id))


def store_embeddings(
    session: Session, model_id: int, clip_ids: Sequence[int], vectors: Iterable[NDArray[np.float32]]
) -> None:
    """In place of any that the clips have from this model."""
    rows = [
        {"model_id": model_id, "clip_id": clip_id, "vector": vector.astype(_HALF).tobytes()}
        for clip_id, vector in zip(clip_ids, vectors, strict=True)
    ]
    earlier = delete(EmbeddingRow).where(among(EmbeddingRow.clip_id, list(clip_ids)))
    session.execute(earlier.filter_by(model_id=model_id))
    session.execute(insert(EmbeddingRow), rows)
    revise_blocks(session, model_id, {clip_id // BLOCK_IDS for clip_id in clip_ids})


def revise_blocks(session: Session, model_id: int, numbers: Iterable[int]) -> None:
    for number in numbers:
        session.merge(BlockRow(model_id=model_id, number=number, revision=uuid4().hex))


def delete_recordings(session: Session, recording_ids: list[int]) -> None:
    """With all that derives from them. Reviews are kept."""
    numbers = select(ClipRow.id // BLOCK_IDS).where(among(ClipRow.recording_id, recording_ids))
    session.execute(
        update(BlockRow).where(BlockRow.number.in_(numbers)).values(revision=uuid4().hex)
    )
    session.execute(delete(RecordingRow).where(among(RecordingRow.id, recording_ids)))


def block_revisions(session: Session, model_id: int) -> dict[int, str]:
    rows = select(BlockRow.number, BlockRow.revision).filter_by(model_id=model_id)
    return dict(session.execute(rows.order_by(BlockRow.number)).all())


def load_block(session: Session, model: ModelRow, number: int) -> tuple[Ids, Halves]:
    first = number * BLOCK_IDS
    return _load(session, model, _IN_RANGE, {"first": first, "last": first + BLOCK_IDS - 1})


def load_embeddings(session: Session, model: ModelRow, clip_ids: list[int]) -> tuple[Ids, Halves]:
    return _load(session, model, _LISTED, {IDS: str(clip_ids)})


def _load(
    session: Session, model: ModelRow, statement: Select[int, bytes], values: dict[str, Any]
) -> tuple[Ids, Halves]:
    """Those that are there and whole, in order of id, and their (clips, dimensions)."""
    rows = session.connection().execute(statement, values | {"model": model.id})
    size = 2 * model.dimensions
    whole = {clip_id: vector for clip_id, vector in rows.all() if len(vector) == size}
    vectors = np.frombuffer(b"".join(whole.values()), _HALF).reshape(-1, model.dimensions)
    return np.fromiter(whole, np.int64, len(whole)), vectors
