"""A compressed block's copy on a GPU, where faiss-gpu is installed and finds one."""

import threading
from collections.abc import Iterator
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary, proxy

import faiss

from hullsong.index.vectors.cells import CellBlock, Floats
from hullsong.index.vectors.scan import Candidate, CellScan
from hullsong.learning.cuda import cuda_device

# FAISS returns no more than this from a search on a GPU.
_MOST_RESULTS = 2_048
# A command that searches only once would spend longer copying to the GPU than it saved.
_SEARCHES_BEFORE_GPU = 4
# Indexes on a GPU share scratch memory, so they take turns.
_GPU_LOCK = threading.RLock()
# Each block's copy, or how often it has been searched without one.
_copies: WeakKeyDictionary[CellBlock, "GpuCopy | int | None"] = WeakKeyDictionary()


class GpuCopy:
    """The codes are decoded, and every clip is scored."""

    def __init__(self, block: CellBlock, card: int = 0) -> None:
        self._block = proxy(block)  # The copy must not keep its block alive.
        with _GPU_LOCK:
            self._flat = _flat_index(block.axes.shape[1], card)
            self._flat.add(block.decoded())

    def ranked(self, query: Floats) -> Iterator[Candidate]:
        """Yield every clip once, best first."""
        seen = set[int]()
        for count in (64, 512, _MOST_RESULTS):
            with _GPU_LOCK:
                scores, rows = self._flat.search(query[None], count)
            ids = self._block.ids[rows[rows >= 0]].tolist()
            found = zip((-scores[rows >= 0]).tolist(), ids, strict=True)
            yield from (candidate for candidate in found if candidate[1] not in seen)
            seen.update(ids)
        rest = CellScan([self._block], query, None).ranked(2 * _MOST_RESULTS)
        yield from (candidate for candidate in rest if candidate[1] not in seen)


def copy_if_worthwhile(block: CellBlock) -> GpuCopy | None:
    """Count a search of the block, and return its copy once there have been a few."""
    if not faiss.get_num_gpus():
        return None
    with _GPU_LOCK:
        if isinstance(state := _copies.get(block, 0), int):
            state = _copies[block] = state + 1 if state < _SEARCHES_BEFORE_GPU else copy_of(block)
    return state if isinstance(state, GpuCopy) else None


def copy_of(block: CellBlock) -> GpuCopy | None:
    """Return None unless the models' device is a CUDA GPU that FAISS sees, and that has room."""
    if not faiss.get_num_gpus():
        return None
    if (device := cuda_device()) is None:
        return None
    try:
        return GpuCopy(block, device.index or 0)
    except RuntimeError:
        return None


def _flat_index(dimensions: int, card: int) -> Any:
    config = faiss.GpuIndexFlatConfig()
    config.device, config.useFloat16 = card, True
    return faiss.GpuIndexFlatIP(_resources(), dimensions, config)


@cache
def _resources() -> Any:
    return faiss.StandardGpuResources()
