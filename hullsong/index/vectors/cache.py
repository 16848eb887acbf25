"""Blocks in memory and in files, checked against the database before every use."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hullsong.db import Session
from hullsong.db.embedding_store import (
    block_revisions,
    load_appended,
    load_block,
    load_embeddings,
)
from hullsong.db.tables import ModelRow
from hullsong.index.vectors.blocks import Block, BlockFile, build_block, is_closed, stamp_of
from hullsong.index.vectors.flat import FlatBlock
from hullsong.index.vectors.scoring import VectorIndex
from hullsong.progress import OnProgress, Progress, quietly

_OPEN_SUFFIX, _CLOSED_SUFFIX = ".faiss", ".block"
_SAMPLED_CLIPS = 1_000
# A search that began before some commits may arrive after them.
_INDEXES_HELD = 3


@dataclass(frozen=True)
class _Held:
    """`stamps` and `blocks` are by the blocks' numbers."""

    fingerprint: str
    stamps: dict[int, str]
    blocks: dict[int, Block]
    index: VectorIndex


class VectorCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: list[_Held] = []  # The latest comes first.
        self._lock = threading.Lock()

    def current(self, session: Session, model: ModelRow) -> VectorIndex:
        """An index of exactly the clips that this session sees."""
        stamps = _stamps(session, model)
        with self._lock:
            self._held = [held for held in self._held if held.fingerprint == model.fingerprint]
            for held in self._held:
                if held.stamps == stamps:
                    return held.index
            blocks = {n: self._block(session, model, n, stamp) for n, stamp in stamps.items()}
            ids, sample = load_embeddings(session, model, _spread_over(list(blocks.values())))
            index = VectorIndex(list(blocks.values()), ids, sample.astype(np.float32))
            held = _Held(model.fingerprint, stamps, blocks, index)
            self._held = [held, *self._held][:_INDEXES_HELD]
            return index

    def refresh(self, session: Session, model: ModelRow, on_progress: OnProgress = quietly) -> None:
        """Bring the files up to date, without reading those that are, and delete any others."""
        stamps = _stamps(session, model)
        files = {number: self._file(model, number, stamp) for number, stamp in stamps.items()}
        stale = [number for number, file in files.items() if file.stamp() != stamps[number]]
        for done, number in enumerate(stale):
            on_progress(Progress("Building the index", done, len(stale)))
            file, stamp = files[number], stamps[number]
            block = _extended_file(session, model, number, stamp, file)
            file.write(block or _built(session, model, number, stamp), stamp)
        with suppress(OSError):
            for path in set(self._folder.iterdir()) - {file.path for file in files.values()}:
                path.unlink()

    def unsound(self, session: Session, model: ModelRow) -> list[int]:
        """The numbers of the blocks whose files do not hold what the database does."""
        return [
            number
            for number, stamp in _stamps(session, model).items()
            if (block := self._file(model, number, stamp).read(stamp)) is None
            or not np.array_equal(np.sort(block.ids), load_block(session, model, number)[0])
        ]

    def _block(self, session: Session, model: ModelRow, number: int, stamp: str) -> Block:
        """Get it in the cheapest way. Saving an extended block is left to its writer."""
        held = [(h.stamps[number], h.blocks[number]) for h in self._held if number in h.blocks]
        if block := dict(held).get(stamp):
            return block
        for old_stamp, old in held:
            if block := _extended(session, model, number, stamp, old, old_stamp):
                return block
        file = self._file(model, number, stamp)
        if block := file.read(stamp) or _extended_file(session, model, number, stamp, file):
            return block
        file.write(block := _built(session, model, number, stamp), stamp)
        if is_closed(stamp):
            with suppress(OSError):
                file.path.with_suffix(_OPEN_SUFFIX).unlink()
        return block

    def _file(self, model: ModelRow, number: int, stamp: str) -> BlockFile:
        suffix = _CLOSED_SUFFIX if is_closed(stamp) else _OPEN_SUFFIX
        return BlockFile(self._folder / f"{model.fingerprint[:16]}-{number:05}{suffix}")


def _stamps(session: Session, model: ModelRow) -> dict[int, str]:
    revisions = block_revisions(session, model.id)
    last = max(revisions, default=0)
    return {number: stamp_of(revision, number < last) for number, revision in revisions.items()}


def _built(session: Session, model: ModelRow, number: int, stamp: str) -> Block:
    return build_block(*load_block(session, model, number), is_closed(stamp))


def _extended_file(
    session: Session, model: ModelRow, number: int, stamp: str, file: BlockFile
) -> Block | None:
    if is_closed(stamp) or not (old_stamp := file.stamp()) or not (old := file.read(old_stamp)):
        return None
    return _extended(session, model, number, stamp, old, old_stamp)


def _extended(
    session: Session, model: ModelRow, number: int, stamp: str, old: Block, old_stamp: str
) -> Block | None:
    """Return None unless the block is open, and all that has happened to it is appending."""
    if is_closed(stamp) or is_closed(old_stamp) or not isinstance(old, FlatBlock):
        return None
    last_id = int(old.ids.max(initial=-1))
    added = load_appended(session, model, number, last_id, since=old_stamp, until=stamp)
    return added and old.extended(*added)


def _spread_over(blocks: list[Block]) -> list[int]:
    """Every nth clip, counting on from one block to the next."""
    step, skipped = 1 + sum(len(block.ids) for block in blocks) // _SAMPLED_CLIPS, 0
    ids: list[int] = []
    for block in blocks:
        ids += block.ids[skipped::step].tolist()
        skipped = (skipped - len(block.ids)) % step
    return ids
