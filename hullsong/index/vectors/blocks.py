"""The index of one block of clip ids. It is never changed, so any number of threads may search it.

A full block is compressed along its own principal axes, so the index follows the sounds as they
change, and adding clips never rebuilds it.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from hullsong.db.embedding_store import Halves, Ids
from hullsong.index.vectors import gpu, openmp

Floats = NDArray[np.float32]

_FEWEST_TO_COMPRESS = 4_096
# A command that searches only once would spend longer copying to the GPU than it saved.
_SEARCHES_BEFORE_GPU = 4
# The strongest axes hold most of the variance, and get a second code of 4 bits.
_STRONG_AXES, _FEWEST_AXES, _VARIANCE_KEPT = 32, 128, 0.99
_LEVELS = (np.arange(16, dtype=np.float32) + 0.5) / 16


class Block:
    def __init__(self, index: Any) -> None:
        self.index = index
        self.ids: Ids = faiss.vector_to_array(index.id_map)
        self._is_compressed = isinstance(faiss.downcast_index(index.index), faiss.IndexPreTransform)
        self._searches = 0

    @classmethod
    def of(cls, ids: Ids, halves: Halves, is_closed: bool) -> "Block":
        vectors = np.nan_to_num(halves.astype(np.float32), copy=False, posinf=0, neginf=0)
        build = _compressed if is_closed and len(ids) >= _FEWEST_TO_COMPRESS else _flat
        with openmp.safe_threads():
            return cls(build(ids, vectors))

    def ranked(self, query: Floats, selector: Any, wanted: int = 64) -> Iterator[tuple[float, int]]:
        """Yield (negated approximate score, clip id), best first.

        The block is scanned for the best `wanted`, and again for more each time those run out.
        """
        seen: set[int] = set()
        while True:
            scores, ids = self._search(query[None], wanted, selector)
            for pair in zip((-scores[0]).tolist(), ids[0].tolist(), strict=True):
                if pair[1] < 0:  # FAISS pads with -1 when fewer match than were asked for.
                    return
                if pair[1] not in seen:
                    seen.add(pair[1])
                    yield pair
            wanted *= 8

    def scores(self, query: Floats) -> tuple[Ids, Floats]:
        """Return every clip's id and approximate score."""
        with openmp.one_thread():
            scores, ids = self.index.search(query[None], len(self.ids))
        return ids[0][ids[0] >= 0], scores[0][ids[0] >= 0]

    def _search(self, queries: Floats, count: int, selector: Any) -> tuple[Any, Any]:
        self._searches += 1
        may_use_gpu = self._searches > _SEARCHES_BEFORE_GPU and count <= gpu.MOST_RESULTS
        if may_use_gpu and selector is None and self._on_gpu:
            return self._on_gpu.search(queries, count)
        # One block is too little work for several threads, which wait long on a busy machine.
        with openmp.one_thread():
            if selector is None:
                return self.index.search(queries, count)
            if self._is_compressed and not _fast_scan_takes_selectors():
                return self._search_all_then_select(queries, count, selector)
            # A search alters its parameters for a while, so they cannot be shared.
            return self.index.search(queries, count, params=_parameters(selector))

    def _search_all_then_select(
        self, queries: Floats, count: int, selector: Any
    ) -> tuple[Any, Any]:
        """Ranking a whole block takes about four times as long as a scan for its best few."""
        # The extra place is the padding that tells the caller that the block has run out.
        scores, ids = self.index.search(queries, len(self.ids) + 1)
        places = np.flatnonzero((ids[0] < 0) | _is_selected(ids[0], selector))[:count]
        return scores[:, places], ids[:, places]

    @cached_property
    def _on_gpu(self) -> gpu.GpuCopy | None:
        return gpu.copy_of(self.index) if self._is_compressed else None


