"""Measure the source levels of the passages that come closest in a block."""

from hullsong.db.clip_store import Values
from hullsong.index.noise.block import Block


def source_level_rows(block: Block) -> list[Values]:
    return []
