"""Models and their embeddings, to and from the database."""

from collections.abc import Iterable, Sequence
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from hullsong.db.tables import EmbeddingRow, ModelRow

_HALF = "<f2"


def active_model(session: Session) -> ModelRow | None:
    return session.scalar(select(ModelRow).where(ModelRow.is_active))


def register_model(session: Session, name: str, fingerprint: str, dimensions: int) -> ModelRow:
    """An archive's first model is active at once; a later one, when its vectors are whole."""
    model = session.scalar(select(ModelRow).filter_by(fingerprint=fingerprint))
    if model is None:
        is_first = active_model(session) is None
        model = ModelRow(
            fingerprint=fingerprint, dimensions=dimensions, is_active=is_first, revision=""
        )
        session.add(model)
    model.name = name
    session.flush()
    return model


def activate_model(session: Session, model_id: int) -> None:
    session.execute(update(ModelRow).values(is_active=ModelRow.id == model_id))


def store_embeddings(
    session: Session, model_id: int, clip_ids: Sequence[int], vectors: Iterable[NDArray[np.float32]]
) -> None:
    rows = [
        {"model_id": model_id, "clip_id": clip_id, "vector": vector.astype(_HALF).tobytes()}
        for clip_id, vector in zip(clip_ids, vectors, strict=True)
    ]
    session.execute(insert(EmbeddingRow), rows)
    mark_vectors_changed(session)


def mark_vectors_changed(session: Session) -> None:
    """Every model's, because a recording that goes takes its clips from all of them."""
    session.execute(update(ModelRow).values(revision=uuid4().hex))


def embedded_clip_ids(session: Session, model_id: int) -> NDArray[np.int64]:
    ids = session.scalars(select(EmbeddingRow.clip_id).filter_by(model_id=model_id))
    return np.sort(np.fromiter(ids, np.int64))


def load_embeddings(
    session: Session, model: ModelRow, clip_ids: Sequence[int]
) -> NDArray[np.float32]:
    """(clips, dimensions) in order of id. Ask for a few thousand at a time."""
    blobs = session.scalars(
        select(EmbeddingRow.vector)
        .where(EmbeddingRow.model_id == model.id, EmbeddingRow.clip_id.in_(clip_ids))
        .order_by(EmbeddingRow.clip_id)
    )
    return np.frombuffer(b"".join(blobs), _HALF).reshape(-1, model.dimensions).astype(np.float32)
