"""The FAISS index: a cache of one model's embeddings, checked against the database before use."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import faiss
import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from hullsong.db.embedding_store import embedded_clip_ids, load_embeddings
from hullsong.db.tables import ModelRow

Ids = NDArray[np.int64]
Vector = NDArray[np.float32]

_BATCH = 5_000
_FIRST_PAGE = 256
_BACKGROUND_SAMPLE = 1_000
_REVISION_BYTES, _CHECKSUM_BYTES = 32, 4


class VectorIndex:
    """Exact search over the same float16 values that the database holds."""

    def __init__(self, index: Any, revision: str) -> None:
        self.index = index
        self.revision = revision
        self.ids: Ids = np.sort(faiss.vector_to_array(index.id_map))

    def ranked(self, query: Vector, among: Ids | None) -> Iterator[tuple[int, float]]:
        """Clip ids with their scores, best first. `among` restricts the search itself."""
        selector = None if among is None else faiss.IDSelectorBatch(among)
        parameters = faiss.SearchParameters()
        parameters.sel = selector
        seen: set[int] = set()
        wanted = _FIRST_PAGE
        while True:
            scores, ids = self.index.search(query[None], wanted, params=parameters)
            for row in np.lexsort((ids[0], -scores[0])):
                # FAISS pads with -1 when fewer match than were asked for.
                if (clip_id := int(ids[0, row])) >= 0 and clip_id not in seen:
                    seen.add(clip_id)
                    yield clip_id, float(scores[0, row])
            if ids[0, -1] < 0:
                return
            wanted *= 8

    def scores(self, query: Vector, ids: Ids) -> Vector:
        return self.index.reconstruct_batch(ids) @ query

    def typical_score(self, query: Vector) -> float:
        return float(
            np.median(self.scores(query, self.ids[:: 1 + len(self.ids) // _BACKGROUND_SAMPLE]))
        )


class VectorCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: tuple[str, VectorIndex] | None = None
        # FAISS does not allow a search while the index is being changed.
        self._lock = threading.Lock()

    @contextmanager
    def current(self, session: Session, model: ModelRow) -> Iterator[VectorIndex]:
        """An index with exactly the clips that this session sees."""
        path = self._folder / f"{model.fingerprint[:16]}.faiss"
        with self._lock:
            is_held = self._held and self._held[0] == model.fingerprint
            index = self._held[1] if self._held and is_held else _read(path)
            self._held = None
            if index is None or index.revision != model.revision:
                index = _brought_up_to_date(index, session, model)
                _write(path, index)
            self._held = model.fingerprint, index
            yield index

    def refresh(self, session: Session, model: ModelRow) -> None:
        with self.current(session, model):
            pass


def _brought_up_to_date(
    stale: VectorIndex | None, session: Session, model: ModelRow
) -> VectorIndex:
    ids = embedded_clip_ids(session, model.id)
    if stale and _is_of_this_database(stale, ids, session, model):
        index = stale.index
        index.remove_ids(np.setdiff1d(stale.ids, ids))
        ids = np.setdiff1d(ids, stale.ids)
    else:
        index = faiss.index_factory(model.dimensions, "IDMap2,SQfp16", faiss.METRIC_INNER_PRODUCT)
    for first in range(0, len(ids), _BATCH):
        batch = ids[first : first + _BATCH]
        index.add_with_ids(load_embeddings(session, model, batch.tolist()), batch)
    return VectorIndex(index, model.revision)


def _is_of_this_database(stale: VectorIndex, ids: Ids, session: Session, model: ModelRow) -> bool:
    """A database restored from a backup hands out its newest ids again, to other clips."""
    newest = np.intersect1d(stale.ids, ids)[-16:]
    stored = load_embeddings(session, model, newest.tolist())
    return len(newest) > 0 and np.allclose(stale.index.reconstruct_batch(newest), stored, atol=1e-4)


def _read(path: Path) -> VectorIndex | None:
    """The file is FAISS's own, followed by the revision and a CRC-32 of both."""
    try:
        content = memoryview(path.read_bytes())
    except OSError:
        return None
    body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    if len(body) <= _REVISION_BYTES or zlib.crc32(body) != int.from_bytes(checksum):
        return None
    try:
        index = faiss.deserialize_index(np.frombuffer(body[:-_REVISION_BYTES], np.uint8))
    except RuntimeError:  # Written by a newer FAISS.
        return None
    return VectorIndex(index, bytes(body[-_REVISION_BYTES:]).decode().strip())


def _write(path: Path, index: VectorIndex) -> None:
    data, revision = (
        faiss.serialize_index(index.index).data,
        index.revision.ljust(_REVISION_BYTES).encode(),
    )
    draft = path.with_suffix(f".{uuid4().hex}.tmp")
    # A cache that cannot be saved, as in a read-only archive, is only slower.
    with suppress(OSError):
        try:
            path.parent.mkdir(exist_ok=True)
            with draft.open("wb") as file:
                checksum = zlib.crc32(revision, zlib.crc32(data)).to_bytes(_CHECKSUM_BYTES)
                file.writelines([data, revision, checksum])
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
