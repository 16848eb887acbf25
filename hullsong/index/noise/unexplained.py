"""Find the passages of sound in a block that the vessels in AIS do not explain."""

from hullsong.db.clip_store import Values
from hullsong.index.noise.block import Block


def unexplained_rows(block: Block) -> tuple[list[Values], list[Values]]:
    """Return the block's rows of `unexplained` and of `lookouts`."""
    return [], []
