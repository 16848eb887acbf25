"""Compressed blocks and exact rescoring, against plain arithmetic on made-up vectors."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice

import faiss
import numpy as np
import pytest

from hullsong import Archive, Conditions
from hullsong.db import clip_store, embedding_store
from hullsong.db.tables import ClipRow
from hullsong.index.vectors import gpu
from hullsong.index.vectors.blocks import BlockFile, build_block
from hullsong.index.vectors.scan import CellScan
from hullsong.index.vectors.scoring import VectorIndex
from tests.making import noise, write

BLOCK_IDS, CLIPS = 5_000, 22_000


def clustered(count, dimensions):
    """Like embeddings: a common direction, clumps, and a spread that falls off along the axes."""
    random = np.random.default_rng(0)
    spreads = 1 / np.sqrt(np.arange(1, dimensions + 1))
    centres = (0.3 + random.standard_normal((200, dimensions))) * spreads
    vectors = centres[random.integers(200, size=count)]
    vectors += 0.4 * spreads * random.standard_normal((count, dimensions))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def ids_of(ranked, count):
    return [clip_id for _, clip_id in islice(ranked, count)]


def ranked(blocks, query, among=None):
    return VectorIndex(blocks, None, None).candidates(query.astype(np.float32), among)


@pytest.fixture(scope="module")
def block():
    vectors, ids = clustered(BLOCK_IDS, 256), np.arange(BLOCK_IDS) * 2 + 7
    return build_block(ids, vectors, is_closed=True), ids, vectors.astype(np.float32)


@pytest.fixture
def no_safety_net(monkeypatch):
    """The first round of a scan would otherwise take in all of these small blocks."""
    monkeypatch.setattr("hullsong.index.vectors.scan._FEWEST_SCANNED", 64)


def test_a_closed_block_is_small_and_puts_the_best_near_the_top(block):
    compressed, ids, vectors = block
    assert len(compressed.to_bytes()) < vectors.nbytes / 3
    for query in vectors[:10]:
        best = ids[np.argsort(-vectors @ query)[:10]]
        assert set(best) <= set(ids_of(ranked([compressed], query), 20))


@pytest.mark.usefixtures("no_safety_net")
@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.parametrize("part", [None, slice(3, None, 7), slice(100, 700), slice(-513, None)])
def test_a_block_gives_each_chosen_clip_once_and_in_order(block, part, is_closed):
    built, ids, vectors = block
    if not is_closed:
        built = build_block(ids, vectors.astype(np.float16), is_closed)
    found = list(ranked([built], vectors[0], part and ids[part]))
    assert sorted(ids_of(found, None)) == ids[part or slice(None)].tolist()
    by_id = dict(zip(*built.scores(vectors[0]), strict=True))
    scores = [-negated for negated, _ in found]
    assert scores == pytest.approx([by_id[id_] for _, id_ in found], abs=1e-5)
    assert scores == sorted(scores, reverse=True)


@pytest.mark.usefixtures("no_safety_net")
def test_the_scan_grows_more_slowly_than_the_archive():
    vectors = clustered(40_020, 64)
    queries, ids = vectors[-20:].astype(np.float32), np.arange(40_000)
    blocks = [build_block(each, vectors[each], True) for each in np.split(ids, 2)]
    scanned = {1: 0, 2: 0}
    for query in queries:
        for count in scanned:
            scan = CellScan(blocks[:count], query, None)
            best = np.argmax(vectors[: 20_000 * count].astype(np.float32) @ query)
            assert best in ids_of(scan.ranked(5), 5)
            scanned[count] += scan.clips_scanned / len(queries)
    assert scanned[2] < min(2 * scanned[1], len(ids) / 4)


@pytest.mark.usefixtures("no_safety_net")
def test_a_sound_that_occurs_once_is_found_although_no_cell_is_like_it():
    vectors, ids = clustered(BLOCK_IDS, 256), np.arange(BLOCK_IDS)
    rare_ids, calls = [1, 2_002, 4_003], np.eye(256)[-3:]
    vectors[rare_ids] = 0.9 * vectors[rare_ids] + 0.43 * calls
    compressed = build_block(ids, vectors, is_closed=True)
    assert [ids_of(ranked([compressed], call), 1)[0] for call in calls] == rare_ids


@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.parametrize("others", ["varied", "identical"])
def test_damaged_vectors_do_not_spoil_their_block(others, is_closed):
    vectors = clustered(BLOCK_IDS, 32)
    if others == "identical":
        vectors[1:] = vectors[1]
    vectors[5], vectors[6, 3] = np.nan, np.inf
    built = build_block(np.arange(BLOCK_IDS), vectors, is_closed)
    scores, ids = zip(*ranked([built], vectors[0]), strict=True)
    assert (ids[0], len(ids), np.isfinite(scores).all()) == (0, BLOCK_IDS, True)


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_block_comes_back_from_its_file_only_under_its_own_stamp(block, is_closed, tmp_path):
    _, ids, vectors = block
    built = build_block(ids, vectors.astype(np.float16), is_closed)
    (file := BlockFile(tmp_path / "block")).write(built, "mine")
    assert (file.stamp(), file.read("other")) == ("mine", None)
    assert list(ranked([file.read("mine")], vectors[0])) == list(ranked([built], vectors[0]))


def test_an_extended_block_equals_one_built_whole_and_leaves_the_old_one_alone(block):
    _, ids, vectors = block
    halves, blocks = vectors.astype(np.float16), []
    for part in np.split(np.arange(BLOCK_IDS), [10, 2_100, 2_200, 4_500]):
        new = (ids[part], halves[part])
        blocks.append(blocks[-1].extended(*new) if blocks else build_block(*new, is_closed=False))
    whole = build_block(ids, halves, is_closed=False)
    assert blocks[-1].to_bytes() == whole.to_bytes()
    assert sorted(ranked(blocks[-1:], vectors[0])) == sorted(ranked([whole], vectors[0]))
    assert [len(each.scores(vectors[0])[0]) for each in blocks] == [10, 2_100, 2_200, 4_500, 5_000]


def test_a_block_stays_off_the_gpu_if_the_user_chose_the_cpu(block, monkeypatch):
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(gpu, "_flat_index", lambda *_: pytest.fail("used the GPU"))
    monkeypatch.setenv("HULLSONG_DEVICE", "cpu")
    assert gpu.copy_of(block[0]) is None


@pytest.mark.parametrize("where", ["cpu", "gpu"])
def test_the_flat_copy_for_a_gpu_scores_as_the_codes_do(block, where, monkeypatch):
    if where == "cpu":
        monkeypatch.setattr(gpu, "_flat_index", lambda size, _: faiss.IndexFlatIP(size))
    elif not faiss.get_num_gpus():
        pytest.skip("needs faiss-gpu and a GPU")
    compressed, ids, vectors = block
    negated, found = np.array(list(gpu.GpuCopy(compressed).ranked(vectors[0]))).T
    assert (found[0], sorted(found)) == (ids[0], ids.tolist())
    assert -negated == pytest.approx(vectors[np.searchsorted(ids, found)] @ vectors[0], abs=0.06)


def test_a_block_is_copied_to_the_gpu_once_and_only_after_a_few_searches(block, monkeypatch):
    compressed, ids, vectors = block
    copies, copied_after = [], []
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(gpu, "_copies", {})
    monkeypatch.setattr(gpu, "_flat_index", lambda size, _: faiss.IndexFlatIP(size))
    monkeypatch.setattr(gpu, "copy_of", lambda b: copies.append(b) or gpu.GpuCopy(b))
    for row in range(6):
        assert ids_of(ranked([compressed], vectors[row]), 1) == [ids[row]]
        copied_after.append(len(copies))
    assert copied_after == [0, 0, 0, 0, 1, 1]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Five blocks. Clip n has row n of the vectors, and starts at n minutes."""
    folder = tmp_path_factory.mktemp("large")
    with pytest.MonkeyPatch.context() as patch, Archive(folder / "archive") as archive:
        patch.setattr(embedding_store, "BLOCK_IDS", BLOCK_IDS)
        archive.index(write(folder / "a.wav", noise(1)), model="tiny")
        with archive._store.writing() as session:
            model, first = embedding_store.active_model(session), session.get(ClipRow, 1)
            alike = {c.name: getattr(first, c.name) for c in ClipRow.__table__.c if c.name != "id"}
            rows = [alike | {"offset_s": n, "start_s": 60 * n} for n in range(2, CLIPS)]
            clip_store.add_clips(session, first.recording_id, rows)
            vectors = clustered(CLIPS, model.dimensions)
            embedding_store.store_embeddings(session, model.id, range(1, CLIPS), vectors[1:])
        yield archive, vectors.astype(np.float32)


