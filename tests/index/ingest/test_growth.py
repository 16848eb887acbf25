"""Files that are indexed while they are still being written."""

import numpy as np

from hullsong import Archive
from tests.making import HERE, contents, noise, tone, voyage, write, write_ais
from tests.stored import copy_of_tuned

NAME = "rec_20240301_120000.wav"


def test_a_growing_file_gains_clips_and_ends_as_if_indexed_whole(archive, audio, tmp_path):
    whole, log = noise(130), write_ais(tmp_path / "ais.csv", voyage(257000001, 1))
    write(audio / "other.wav", tone(3))
    options, embedded, passage_ids = {"at": HERE, "ais": log, "model": "tiny"}, [], set()
    for seconds in (60, 70, 100, 130):
        path = write(audio / NAME, whole[: 8000 * seconds])
        embedded.append(archive.index(path if seconds == 60 else audio, **options).embedded_clips)
        passage_ids |= {each.passage_id for each in archive.passages()}
    assert embedded == [2, 2, 2, 2]  # Each time, a new clip, and a grown one or the other file's.
    (hit,) = archive.search("tanker within 4 km").hits
    assert (hit.clip_ids, hit.duration_s, passage_ids) == ([1, 2, 4, 5, 6], 130, {1})
    assert archive.check().problems == []
    with Archive(tmp_path / "fresh") as fresh:
        fresh.index(audio, **options)
        assert contents(archive, tmp_path) == contents(fresh, tmp_path)


def test_only_the_clips_whose_audio_was_edited_are_replaced(archive, audio):
    first, middle, last = noise(30), noise(30, 1), noise(30, 2)
    archive.index(write(audio / NAME, first, middle, last), model="tiny")
    for clip_id in (1, 2, 3):
        archive.review(clip_id, "rain")
    report = archive.index(write(audio / NAME, first, np.zeros_like(middle), last))
    assert (report.embedded_clips, "under 1 of the reviews" in report.warnings[0]) == (1, True)
    assert [archive.clip(n).labels for n in (1, 4, 3)] == [["rain"], None, ["rain"]]
    assert archive.neighbours(4) == (1, 3)
    assert archive.review([1, 4, 3], "wind").duration_s == 90
    assert archive.index(write(audio / NAME, first)).clips == 1
    assert archive.check().problems == []


def test_a_model_that_is_chosen_again_embeds_what_grew_while_it_was_not_in_use(archive, audio):
    whole = noise(70)
    archive.index(write(audio / NAME, whole[: 8000 * 40]), model="tiny")
    archive.index(model=copy_of_tuned(archive, "other"))
    archive.index(write(audio / NAME, whole))
    assert archive.index(model="tiny").embedded_clips == 2
    assert archive.check().problems == []
