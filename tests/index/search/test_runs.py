"""Hits that run from one file into the next."""

from datetime import timedelta
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullsong import Conditions
from hullsong.index.search import ranking
from tests.building import built_once
from tests.making import HERE, NOON, noise, read_table, voyage, write, write_ais


def write_at(audio, seconds, length_s, rate_hz=1000):
    path = audio / f"rec_{NOON + timedelta(seconds=seconds):%Y%m%d_%H%M%S}.wav"
    return write(path, noise(length_s, seconds, rate_hz), rate_hz=rate_hz)


@pytest.fixture
@built_once
def passing(archive, audio, tmp_path):
    """A tanker passes through three files, which are indexed out of order, and then a pause."""
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 1.7))
    for seconds in (121, 0, 60, 240):
        archive.index(write_at(audio, seconds, 60), ais=log, at=HERE, site="Haro", model="tiny")
    archive.index(write_at(audio, 181, 59), site="Elsewhere", at=(48.501, -123.2), ais=log)
    return archive


def test_a_hit_crosses_files_but_not_pauses_or_sites(passing, audio):
    runs = sorted(hit.clip_ids for hit in passing.search("tanker within 4 km").hits)
    assert runs == [[3, 4, 5, 6, 1, 2], [7, 8], [9, 10]]
    (hit,) = passing.search("tanker at Haro", where=Conditions(before=NOON.replace(minute=3))).hits
    assert (hit.run_start, hit.run_duration_s) == (NOON, 180)
    assert [part.path for part in hit.parts] == sorted(map(str, audio.iterdir()))[:3]
    # A program that reads `path` from `offset_s` for `duration_s` stays within that file.
    own = hit.parts[1].path, 0, 60, NOON + timedelta(seconds=60)
    assert (hit.path, hit.offset_s, hit.duration_s, hit.start) == own


def test_a_hit_that_crosses_files_is_reviewed_and_exported_whole(passing, tmp_path, run):
    text = "tanker at Haro"
    hit = passing.search(text).hits[0]
    assert "part of 3 min in 3 files" in run("search", text).out
    review = passing.review(hit.clip_ids[1:], "tug")
    assert [(part.offset_s, part.duration_s) for part in review.parts] == [
        (30, 30),
        (0, 60),
        (0, 60),
    ]
    assert [passing.clip(n).review for n in hit.clip_ids] == [None, *[review] * 5]
    assert passing.reviews() == [review]
    passing.undo_review(review.review_id)
    assert [passing.clip(n).review for n in hit.clip_ids] == [None] * 6

    options = {"query": text, "hits": True, "top": 1}
    passing.export(tmp_path / "a.csv", **options)
    assert [row["run_duration_s"] for row in read_table(tmp_path / "a.csv")] == ["180.0"]
    assert passing.export(tmp_path / "a.txt", **options) == 3
    passing.export(tmp_path / "a.zip", **options)
    assert ZipFile(tmp_path / "a.zip").namelist() == [
        "0001_clip3.wav",
        "0002_clip6.wav",
        "0003_clip1.wav",
    ]


def test_an_unbroken_record_is_not_one_endless_hit(archive, audio):
    for hour in range(3):
        write_at(audio, 3600 * hour, 3600, rate_hz=100)
    archive.index(audio, clip_s=120, model="tiny")
    hits = archive.search("in March").hits
    assert [(hit.start.hour, hit.run_duration_s) for hit in hits] == [
        (h, 3600) for h in (12, 13, 14)
    ]


@given(st.lists(st.tuples(st.sampled_from([np.nan, *range(9)]), st.booleans()), max_size=300))
def test_sorting_in_batches_gives_the_order_of_one_sort(pairs):
    keys, allowed = (np.array([pair[n] for pair in pairs], kind) for n, kind in enumerate("d?"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "_FIRST_SORTED", 1)
        patch.setattr(ranking, "_SAMPLED", 5)
        found = [row for batch in ranking.ascending(keys, allowed) for row in batch]
    assert found == [row for row in np.argsort(keys, kind="stable") if allowed[row]]
