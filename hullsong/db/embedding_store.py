"""Models and their embeddings, to and from the database."""

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, bindparam, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.expressions import IDS, among, delete_counting
from hullsong.db.tables import BlockRow, ClipRow, EmbeddingRow, ModelRow

# Stored blocks are numbered by this, so changing it takes a migration.
BLOCK_IDS = 32_768
_HALF = "<f2"
# A revision is a random stem, then a CRC-32 of the vectors stored since the stem was drawn.
_REVISION, _STEM_DIGITS = re.compile("[0-9a-f]{32}"), 24
# Built once, as every search runs them.
_VECTORS = (
    select(EmbeddingRow.clip_id, EmbeddingRow.vector)
    .filter_by(model_id=bindparam("model"))
    .order_by(EmbeddingRow.clip_id)
)
_IN_RANGE = _VECTORS.where(EmbeddingRow.clip_id.between(bindparam("first"), bindparam("last")))
_LISTED = _VECTORS.where(among(EmbeddingRow.clip_id))
_REVISIONS = (
    select(BlockRow.number, BlockRow.revision)
    .filter_by(model_id=bindparam("model"))
    .order_by(BlockRow.number)
)
_ACTIVE_MODEL = select(ModelRow).where(ModelRow.is_active)

Ids = NDArray[np.int64]
Halves = NDArray[np.float16]


def active_model(session: Session) -> ModelRow | None:
    return session.scalar(_ACTIVE_MODEL)


def register_model(
    session: Session, name: str, fingerprint: str, audio_fingerprint: str, dimensions: int
) -> ModelRow:
    """The row whose vectors this model can use, or else a new one.

    An archive's first model is active at once. A later one waits until its vectors are whole.
    """
    is_same = (ModelRow.fingerprint == fingerprint) | (
        ModelRow.audio_fingerprint == audio_fingerprint
    )
    model = session.scalar(select(ModelRow).where(is_same).order_by(ModelRow.is_active.desc()))
    if model is None:
        is_first = active_model(session) is None
        session.add(
            model := ModelRow(fingerprint=fingerprint, dimensions=dimensions, is_active=is_first)
        )
    model.name, model.audio_fingerprint = name, audio_fingerprint
    session.flush()
    return model


def activate_model(session: Session, model_id: int) -> None:
    session.execute(update(ModelRow).values(is_active=ModelRow.id == model_id))


def store_embeddings(
    session: Session, model_id: int, clip_ids: Sequence[int], vectors: Iterable[NDArray[np.float32]]
) -> None:
    """In place of any that the clips have from this model."""
    halves = (vector.astype(_HALF).tobytes() for vector in vectors)
    stored = sorted(zip(clip_ids, halves, strict=True))
    rows = [{"model_id": model_id, "clip_id": id_, "vector": vector} for id_, vector in stored]
    delete_embeddings(session, model_id, list(clip_ids))
    session.connection().execute(insert(EmbeddingRow), rows)
    for number, added in groupby(stored, lambda pair: pair[0] // BLOCK_IDS):
        block = select(BlockRow.revision).filter_by(model_id=model_id, number=number)
        revision = _revision_after(session.scalar(block) or "", added)
        session.merge(BlockRow(model_id=model_id, number=number, revision=revision))


def _revision_after(revision: str, added: Iterable[tuple[int, bytes]]) -> str:
    """The result is the same however the vectors were divided among writes."""
    if not _REVISION.fullmatch(revision):
        revision = uuid4().hex
    checksum = int(revision[_STEM_DIGITS:], 16)
    for clip_id, vector in added:
        checksum = zlib.crc32(int(clip_id).to_bytes(8) + vector, checksum)
    return f"{revision[:_STEM_DIGITS]}{checksum:08x}"


def revise_blocks(session: Session, model_id: int, numbers: Iterable[int]) -> None:
    for number in numbers:
        session.merge(BlockRow(model_id=model_id, number=number, revision=uuid4().hex))


def revise_blocks_of(session: Session, clips: Clause) -> None:
    """Call this before those clips or their vectors are deleted."""
    numbers = select(ClipRow.id // BLOCK_IDS).where(clips)
    session.execute(
        update(BlockRow).where(BlockRow.number.in_(numbers)).values(revision=uuid4().hex)
    )


def delete_embeddings(session: Session, model_id: int, clip_ids: list[int]) -> None:
    rows = delete(EmbeddingRow).where(among(EmbeddingRow.clip_id, clip_ids))
    session.execute(rows.filter_by(model_id=model_id))


def delete_unused_models(session: Session) -> int:
    """Returns how many vectors went with them."""
    unused = select(ModelRow.id).where(~ModelRow.is_active)
    count = delete_counting(session, delete(EmbeddingRow).where(EmbeddingRow.model_id.in_(unused)))
    session.execute(delete(ModelRow).where(~ModelRow.is_active))
    return count


def lacks_vector(model: ModelRow) -> Clause:
    return ~exists().where(
        EmbeddingRow.clip_id == ClipRow.id,
        EmbeddingRow.model_id == model.id,
        func.length(EmbeddingRow.vector) == 2 * model.dimensions,
    )


def filled_blocks(session: Session, model: ModelRow) -> Sequence[int]:
    """The numbers of the blocks that hold vectors, whether or not they are listed."""
    numbers = select(EmbeddingRow.clip_id // BLOCK_IDS).distinct()
    return session.scalars(numbers.where(EmbeddingRow.model_id == model.id)).all()


def block_revisions(session: Session, model_id: int) -> dict[int, str]:
    return dict(session.execute(_REVISIONS, {"model": model_id}).all())


def load_block(session: Session, model: ModelRow, number: int) -> tuple[Ids, Halves]:
    first = number * BLOCK_IDS
    return _load(session, model, _IN_RANGE, {"first": first, "last": first + BLOCK_IDS - 1})


def load_appended(
    session: Session, model: ModelRow, number: int, last_id: int, since: str, until: str
) -> tuple[Ids, Halves] | None:
    """The block's vectors after `last_id`, if they alone took it from one revision to the other."""
    if since[:_STEM_DIGITS] != until[:_STEM_DIGITS]:
        return None
    span = {"first": max(last_id + 1, number * BLOCK_IDS), "last": (number + 1) * BLOCK_IDS - 1}
    ids, vectors = _load(session, model, _IN_RANGE, span)
    added = zip(ids.tolist(), map(np.ndarray.tobytes, vectors), strict=True)
    return (ids, vectors) if _revision_after(since, added) == until else None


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
