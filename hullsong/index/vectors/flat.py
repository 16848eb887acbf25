"""The index of the newest block: exact vectors in FAISS, to which clips are cheaply appended."""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any

import faiss
import numpy as np

from hullsong.db.embedding_store import Halves, Ids
from hullsong.index.vectors import openmp
from hullsong.index.vectors.cells import Floats
from hullsong.index.vectors.scan import Candidate, Chosen

# Appending copies the last part, unless it has this many clips.
_FULL_PART = 2_048
_EXPONENT_BITS = 0x7C00


class FlatBlock:
    """It is never changed, so any number of threads may search it. The ids ascend."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts
        self.ids: Ids = np.concatenate([faiss.vector_to_array(part.id_map) for part in parts])

    @classmethod
    def of(cls, ids: Ids, halves: Halves) -> "FlatBlock":
        part = faiss.index_factory(halves.shape[1], "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT)
        part.add_sa_codes(_finite_codes(halves), ids)
        return cls([part])

    @classmethod
    def from_bytes(cls, data: memoryview) -> "FlatBlock":
        return cls([faiss.deserialize_index(np.frombuffer(data, np.uint8))])

    def to_bytes(self) -> memoryview:
        whole = self._parts[0]
        if len(self._parts) > 1:
            whole = faiss.clone_index(whole)
            for part in self._parts[1:]:
                whole.merge_from(faiss.clone_index(part))  # A merge empties its source.
        return faiss.serialize_index(whole).data

    @property
    def id_range(self) -> tuple[int, int]:
        return int(self.ids[0]), int(self.ids[-1])

    def extended(self, ids: Ids, halves: Halves) -> "FlatBlock":
        """Return a block with these clips too. It shares its full parts with this one."""
        *parts, last = self._parts
        if last.ntotal >= _FULL_PART:
            return FlatBlock([*parts, last, *FlatBlock.of(ids, halves)._parts])
        (last := faiss.clone_index(last)).add_sa_codes(_finite_codes(halves), ids)
        return FlatBlock([*parts, last])

    def ranked(self, query: Floats, chosen: Chosen | None, page: int) -> Iterator[Candidate]:
        """Yield every chosen clip once, best first."""
        selector = None if chosen is None else selector_of(chosen)
        return heapq.merge(*(_ranked(part, query, selector, page) for part in self._parts))

    def scores(self, query: Floats) -> tuple[Ids, Floats]:
        """Return every clip's id and score."""
        found = [_search(part, query, part.ntotal, None) for part in self._parts]
        scores, ids = map(np.concatenate, zip(*found, strict=True))
        return ids, scores


def selector_of(chosen: Chosen) -> Any:
    # This form, which the type stubs lack, keeps the array alive for as long as the selector.
    return faiss.IDSelectorBitmap(np.packbits(chosen, bitorder="little"))  # type: ignore[call-arg, arg-type]


def finite_floats(halves: Halves) -> Floats:
    """FAISS converts float16 several times as fast as NumPy does."""
    quantizer = faiss.ScalarQuantizer(halves.shape[1], faiss.ScalarQuantizer.QT_fp16)
    with openmp.one_thread():
        return quantizer.decode(_finite_codes(halves))


def _finite_codes(halves: Halves) -> Any:
    """The vectors' bytes, with 0 for each infinity or NaN of a damaged vector."""
    bits = halves.view(np.uint16)
    return (bits * (bits & _EXPONENT_BITS != _EXPONENT_BITS)).view(np.uint8)


def _ranked(part: Any, query: Floats, selector: Any, page: int) -> Iterator[Candidate]:
    """The part is scanned for its best few pages, and again for more each time those run out."""
    seen, wanted = set[int](), 8 * page
    while True:
        scores, ids = _search(part, query, wanted, selector)
        for candidate in zip((-scores).tolist(), ids.tolist(), strict=True):
            if candidate[1] not in seen:
                seen.add(candidate[1])
                yield candidate
        if len(ids) < wanted:
            return
        wanted *= 8


def _search(part: Any, query: Floats, count: int, selector: Any) -> tuple[Floats, Ids]:
    # A search alters its parameters for a while, so they cannot be shared.
    parameters = faiss.SearchParameters()
    parameters.sel = selector
    # One part is too little work for several threads, which wait long on a busy machine.
    with openmp.one_thread():
        scores, ids = part.search(query[None], max(1, min(count, part.ntotal)), params=parameters)
    return scores[ids >= 0], ids[ids >= 0]  # FAISS pads with -1 when too few match.
