"""The newest block follows the database by appending, unless anything else has happened to it."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from hullsong.db import clip_store, embedding_store
from hullsong.db.tables import ClipRow
from hullsong.index.vectors import cache
from hullsong.index.vectors.cache import VectorCache
from tests.making import noise, write

CLIPS = 40


@pytest.fixture
def growing(archive, tmp_path, monkeypatch):
    """An archive whose clips, all but the first, still wait for their vectors."""
    archive.index(write(tmp_path / "a.wav", noise(1)), model="tiny")
    store, rebuilt, random = archive._store, [], np.random.default_rng(0)
    with store.writing() as session:
        model, first = embedding_store.active_model(session), session.get(ClipRow, 1)
        alike = {c.name: getattr(first, c.name) for c in ClipRow.__table__.c if c.name != "id"}
        rows = [alike | {"offset_s": n} for n in range(2, CLIPS)]
        clip_store.add_clips(session, first.recording_id, rows)

    def load_block(session, model, number):
        rebuilt.append(number)
        return embedding_store.load_block(session, model, number)

    def add(*ids):
        vectors = random.standard_normal((len(ids), model.dimensions), np.float32)
        with store.writing() as session:
            embedding_store.store_embeddings(session, model.id, ids, vectors)

    def is_true(vectors=store.vectors):
        query = np.ones(model.dimensions, np.float32)
        with store.database.reading() as session:
            blocks = vectors.current(session, model).blocks
            ids, halves = embedding_store.load_embeddings(session, model, list(range(CLIPS)))
        found = dict(pair for block in blocks for pair in zip(*block.scores(query), strict=True))
        exact = dict(zip(ids, halves.astype(np.float32) @ query, strict=True))
        return found == pytest.approx(exact, abs=1e-3)

    monkeypatch.setattr(cache, "load_block", load_block)
    return SimpleNamespace(store=store, model=model, add=add, is_true=is_true, rebuilt=rebuilt)


def test_a_search_beside_a_writer_reads_only_the_new_vectors(growing):
    for writes in ([(2, 3)], [(5, 4), (6,), (9,)], [(10,)]):
        for ids in writes:
            growing.add(*ids)
        assert growing.is_true()
    assert growing.is_true(VectorCache(growing.store.folder / "vectors"))
    assert growing.rebuilt == []


def test_a_writer_brings_the_file_up_to_date_by_appending(growing):
    growing.add(2, 3)
    growing.store.refresh_vectors(lambda _: None)
    assert growing.rebuilt == []
    with growing.store.database.reading() as session:
        assert growing.store.vectors.unsound(session, growing.model) == []


@pytest.mark.parametrize("change", ["replace", "fill a gap", "delete"])
def test_any_other_change_rebuilds_the_block(growing, change):
    growing.add(2, 3, 5)
    assert growing.is_true()
    if change == "delete":
        with growing.store.writing() as session:
            clip_store.delete_clips(session, [3])
    else:
        growing.add(3 if change == "replace" else 4)
    growing.add(6)
    assert (growing.is_true(), growing.rebuilt) == (True, [0])


def test_a_restored_database_that_grew_differently_is_not_taken_for_appended(growing):
    path = growing.store.folder / "archive.sqlite"
    with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        growing.add(2, 3)
        assert growing.is_true()
        backup.backup(live)
    growing.add(2, 3, 4)
    assert growing.is_true()


def test_a_search_that_began_before_a_write_sees_only_its_own_clips(growing):
    with growing.store.database.reading() as early:
        embedding_store.active_model(early)  # The first read fixes the snapshot.
        growing.add(2, 3)
        assert growing.is_true()
        (block,) = growing.store.vectors.current(early, growing.model).blocks
    assert block.ids.tolist() == [1]


def test_a_block_is_built_once_more_when_the_next_one_opens(growing, monkeypatch):
    monkeypatch.setattr(embedding_store, "BLOCK_IDS", 8)
    for ids in [(2, 3), (6, 7, 8, 9), (10,), (11,)]:
        growing.add(*ids)
        assert growing.is_true()
    assert growing.rebuilt == [0, 1]
