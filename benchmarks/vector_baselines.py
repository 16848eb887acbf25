"""Stock FAISS indexes and perch-hoplite over a database of made-up vectors, built once and kept."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from benchmarks.vector_cases import TOP
from benchmarks.vector_database import DIMENSIONS, stored_vectors
from hullsong.db import Session
from hullsong.db.embedding_store import active_model, load_embeddings
from hullsong.index.vectors.flat import selector_of

# It gives the best ids for a query among the clips that a mask keeps, or among all for None.
Search = Callable[[np.ndarray, np.ndarray | None], list[int] | None]

# Each stock index, with how many of its best are re-ranked, and the values of nprobe or efSearch.
STOCK = {
    "SQfp16": (TOP, [None]),
    "PQ256x4fs": (256, [None]),
    "IVF1024,SQ8": (48, [16, 64]),
    "IVF1024,SQ4": (2048, [16, 64]),
    "IVF1024,PQ256x4fs": (256, [64, 256]),
    "HNSW32,SQ8": (256, [256, 2048]),
}
_TRAINING_VECTORS = 40_000


def stock_searches(name: str, folder: Path, session: Session) -> Iterator[tuple[str, Search]]:
    index, model = faiss.read_index(str(stock_file(name, folder))), active_model(session)
    reranked, efforts = STOCK[name]
    for effort in efforts:

        def search(query: np.ndarray, is_kept: np.ndarray | None, effort: Any = effort) -> Any:
            parameters = _parameters(name, effort)
            selector = None if is_kept is None else selector_of(is_kept)
            parameters.sel = selector
            found = index.search(query[None], reranked, params=parameters)[1][0]
            ids, halves = load_embeddings(session, model, found[found >= 0].tolist())
            return ids[np.argsort(-halves.astype(np.float32) @ query)[:TOP]].tolist()

        yield (f"effort {effort}" if effort else "full scan"), search


def _parameters(name: str, effort: int | None) -> Any:
    if name.startswith("IVF"):
        return faiss.SearchParametersIVF(nprobe=effort)
    if name.startswith("HNSW"):
        return faiss.SearchParametersHNSW(efSearch=effort)
    return faiss.SearchParameters()


def stock_file(name: str, folder: Path, count: int = 0) -> Path:
    """Training sees a sample of the whole database, which a growing archive could not offer."""
    if not (path := folder / f"{name}.faiss").exists():
        index = faiss.index_factory(DIMENSIONS, name, faiss.METRIC_INNER_PRODUCT)
        step = max(1, count // _TRAINING_VECTORS)
        index.train(np.concatenate([each for _, each in stored_vectors(folder, step)]))
        add = _adder(index)
        for _, vectors in stored_vectors(folder):
            add(vectors)
        faiss.write_index(index, str(draft := path.with_suffix(".tmp")))
        draft.replace(path)
    return path


def _adder(index: Any) -> Callable[[np.ndarray], None]:
    """NumPy finds the same lists as FAISS would, and its products are quicker."""
    if not isinstance(index, faiss.IndexIVFScalarQuantizer):
        return index.add
    centres = index.quantizer.reconstruct_n()
    return lambda vectors: add_preassigned(index, vectors, (vectors @ centres.T).argmax(axis=1))


def hoplite_searches(folder: Path) -> Iterator[tuple[str, Search]]:
    """Its search takes no filter."""
    database = hoplite_database(folder)

    def search(query: np.ndarray, is_kept: np.ndarray | None) -> list[int] | None:
        if is_kept is not None:
            return None
        return [each.window_id - 1 for each in database.search(query, TOP, approximate=True)]

    yield "its defaults", search
    database.ui.expansion_search = 2_048
    yield "effort 2048", search


def hoplite_database(folder: Path) -> Any:
    from perch_hoplite.db import sqlite_usearch_impl as hoplite

    settings = hoplite.get_default_usearch_config(DIMENSIONS)
    database = hoplite.SQLiteUSearchDB.create(str(folder / "hoplite"), settings)
    if not database.count_embeddings():
        for ids, vectors in stored_vectors(folder):
            recording = database.insert_recording(f"{ids[0]}.flac")
            offsets_s = 30.0 * np.arange(len(ids))
            windows = [{"recording_id": recording, "offsets": [s, s + 30]} for s in offsets_s]
            database.insert_windows_batch(windows, vectors, handle_duplicates="allow")
        database.commit()
    return database