@pytest.mark.parametrize("kept", [CLIPS - 2, 6_000, 2_000, 100, 3])
def test_search_finds_what_exact_search_does_whatever_share_is_kept(large, kept):
    archive, vectors = large
    allowed = np.arange(CLIPS - kept, CLIPS)
    where = Conditions(after=datetime.fromtimestamp(60 * allowed[0], UTC))
    found = 0
    for example in range(100, 120):
        hits = archive.search(like=example, where=where, clips=True).hits
        scores = vectors[allowed] @ vectors[example]
        found += len({hit.clip_id for hit in hits} & set(allowed[np.argsort(-scores)[:10]]))
        exact = [vectors[hit.clip_id] @ vectors[example] for hit in hits]
        assert [hit.score for hit in hits] == pytest.approx(exact, abs=1e-3)
    assert found >= 0.98 * 20 * min(10, kept)


def test_threads_get_the_answers_that_one_does(large):
    def search(example):
        where = Conditions(before=datetime.fromtimestamp(60 * 400 * example, UTC))
        return large[0].search(like=example, where=where, clips=True)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(search, range(1, 25))) == list(map(search, range(1, 25)))


def test_adding_a_recording_leaves_the_full_blocks_alone(large, tmp_path):
    archive, _ = large

    def stamps():
        return [path.stat().st_mtime_ns for path in sorted(archive.folder.glob("vectors/*"))]

    archive.search(like=1)
    before = stamps()
    archive.index(path := write(tmp_path / "b.wav", noise(1, seed=1)))
    assert [old == new for old, new in zip(before, stamps(), strict=True)] == [True] * 4 + [False]
    assert archive.search(like=path).hits[0].path == str(path)
    archive.remove(path)
