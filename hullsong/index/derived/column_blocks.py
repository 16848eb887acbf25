"""Read the blocks of columns, and keep each until its revision changes.

A write changes one or two blocks, so the next search reads only those.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from numpy.typing import DTypeLike

from hullsong.db import Session, clip_store, column_store
from hullsong.db.outdated_store import lowest_changed_id
from hullsong.index.clips.facts import ClipFacts, load_facts
from hullsong.index.derived import columns
from hullsong.index.derived.joined import ColumnJoiner
from hullsong.index.derived.memo import Memo

T = TypeVar("T")


class Block(NamedTuple):
    """Its clips' facts are the same wherever its revision is, whether or not they are stored."""

    number: int
    revision: str


class BlockCache:
    """Any number of threads may use it, each with a snapshot of its own."""

    def __init__(self) -> None:
        # Passages have a revision of their own, so what is read of them outlasts any block.
        self.of_passages = Memo()
        self._made: dict[Hashable, dict[Block, Any]] = {}
        self._built: dict[Block, Memo] = {}
        self._joiners: dict[str, ColumnJoiner] = {}
        # The block with the highest number that was built, and its clips.
        self._newest: tuple[Block, list[ClipFacts]] = Block(0, ""), []

    def each(
        self,
        key: Hashable,
        blocks: Sequence[Block],
        make: Callable[[list[Block]], Mapping[Block, T]],
    ) -> list[T]:
        """Return a value for each block. `make` is given the blocks that have none yet."""
        known = self._made.get(key, {})
        made = make(new) if (new := [block for block in blocks if block not in known]) else {}
        return [known[block] if block in known else made[block] for block in blocks]

    def keep(self, key: Hashable, blocks: Sequence[Block], values: Sequence[Any]) -> None:
        """The values of any other blocks are dropped."""
        self._made[key] = dict(zip(blocks, values, strict=True))

    def joiner(self, key: str, kind: DTypeLike) -> ColumnJoiner:
        return self._joiners.setdefault(key, ColumnJoiner(kind))

    def read(self, session: Session, name: str, blocks: Sequence[Block]) -> dict[Block, bytes]:
        """Return a column's data. It is empty if the block has no clips, or lacks that band."""
        stored = column_store.load_column(session, name, [block.number for block in blocks])
        if name in columns.BANDS:
            stored = {number: data or b"" for number, data in stored.items()}
        return {
            block: self._build(session, block).get(name, b"") if data is None else data
            for block in blocks
            for data in [stored.get(block.number)]
        }

    def forget_built(self, kept: set[Block]) -> None:
        self._built = {block: memo for block, memo in self._built.copy().items() if block in kept}

    def _build(self, session: Session, block: Block) -> dict[str, bytes]:
        """A block that is not stored is built from its clips, once for all threads."""
        memo = self._built.setdefault(block, Memo())
        return memo.get("columns", lambda: columns.block_of(session, self._facts(session, block)))

    def _facts(self, session: Session, block: Block) -> list[ClipFacts]:
        """An indexing run adds to one block many times, so only its changed clips are read."""
        (earlier, clips), from_id = self._newest, 0
        if earlier.number == block.number:
            from_id = lowest_changed_id(session, block.number, earlier.revision)
        changed = load_facts(session, clip_store.in_column_block(block.number, from_id), brief=True)
        clips = [*(clip for clip in clips if clip.row.id < from_id), *changed]
        if block.number >= earlier.number:
            self._newest = block, clips
        return clips
