"""An archive's database that holds made-up vectors and nothing else, built once and kept.

It has no clips, so ten million vectors take minutes and 12 GB. Vector n has the id n.
"""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.many_vectors import made_up_vectors
from benchmarks.real_sounds import WORK
from hullsong.db import embedding_store
from hullsong.db.database import Database
from hullsong.db.embedding_store import BLOCK_IDS
from hullsong.db.sqlite import Sqlite
from hullsong.index.vectors.flat import finite_floats

DIMENSIONS = 512


def vector_folder(count: int, is_shuffled: bool = False, seed: int = 0) -> Path:
    folder = WORK / f"vectors-{count}-seed-{seed}{'-shuffled' if is_shuffled else ''}"
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        batches = (each.astype(np.float16) for each in made_up_vectors(count, seed=seed))
        _fill(folder, _shuffled(batches) if is_shuffled else batches)
        (folder / "built").touch()
    return folder


def open_database(folder: Path) -> Database:
    return Database(Sqlite(folder / "archive.sqlite"))


def stored_vectors(folder: Path, step: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the ids and float32 vectors of each block, or of every `step`th of its clips."""
    with open_database(folder).reading() as session:
        model = embedding_store.active_model(session)
        for number in embedding_store.block_revisions(session, model.id):
            if step == 1:
                ids, halves = embedding_store.load_block(session, model, number)
            else:
                wanted = range(number * BLOCK_IDS, (number + 1) * BLOCK_IDS, step)
                ids, halves = embedding_store.load_embeddings(session, model, list(wanted))
            yield ids, finite_floats(halves)


def _shuffled(batches: Iterable[np.ndarray]) -> list[np.ndarray]:
    vectors = np.concatenate(list(batches))
    np.random.default_rng(0).shuffle(vectors)
    return np.array_split(vectors, 100)


def _fill(folder: Path, batches: Iterable[np.ndarray]) -> None:
    backend, count = Sqlite(folder / "archive.sqlite"), 0
    database = Database(backend)
    with database.writing() as session:
        model = embedding_store.register_model(session, "made-up", "made-up", "made-up", DIMENSIONS)
    backend.reader.dispose()
    # Unlike the archive's own connections, this one does not insist that the clips exist.
    with closing(sqlite3.connect(folder / "archive.sqlite")) as connection:
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        for vectors in batches:
            rows = ((id_, model.id, each.tobytes()) for id_, each in enumerate(vectors, count))
            with connection:
                connection.executemany(
                    "INSERT INTO embeddings (clip_id, model_id, vector) VALUES (?, ?, ?)", rows
                )
            count += len(vectors)
    with database.writing() as session:
        numbers = range(1 + (count - 1) // BLOCK_IDS)
        embedding_store.revise_blocks(session, model.id, numbers)
