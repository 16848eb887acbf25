"""The two kinds of index for one block of clip ids, and their files.

A file holds the block, then a CRC-32 of that, then a stamp that says which vectors it is of.
"""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np

from hullsong.db.embedding_store import Halves, Ids
from hullsong.index.vectors import openmp
from hullsong.index.vectors.cells import CellBlock
from hullsong.index.vectors.compression import compress
from hullsong.index.vectors.flat import FlatBlock, finite_floats

Block = CellBlock | FlatBlock

_FEWEST_TO_COMPRESS = 4_096
_STAMP_BYTES, _CHECKSUM_BYTES = 40, 4
# A closed block's stamp ends with the method that made it, so that a new method replaces it.
_CLOSED = "cells-1"


def build_block(ids: Ids, halves: Halves, is_closed: bool) -> Block:
    if not is_closed or len(ids) < _FEWEST_TO_COMPRESS:
        return FlatBlock.of(ids, halves)
    with openmp.safe_threads():
        return compress(ids, finite_floats(halves))


def stamp_of(revision: str, is_closed: bool) -> str:
    return revision + _CLOSED if is_closed else revision


def is_closed(stamp: str) -> bool:
    return stamp.endswith(_CLOSED)


@dataclass(frozen=True)
class BlockFile:
    path: Path

    def stamp(self) -> str | None:
        try:
            with self.path.open("rb") as file:
                file.seek(-_STAMP_BYTES, 2)
                return _decoded(file.read())
        except OSError:
            return None

    def read(self, stamp: str) -> Block | None:
        """Return None unless the file is whole and has this stamp."""
        try:
            content = np.fromfile(self.path, np.uint8).data
        except OSError:
            return None
        data = content[: -_CHECKSUM_BYTES - _STAMP_BYTES]
        if content[len(data) :] != _ending(data, stamp):
            return None
        try:
            return (CellBlock if CellBlock.is_in(data) else FlatBlock).from_bytes(data)
        except RuntimeError:  # Written by a newer FAISS.
            return None

    def write(self, block: Block, stamp: str) -> None:
        data, draft = block.to_bytes(), self.path.with_suffix(f".{uuid4().hex}.tmp")
        # A cache that cannot be saved, as on a full disk, is only slower.
        with suppress(OSError):
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as file:
                    file.writelines([data, _ending(data, stamp)])
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)


def _ending(data: bytes | memoryview, stamp: str) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES) + stamp.encode().rjust(_STAMP_BYTES)


def _decoded(stamp: bytes) -> str:
    return stamp.decode(errors="replace").lstrip()
