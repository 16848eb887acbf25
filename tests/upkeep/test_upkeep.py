"""Recordings that move, grow, change or go away, and sites that were described wrongly."""

import os
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import event

from hullsong import HullsongError
from hullsong.index.files import digests
from tests.building import built_once
from tests.index.ingest.test_indexing import NAME, every_clip
from tests.making import HERE, NOON, noise, tone, voyage, write, write_ais

LATER = "rec_20240301_130000.wav"


@pytest.fixture
@built_once
def reviewed(archive, audio):
    """Clips 1 and 2 are in NAME, and 3 in a folder below. The first and last have reviews."""
    write(audio / NAME, noise(40))
    write(audio / "day 2" / LATER, tone(5))
    archive.index(audio, site="Haro", model="tiny")
    archive.review(1, "rain", note="heavy"), archive.review(3, "tug")
    return archive


def held(archive):
    return [
        (hit.clip_id, hit.path, hit.review and hit.review.labels) for hit in every_clip(archive)
    ]


def as_if_at(folder, ids=(1, 2, 3)):
    paths = [str(folder / NAME)] * 2 + [str(folder / "day 2" / LATER)]
    return list(zip(ids, paths, [["rain"], None, ["tug or fishing"]], strict=True))


def test_move_follows_a_folder_without_reading_it(reviewed, audio, run, monkeypatch):
    new = audio.rename(audio.with_name("Ærø 100%"))
    monkeypatch.chdir(new.parent)
    monkeypatch.setattr(digests, "read_digest", None)
    assert run("move", "audio/", new.name, "--json").json == {"moved": 2, "skipped": []}
    assert held(reviewed) == as_if_at(new)
    assert {Path(review.path).is_file() for review in reviewed.reviews()} == {True}
    assert (reviewed.index(new).unchanged, reviewed.check().problems) == (2, [])


def test_move_compares_a_copy_and_lists_what_differs(reviewed, audio, tmp_path):
    new = shutil.copytree(audio, tmp_path / "new", copy_function=shutil.copy)
    write(new / NAME, noise(40, seed=1))
    report = reviewed.move(audio, new)
    assert (report.moved, [each.path for each in report.skipped]) == (1, [str(new / NAME)])
    assert held(reviewed) == as_if_at(audio)[:2] + as_if_at(new)[2:]


def test_move_takes_one_file_and_its_new_folder_or_name(reviewed, audio):
    path = (audio / NAME).rename(audio / "day 2" / NAME)
    assert reviewed.move(audio / NAME, path.parent).moved == 1
    reviewed.move(path, renamed := path.rename(audio / "b.wav"))
    assert (reviewed.clip(1).path, reviewed.clip(1).start) == (str(renamed), NOON)


def test_move_finds_recordings_behind_a_link_that_was_left_in_their_place(reviewed, audio):
    audio.symlink_to(new := audio.rename(audio.with_name("new")))
    assert reviewed.move(audio / "day 2", new / "day 2").moved == 1
    assert reviewed.move(audio, new).moved == 2
    assert held(reviewed) == as_if_at(new)


def test_a_mistaken_move_or_removal_changes_nothing(reviewed, audio, run, monkeypatch):
    monkeypatch.chdir(audio)
    for arguments, code, cause in [
        (("move", audio, audio / "nowhere"), 1, "Nothing was moved"),
        (("move", audio / "day", audio), 1, "no recordings at"),
        (("remove", audio / NAME, audio / "DAY 2"), 1, "no recordings at"),
        (("remove", audio / "day_2"), 1, "no recordings at"),
        (("remove", ""), 2, "empty"),
    ]:
        outcome = run(*arguments)
        assert (outcome.code, cause in outcome.err) == (code, True)
    assert held(reviewed) == as_if_at(audio)


def test_indexing_a_moved_folder_keeps_its_site_clips_and_reviews(reviewed, audio):
    report = reviewed.index(new := audio.rename(audio.with_name("new")))
    assert (report.updated, report.embedded_clips, report.sites[0].name) == (2, 0, "Haro")
    assert held(reviewed) == as_if_at(new)
    assert {Path(review.path).is_file() for review in reviewed.reviews()} == {True}


def test_a_copied_folder_adds_no_clips(reviewed, audio, tmp_path):
    report = reviewed.index([shutil.copytree(audio, tmp_path / "backup"), audio, audio / NAME])
    assert [each.reason.startswith("a duplicate of") for each in report.skipped] == [True, True]
    assert held(reviewed) == as_if_at(audio)


def test_removed_recordings_get_their_reviews_back_when_indexed_again(reviewed, audio, run):
    assert "Removed 1 recording" in run("remove", audio / "day 2").out
    assert held(reviewed) == as_if_at(audio)[:2]
    assert reviewed.remove([audio, audio / NAME]) == 1
    assert (reviewed.status().sites, len(reviewed.reviews())) == ([], 2)
    assert reviewed.check().problems == []
    reviewed.index(audio)
    assert held(reviewed) == as_if_at(audio, ids=(4, 5, 6))


