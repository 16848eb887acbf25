"""Join a column from its blocks, so that adding clips does not copy all that came before.

An indexing run commits many times a second, and each commit appends to the last block.
"""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hullsong.lazy import lazy

Array = NDArray[Any]
# Room is left for this share more. It takes no memory until it is written to.
_SPARE_SHARE = 1 / 8
# Beyond this, copying the whole column is about as quick as comparing the blocks.
_MOST_APPENDED_BLOCKS = 8


@dataclass(frozen=True)
class Joined:
    """`bounds` has the place in `values` at which each block starts, and then their number."""

    blocks: Sequence[Hashable]
    bounds: list[int]
    values: Array

    @lazy
    def slices(self) -> list[slice]:
        return list(starmap(slice, pairwise(self.bounds)))


class ColumnJoiner:
    """One column, for any number of threads. No array that it has returned ever changes."""

    def __init__(self, kind: DTypeLike) -> None:
        self._buffer = np.zeros(0, kind)
        # This covers all that has been written to the buffer.
        self._longest = Joined((), [0], self._buffer)
        self._lock = threading.Lock()

    def joined(self, blocks: Sequence[Hashable], make: Callable[[int], Iterable[Array]]) -> Joined:
        """`make(n)` gives the values of each block but the first n, which are known.

        A block's values may depend on the blocks before it, but not on those after it.
        """
        with self._lock:
            known = self._longest
            count = _shared_count(known.blocks, blocks)
            first, parts = known.bounds[count], list(make(count))
            bounds = [*known.bounds[:count], *accumulate(map(len, parts), initial=first)]
            size = bounds[-1]
            may_fit = len(parts) <= _MOST_APPENDED_BLOCKS and size <= len(self._buffer)
            if not (is_in_place := may_fit and self._extend(first, parts)):
                self._buffer = np.empty(round(size * (1 + _SPARE_SHARE)), self._buffer.dtype)
                np.concatenate([known.values[:first], *parts], out=self._buffer[:size])
            joined = Joined(blocks, bounds, self._buffer[:size])
            joined.values.flags.writeable = False
            if size >= len(known.values) or not is_in_place:
                self._longest = joined
            return joined

    def _extend(self, first: int, parts: Sequence[Array]) -> bool:
        """Write the parts from that place on, unless that would change a value that is in use."""
        new = np.concatenate([self._buffer[:0], *parts], dtype=self._buffer.dtype)
        old = self._longest.values[first : first + len(new)]
        if old.tobytes() != new[: len(old)].tobytes():
            return False
        self._buffer[first + len(old) : first + len(new)] = new[len(old) :]
        return True


def _shared_count(earlier: Sequence[Hashable], later: Sequence[Hashable]) -> int:
    """How many blocks the two start with alike."""
    differing = (at for at, (a, b) in enumerate(zip(earlier, later, strict=False)) if a != b)
    return next(differing, min(len(earlier), len(later)))
