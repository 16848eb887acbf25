"""A compressed block's copy on a GPU, where faiss-gpu is installed and finds one."""

import threading
from functools import cache
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

# FAISS returns no more than this from a search on a GPU.
MOST_RESULTS = 2_048
# Indexes on a GPU share scratch memory, so they take turns.
_GPU_LOCK = threading.Lock()


class GpuCopy:
    """FAISS has no fast scan for a GPU, so the codes are decoded and searched flat."""

    def __init__(self, compressed: Any) -> None:
        self._compressed = compressed  # It owns the projection.
        projected: Any = faiss.downcast_index(compressed.index)
        self._projection, codes = projected.chain.at(0), faiss.downcast_index(projected.index)
        self._ids = faiss.vector_to_array(compressed.id_map)
        with _GPU_LOCK:
            self._flat = _flat_index(codes.d)
            self._flat.add(codes.reconstruct_n(0, codes.ntotal))

    def search(self, queries: NDArray[np.float32], count: int) -> tuple[Any, Any]:
        with _GPU_LOCK:
            scores, places = self._flat.search(self._projection.apply(queries), count)
        return scores, np.where(places < 0, -1, self._ids[places])


def copy_of(index: Any) -> GpuCopy | None:
    """Return None if there is no GPU or no room on it, or if the block is not compressed."""
    is_compressed = isinstance(faiss.downcast_index(index.index), faiss.IndexPreTransform)
    try:
        return GpuCopy(index) if is_compressed and faiss.get_num_gpus() else None
    except RuntimeError:
        return None


def _flat_index(dimensions: int) -> Any:
    config = faiss.GpuIndexFlatConfig()
    config.useFloat16 = True
    return faiss.GpuIndexFlatIP(_resources(), dimensions, config)


@cache
def _resources() -> Any:
    return faiss.StandardGpuResources()