@pytest.mark.parametrize("left_behind", [None, [], [".DS_Store"]])
def test_an_unplugged_drive_loses_nothing_even_to_pruning(reviewed, audio, left_behind):
    away = audio.rename(audio.with_name("away"))
    if left_behind is not None:
        audio.mkdir()
        for name in left_behind:
            (audio / name).touch()
    report = reviewed.index(prune=True)
    assert (report.pruned, "unplugged" in report.warnings[0]) == (0, True)
    assert reviewed.index(site="Haro", timezone="UTC+1").did_nothing
    assert held(reviewed) == as_if_at(audio)
    with pytest.raises(HullsongError, match="missing"):
        reviewed.audio(1)
    shutil.rmtree(audio, ignore_errors=True)
    away.rename(audio)
    assert (reviewed.status().skipped, reviewed.index(audio).unchanged) == ([], 2)


def test_a_file_that_grows_while_it_is_read_waits_for_the_next_run(archive, audio):
    path = write(audio / NAME, noise(40))

    def grow(progress):
        if progress.is_audio:
            with path.open("ab") as file:
                file.write(bytes(2))

    report = archive.index(audio, model="tiny", on_progress=grow)
    assert (report.clips, "still being written" in report.skipped[0].reason) == (0, True)
    report = archive.index(audio)
    assert (report.clips, archive.status().skipped) == (2, [])


@pytest.mark.parametrize("prunes_first", [False, True])
def test_a_file_that_has_grown_keeps_its_reviews(reviewed, audio, prunes_first):
    reviewed.review([1, 2], "humpback song")
    write(audio / NAME, noise(40), tone(50))
    if prunes_first:
        assert reviewed.index(prune=True).pruned == 0
    assert reviewed.index(audio).warnings == []
    song, tug = ["humpback song"], ["tug or fishing"]
    assert [(id_, labels) for id_, _, labels in held(reviewed)] == [
        (1, song),
        (2, song),
        (3, tug),
        (4, None),
    ]
    assert [(part.offset_s, part.duration_s) for part in reviewed.clip(2).review.parts] == [(0, 40)]
    reviewed.undo_review(3)
    assert reviewed.clip(2).review is None
    assert reviewed.clip(1).review.note == "heavy"


def test_reviews_of_audio_that_was_replaced_wait_for_it(reviewed, audio):
    write(audio / NAME, tone(40))
    assert "The audio under 1 of the reviews" in reviewed.index(audio).warnings[0]
    assert [labels for _, _, labels in held(reviewed)[1:]] == [None, None]
    reviewed.index(write(audio / "restored.wav", noise(40)))
    assert held(reviewed)[3][1:] == (str(audio / "restored.wav"), ["rain"])


def test_a_file_that_is_spoiled_keeps_its_clips_until_it_is_restored(reviewed, audio):
    os.truncate(audio / NAME, 999)
    assert "cut short" in reviewed.index(audio, prune=True).skipped[0].reason
    write(audio / NAME, noise(40))
    assert reviewed.index(audio).embedded_clips == 0
    assert (held(reviewed), reviewed.status().skipped) == (as_if_at(audio), [])


def test_every_channel_follows_a_file_that_moves_and_grows(archive, audio):
    both = np.stack([noise(30), tone(30)], axis=1)
    write(audio / NAME, both)
    for channel in (1, 2):
        archive.index(audio, channel=channel, model="tiny")
    archive.review(2, "rain")
    archive.index(new := audio.rename(audio.with_name("new")))
    assert archive.check().problems == []
    write(new / NAME, both, both[::-1])
    for channel in (1, 2):
        archive.index(new, channel=channel)
    assert [labels for _, _, labels in held(archive)] == [None, ["rain"], None, None]


def test_a_sites_position_and_zone_can_be_corrected_without_its_folder(archive, audio, run):
    write(audio / "rec_20240301_140000.wav", noise(30))
    log = write_ais(audio / "ais.csv", voyage(257000001, 0))
    archive.index(audio, site="Haro", ais=log, at=(HERE[0] - 0.01, HERE[1]), model="tiny")
    archive.review(1, "tanker")
    assert archive.clip(1).vessels == []
    assert run("index", "--site", "haro", "--timezone", "UTC+2", "--json").json["updated"] == 1
    assert (archive.clip(1).start, round(archive.clip(1).vessels[0].range_km)) == (NOON, 2)
    archive.index(site="Haro", at=HERE)
    assert round(archive.clip(1).vessels[0].range_km) == 1
    with pytest.raises(HullsongError, match="give its logs again"):
        archive.index(site="Haro", at=(50, -123))
    archive.index(site="Haro", clock_shift_s=60)
    assert archive.clip(1).start == NOON + timedelta(minutes=1)
    assert (archive.clip(1).labelled_by, archive.check().problems) == ("review", [])


def test_a_run_asks_the_database_no_more_for_many_stored_files_than_for_few(archive, audio):
    def statements_of_a_run(new_files):
        for _ in range(new_files):
            seed = len(list(audio.iterdir()))
            write(audio / f"{seed}.wav", noise(1, seed))
        archive.index(audio, model="tiny")
        statements, engine = [], archive._store.backend.reader
        event.listen(engine, "before_cursor_execute", note := lambda *call: statements.append(call))
        archive.index(audio)
        event.remove(engine, "before_cursor_execute", note)
        return len(statements)

    assert 0 < statements_of_a_run(2) == statements_of_a_run(20)
