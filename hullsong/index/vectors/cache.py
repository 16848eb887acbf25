"""Blocks in memory and in files, checked against the database before every use."""

import threading
import zlib
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import faiss
import numpy as np

from hullsong.db import Session
from hullsong.db.embedding_store import block_revisions, load_block, load_embeddings
from hullsong.db.tables import ModelRow
from hullsong.index.vectors.blocks import Block
from hullsong.index.vectors.scoring import VectorIndex
from hullsong.progress import OnProgress, Progress, quietly

_STAMP_BYTES, _CHECKSUM_BYTES = 40, 4
_SAMPLED_CLIPS = 1_000

# A block's file, and what the file must end with to be of the present vectors.
_Key = tuple[Path, bytes]
_CLOSED = b"closed"


class VectorCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The latest two, as a search that began before a commit may arrive after it.
        self._held: list[tuple[dict[_Key, Block], VectorIndex]] = []
        self._lock = threading.Lock()

    def current(self, session: Session, model: ModelRow) -> VectorIndex:
        """An index of exactly the clips that this session sees."""
        keys = self._keys(session, model)
        with self._lock:
            for blocks, index in self._held:
                if list(blocks) == list(keys.values()):
                    return index
            known = {key: block for blocks, _ in self._held for key, block in blocks.items()}
            blocks = {
                key: known.get(key) or _read(key) or _build(session, model, number, key)
                for number, key in keys.items()
            }
            ids = np.concatenate([block.ids for block in blocks.values()] or [np.zeros(0, int)])
            sample = load_embeddings(
                session, model, ids[:: 1 + len(ids) // _SAMPLED_CLIPS].tolist()
            )
            index = VectorIndex(list(blocks.values()), sample[0], sample[1].astype(np.float32))
            self._held = [(blocks, index), *self._held[:1]]
            return index

    def refresh(self, session: Session, model: ModelRow, on_progress: OnProgress = quietly) -> None:
        """Bring the files up to date, without reading those that are, and delete any others."""
        keys = self._keys(session, model)
        stale = {number: key for number, key in keys.items() if not _has_stamp(key)}
        for done, (number, key) in enumerate(stale.items()):
            on_progress(Progress("Building the index", done, len(stale)))
            _build(session, model, number, key)
        with suppress(OSError):
            for path in set(self._folder.iterdir()) - {path for path, _ in keys.values()}:
                path.unlink()

    def unsound(self, session: Session, model: ModelRow) -> list[int]:
        """The numbers of the blocks whose files do not hold what the database does."""
        return [
            number
            for number, key in self._keys(session, model).items()
            if (block := _read(key)) is None
            or not np.array_equal(block.ids, load_block(session, model, number)[0])
        ]

    def _keys(self, session: Session, model: ModelRow) -> dict[int, _Key]:
        revisions = block_revisions(session, model.id)
        last = max(revisions, default=0)
        return {
            number: (
                self._folder / f"{model.fingerprint[:16]}-{number:05}.faiss",
                (revision.encode() + (_CLOSED if number < last else b"")).rjust(_STAMP_BYTES),
            )
            for number, revision in revisions.items()
        }


def _build(session: Session, model: ModelRow, number: int, key: _Key) -> Block:
    """The file is FAISS's own, followed by a CRC-32 of that and by the stamp."""
    path, stamp = key
    block = Block.of(*load_block(session, model, number), is_closed=stamp.endswith(_CLOSED))
    data, draft = faiss.serialize_index(block.index).data, path.with_suffix(f".{uuid4().hex}.tmp")
    # A cache that cannot be saved, as on a full disk, is only slower.
    with suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.writelines([data, zlib.crc32(data).to_bytes(_CHECKSUM_BYTES), stamp])
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return block


def _has_stamp(key: _Key) -> bool:
    path, stamp = key
    try:
        with path.open("rb") as file:
            file.seek(-_STAMP_BYTES, 2)
            return file.read() == stamp
    except OSError:
        return False


def _read(key: _Key) -> Block | None:
    path, stamp = key
    try:
        content = memoryview(path.read_bytes())
    except OSError:
        return None
    data = content[: -_CHECKSUM_BYTES - _STAMP_BYTES]
    if content[len(data) :] != zlib.crc32(data).to_bytes(_CHECKSUM_BYTES) + stamp:
        return None
    try:
        return Block(faiss.deserialize_index(np.frombuffer(data, np.uint8)))
    except RuntimeError:  # Written by a newer FAISS.
        return None