def selector_of(ids: Ids) -> Any:
    is_chosen = np.zeros(ids.max() + 1, bool)
    is_chosen[ids] = True
    # This form, which the type stubs lack, keeps the array alive for as long as the selector.
    return faiss.IDSelectorBitmap(np.packbits(is_chosen, bitorder="little"))  # type: ignore[call-arg, arg-type]


def _is_selected(ids: Ids, selector: Any) -> NDArray[np.bool_]:
    bitmap = faiss.rev_swig_ptr(selector.bitmap, selector.n)
    is_chosen = np.unpackbits(bitmap, bitorder="little").view(bool)
    return (ids < len(is_chosen)) & is_chosen.take(ids, mode="clip")


def _parameters(selector: Any) -> Any:
    parameters = faiss.SearchParameters()
    parameters.sel = selector
    return parameters


@cache
def _fast_scan_takes_selectors() -> bool:
    """FAISS 1.15, which is also the version of faiss-gpu, refuses them."""
    index = faiss.IndexPQFastScan(2, 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.is_trained = True
    index.add(point := np.ones((1, 2), np.float32))
    everything = faiss.IDSelectorAll()  # The parameters do not keep it alive.
    try:
        index.search(point, 1, params=_parameters(everything))
    except RuntimeError:
        return False
    return True


def _flat(ids: Ids, vectors: Floats) -> Any:
    index = faiss.index_factory(vectors.shape[1], "IDMap,SQfp16", faiss.METRIC_INNER_PRODUCT)
    index.add_with_ids(vectors, ids)
    return index


def _compressed(ids: Ids, vectors: Floats) -> Any:
    """Build a FAISS fast-scan index of 4-bit codes along the block's principal axes.

    The strongest axes are coded first. The residual is then coded along all the axes that are kept.
    """
    sample = vectors[::4]
    variances, axes = (each[..., ::-1] for each in np.linalg.eigh(sample.T @ sample))
    # The first axis points roughly along the mean, so it does not count as variance.
    needed = 2 + np.searchsorted(np.cumsum(variances[1:]), _VARIANCE_KEPT * variances[1:].sum())
    count = max(_FEWEST_AXES, -(-int(needed) // 32) * 32)
    strong, kept = _rotated(axes[:, :_STRONG_AXES]), _rotated(axes[:, :count])

    along = vectors @ strong
    low, span = along.min(axis=0), np.ptp(along, axis=0).clip(1e-9)
    rounded = low + span * _LEVELS[(16 * (along - low) / span).astype(int).clip(0, 15)]
    rest = vectors @ kept - rounded @ (strong.T @ kept)
    reach = 3 * rest.std(axis=0).clip(1e-9)
    lows, spans = np.append(low, rest.mean(axis=0) - reach), np.append(span, 2 * reach)

    codes = faiss.IndexPQFastScan(len(lows), len(lows), 4, faiss.METRIC_INNER_PRODUCT)
    levels = lows[:, None] + spans[:, None] * _LEVELS
    faiss.copy_array_to_vector(levels.astype(np.float32).ravel(), codes.pq.centroids)
    codes.is_trained = True
    projection = faiss.LinearTransform(vectors.shape[1], len(lows))
    faiss.copy_array_to_vector(np.hstack([strong, kept]).T.ravel(), projection.A)
    projection.is_trained = True
    index = faiss.IndexIDMap(projected := faiss.IndexPreTransform(projection, codes))
    # A query is only projected, but a clip is also rounded, so clips go in below the projection.
    codes.add(np.hstack([rounded, rest]))
    faiss.copy_array_to_vector(ids, index.id_map)
    index.ntotal = projected.ntotal = codes.ntotal
    return index


def _rotated(axes: Floats) -> Floats:
    """Rotate the axes at random within their span, so that each has about the same variance."""
    rotation, _ = np.linalg.qr(np.random.default_rng(0).standard_normal([axes.shape[1]] * 2))
    return axes @ rotation.astype(np.float32)
