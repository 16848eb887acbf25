"""Hullsong's vector index against stock FAISS and perch-hoplite, on the same made-up vectors.

Usage: python -m benchmarks.vector_indexes [--shuffled] [VECTORS [INDEX...]]

Hullsong is timed through its own cache and ranking. It and FAISS re-rank their candidates with the
exact vectors in the database. Each index is built once, and then timed in a process of its own.
"""

import argparse
import json
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import vector_baselines as baselines
from benchmarks.vector_baselines import STOCK, Search
from benchmarks.vector_cases import TOP, Case, load_cases
from benchmarks.vector_database import open_database, vector_folder
from hullsong.db import Session
from hullsong.db.embedding_store import active_model
from hullsong.index.vectors.cache import VectorCache
from hullsong.index.vectors.scoring import Scorer

OURS, HOPLITE = "hullsong", "hoplite"
_USUAL = [OURS, "IVF1024,SQ8", "IVF1024,SQ4"]
# perch-hoplite's graph takes minutes for each million vectors, so more must be asked for by name.
_MOST_FOR_HOPLITE = 1_000_000


def own_searches(folder: Path, session: Session, count: int) -> Iterator[tuple[str, Search]]:
    cache, model, ids = VectorCache(folder / "vectors"), active_model(session), np.arange(count)
    cache.current(session, model)

    def search(query: np.ndarray, is_kept: np.ndarray | None) -> list[int]:
        def allowed(among: list[int] | None) -> np.ndarray:
            return ids[is_kept] if among is None else np.array(among)[is_kept[among]]

        scorer = Scorer(session, model, cache.current(session, model), lambda: query)
        ranked = scorer.ranked(None if is_kept is None else allowed, ())
        return [clip_id for clip_id, _ in islice(ranked, TOP)]

    yield "its defaults", search


def build(name: str, folder: Path, count: int) -> float:
    """Return the CPU seconds that the index took when it was first built."""
    load_cases(folder, count)
    began_s = time.process_time()
    if name == OURS:
        with open_database(folder).reading() as session:
            VectorCache(folder / "vectors").refresh(session, active_model(session))
    elif name == HOPLITE:
        baselines.hoplite_database(folder)
    else:
        baselines.stock_file(name, folder, count)
    if not (path := folder / f"{name}.json").exists():
        path.write_text(json.dumps(time.process_time() - began_s))
    return json.loads(path.read_text())


def measure(name: str, folder: Path, count: int) -> None:
    cases = load_cases(folder, count)
    with open_database(folder).reading() as session:
        if name == OURS:
            searches = own_searches(folder, session, count)
        elif name == HOPLITE:
            searches = baselines.hoplite_searches(folder)
        else:
            searches = baselines.stock_searches(name, folder, session)
        began_s, began_cpu_s = time.perf_counter(), time.process_time()
        for number, (setting, search) in enumerate(searches):
            if not number:
                wall_s, cpu_s = time.perf_counter() - began_s, time.process_time() - began_cpu_s
                print(f"  loaded in {wall_s:.2f} s ({cpu_s:.2f} s of CPU)")
            print(f"  {setting}")
            for case in cases:
                show_case(search, case)
    print(f"  peak resident memory: {peak_memory_gb():.2f} GB", flush=True)


def show_case(search: Search, case: Case) -> None:
    """Each query is asked once."""
    times_s, hits = [], 0
    for query, true_ids in zip(case.queries, case.true_ids, strict=True):
        began_s, began_cpu_s = time.perf_counter(), time.process_time()
        if (found := search(query, case.is_kept)) is None:
            return
        times_s.append((time.perf_counter() - began_s, time.process_time() - began_cpu_s))
        hits += len(set(found) & set(true_ids.tolist()))
    (median_ms, cpu_ms), (slow_ms, _) = 1000 * np.percentile(times_s, [50, 95], axis=0)
    print(
        f"    {case.title:14} median {median_ms:5.1f} ms ({cpu_ms:5.1f} of CPU), "
        f"95th percentile {slow_ms:5.1f} ms, recall {hits / case.true_ids.size:.3f}"
    )


def peak_memory_gb() -> float:
    """Linux only. Unlike getrusage, this does not start from the parent's peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e9


def in_new_process(call: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def usual_names(count: int) -> list[str]:
    if not find_spec("perch_hoplite"):
        print("perch-hoplite is left out, as it is not installed.")
    elif count > _MOST_FOR_HOPLITE:
        print(f"perch-hoplite is left out above {_MOST_FOR_HOPLITE:,} vectors, unless it is named.")
    else:
        return [*_USUAL, HOPLITE]
    return _USUAL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1_000_000)
    parser.add_argument("names", nargs="*", help=f"any of {OURS}, {HOPLITE}, {' '.join(STOCK)}")
    parser.add_argument("--shuffled", action="store_true", help="break up the episodes")
    asked = parser.parse_args()
    if unknown := set(asked.names) - {OURS, HOPLITE, *STOCK}:
        parser.error(f"There is no index {min(unknown)!r}.")
    folder = vector_folder(asked.count, asked.shuffled)
    print(f"{asked.count:,} made-up vectors. Each line names the share of them that is searched.")
    for name in asked.names or usual_names(asked.count):
        build_s = in_new_process(build, name, folder, asked.count)
        print(f"{name}, built in {build_s:.0f} s of CPU", flush=True)
        in_new_process(measure, name, folder, asked.count)


if __name__ == "__main__":
    main()
