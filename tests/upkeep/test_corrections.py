"""Correcting the clock or the site of some recordings, removing them, and renaming a site."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from hullsong import Archive, HullsongError
from hullsong.errors import NotFoundError
from hullsong.progress import quietly
from hullsong.upkeep.corrections import transaction
from tests.building import built_once
from tests.making import HERE, NOON, noise, voyage, write, write_ais, write_harp
from tests.upkeep.correcting import as_seen, batch_in, every_row, previewed_and_made, record

HOUR = timedelta(hours=1)


@pytest.fixture
def log(tmp_path):
    """A tanker passes at noon, and a tug at two."""
    return write_ais(
        tmp_path / "ais.csv", voyage(257000001, 0, name="AURORA"), voyage(257000002, 120, kind=52)
    )


@pytest.fixture
@built_once
def haro(archive, audio, log):
    """The clips of "a" hear the tanker. Those of "b" would hear the tug an hour later."""
    record(audio / "a", 0, 1), record(audio / "b", 60, 61, seconds=35)
    archive.index(audio, ais=log, at=HERE, site="Haro", sensitivity=-170, model="tiny")
    return archive


@pytest.fixture
def right(tmp_path, audio, log):
    """Another archive, which has "a" and is to be given the rest rightly from the start."""
    with Archive(tmp_path / "right") as opened:
        record(audio / "a", 0, 1)
        opened.index(audio / "a", ais=log, at=HERE, site="Haro", sensitivity=-170, model="tiny")
        yield opened


def starts(archive, folder):
    return [each.start for each in archive.library.recordings(batch_in(archive, folder))]


@pytest.mark.parametrize("clock", [{"timezone": "UTC-1"}, {"clock_shift_s": 3600.0}])
def test_a_new_clock_moves_one_batch_and_joins_it_again(right, haro, audio, clock):
    vectors = every_row(haro)["embeddings"]
    correct, batch_id = haro.library.correct_times, batch_in(haro, audio / "b")
    change = previewed_and_made(haro, correct, batch_id=batch_id, **clock)
    assert (change.recordings, change.clips, change.labels_changed) == (2, 4, 4)
    assert "The start of 2 recordings moves 1 h later." in change.effects
    assert (change.times[0].before, change.times[0].after) == (NOON + HOUR, NOON + 2 * HOUR)
    assert (change.warnings, every_row(haro)["embeddings"]) == ([], vectors)
    right.index(audio / "b", site="Haro", **clock)
    assert as_seen(haro) == as_seen(right)
    assert len(haro.passages()) == 2


def test_later_indexing_keeps_a_correction_and_passes_it_to_new_files(haro, audio):
    haro.library.correct_times(batch_id=batch_in(haro, audio / "b"), timezone="UTC-1")
    record(audio / "b", 62), next((audio / "b").iterdir()).touch()
    assert haro.index(audio).added == 1
    assert starts(haro, audio / "b") == [NOON + timedelta(minutes=m) for m in (120, 121, 122)]
    assert starts(haro, audio / "a")[0] == NOON


def test_a_shift_replaces_the_last_and_needs_no_file_but_a_zone_does(haro, audio):
    correct = haro.library.correct_times
    correct(recording_ids=[1], clock_shift_s=-20)
    shutil.rmtree(audio / "a")
    assert correct(recording_ids=[1], clock_shift_s=-0.5).times[0].after == NOON - HOUR / 7200
    assert correct(recording_ids=[1], clock_shift_s=-0.5).recordings == 0
    assert haro.library.recordings(2)[0].start == NOON + timedelta(minutes=1)
    with pytest.raises(HullsongError, match="missing or changed"):
        correct(recording_ids=[1], timezone="UTC-1")


def test_files_that_a_zone_cannot_move_are_named(archive, audio):
    stated = write(audio / "rec_20240301T130000Z.wav", noise(2))
    untimed, (renamed, plain) = write(audio / "a.wav", noise(3)), record(audio, 5, 10)
    archive.index(audio, model="tiny")
    archive.move(renamed, renamed.rename(audio / "b.wav"))
    change = previewed_and_made(
        archive, archive.library.correct_times, batch_id=1, timezone="UTC+2"
    )
    assert [each.path for each in change.times] == [str(plain)]
    for words, name in [
        ("own zone", stated.name),
        ("no readable", untimed.name),
        ("earlier", "b."),
    ]:
        assert [name in warning for warning in change.warnings if words in warning] == [True]
    minutes = [start and (start - NOON) / timedelta(minutes=1) for start in starts(archive, audio)]
    assert minutes == [-110, 5, 60, None]


def test_a_file_with_pauses_keeps_them_under_a_new_zone(archive, audio):
    naive = NOON.replace(tzinfo=None)
    write_harp(audio / "a.x.wav", [(naive, noise(2)), (naive + HOUR, noise(2, seed=1))])
    archive.index(audio, model="tiny")
    previewed_and_made(archive, archive.library.correct_times, batch_id=1, timezone="UTC-3")
    assert [archive.clip(id_).start for id_ in (1, 2)] == [NOON + 3 * HOUR, NOON + 4 * HOUR]


@pytest.mark.parametrize("by_indexing", [False, True])
def test_a_deployment_follows_its_first_recording_and_not_the_next(archive, audio, by_indexing):
    record(audio / "a", 0), record(audio / "b", 60, 120, 180)
    archive.index(audio / "a", site="Haro", sensitivity=-170, model="tiny")
    archive.index(audio / "b", site="Haro", sensitivity=-160)
    if by_indexing:
        archive.index(audio / "b", timezone="UTC-1")
    else:
        correct = archive.library.correct_times
        assert previewed_and_made(archive, correct, batch_id=2, timezone="UTC-1").warnings == []
    assert archive.status().sites[0].deployments[1].start == NOON + 2 * HOUR


def test_a_clock_that_leads_into_another_deployment_and_recording_warns_of_both(archive, audio):
    record(audio / "a", 0, seconds=10), record(audio / "b", 60, seconds=10)
    archive.index(audio / "a", site="Haro", depth_m=20, model="tiny")
    archive.index(audio / "b", site="Haro", depth_m=35)
    change = previewed_and_made(
        archive, archive.library.correct_times, batch_id=1, timezone="UTC-1"
    )
    depth, overlap = change.warnings
    assert depth == "The depth of 1 recording of Haro goes from 20 m to 35 m."
    assert "share 10 s at Haro" in overlap


def test_a_batch_that_moves_to_a_new_site_is_said_to_lose_what_the_old_one_gave(right, haro, audio):
    haro.library.correct_times(batch_id=3, timezone="UTC-1")
    change = previewed_and_made(haro, haro.library.move_to_site, " Bush  Point", batch_id=3)
    assert (change.recordings, change.clips, change.labels_changed) == (2, 4, 4)
    assert change.warnings == [
        "The position of 2 recordings of Haro goes from 48.5, -123.2 to unknown.",
        "The sensitivity of 2 recordings of Haro goes from -170 dB to unknown.",
    ]
    right.index(audio / "b", site="Bush Point", timezone="UTC-1")
    assert as_seen(haro) == as_seen(right)
    assert [site.recordings for site in haro.index(audio).sites] == [2, 2]


def test_a_site_goes_with_its_last_batch_and_no_other_empty_site_does(right, audio):
    right.index(record(audio / "b", 2), site="Hara")
    right.index(site="Planned", at=(10, 10))
    change = previewed_and_made(right, right.library.move_to_site, "haro", recording_ids=[3])
    assert any("Hara has no recordings left" in effect for effect in change.effects)
    assert [(s.name, s.clips_with_vessels) for s in right.status().sites] == [
        ("Haro", 3),
        ("Planned", 0),
    ]


def test_removal_keeps_files_and_reviews_and_counts_those_that_go_dormant(right, haro, audio):
    one, other = haro.library.recordings(3)
    haro.review([one.clip_id, one.clip_id + 1], "rain"), haro.review(other.clip_id, "rain")
    haro.undo_review(haro.review(other.clip_id, "tug").review_id)
    haro.undo_review(haro.review(1, "tug").review_id)
    change = previewed_and_made(haro, haro.library.remove, batch_id=3)
    assert (change.recordings, change.clips, change.dormant_reviews) == (2, 4, 2)
    assert "2 reviews" in change.warnings[0]
    assert as_seen(haro) == as_seen(right)
    assert {hit.clip_id for hit in haro.search(like=1, clips=True).hits} <= {1, 2}
    assert (Path(one.path).is_file(), len(haro.reviews())) == (True, 2)
    haro.index(audio)
    assert haro.clip(haro.library.recordings(5)[0].clip_id).review.labels == ["rain"]


def test_a_renamed_site_is_found_by_its_new_name_alone(haro):
    before = haro.search("tanker at Haro").hits
    change = previewed_and_made(haro, haro.library.rename_site, "haro", "Lime Kiln")
    assert (change.recordings, change.clips, change.labels_changed) == (4, 6, 0)
    found = haro.search("tanker at Lime Kiln")
    assert (found.filters["sites"], len(before)) == (["Lime Kiln"], 4)
    assert [(h.clip_id, h.site) for h in found.hits] == [(h.clip_id, "Lime Kiln") for h in before]
    assert [each.site for each in haro.passages()] == ["Lime Kiln"]
    haro.library.rename_site("Lime Kiln", "LIME KILN")
    assert [site.name for site in haro.status().sites] == ["LIME KILN"]


def test_mistakes_are_explained_and_change_nothing(haro, audio):
    haro.index(record(audio / "c", 5), site="Bush")
    library, rows = haro.library, every_row(haro)
    for attempt, kind, words in [
        (lambda: library.rename_site("Haro", " bush"), HullsongError, "or merge Haro into it"),
        (lambda: library.rename_site("Haro", "Haro"), HullsongError, "already called"),
        (lambda: library.rename_site("Haro", "  "), HullsongError, "empty"),
        (lambda: library.rename_site("Haro", "x" * 201), HullsongError, "too long"),
        (lambda: library.rename_site("Haro", "a\0"), HullsongError, "control character"),
        (lambda: library.rename_site("Mars", "Moon"), NotFoundError, "no site 'Mars'"),
        (lambda: library.merge_sites("Haro", "Mars"), NotFoundError, "no site 'Mars'"),
        (lambda: library.merge_sites("Haro", "haro"), HullsongError, "itself"),
        (lambda: library.move_to_site("Haro", batch_id=1), HullsongError, "already at"),
        (lambda: library.correct_times(batch_id=1, timezone=""), HullsongError, "nothing to"),
        (lambda: library.correct_times(batch_id=1, timezone="Mars"), HullsongError, "time zone"),
        (lambda: library.correct_times(batch_id=1, clock_shift_s=1e99), HullsongError, "seconds"),
        (library.remove, HullsongError, "either a batch"),
        (lambda: library.remove(batch_id=1, recording_ids=[3]), HullsongError, "either a batch"),
        (lambda: library.remove(batch_id=99), NotFoundError, "no batch 99"),
        (lambda: library.remove(recording_ids=[1, 2**70]), NotFoundError, "no recording"),
    ]:
        with pytest.raises(HullsongError, match=words) as caught:
            attempt()
        assert caught.type is kind
    assert every_row(haro) == rows


def test_a_change_does_not_wait_for_a_run_that_holds_the_archive(haro, monkeypatch):
    monkeypatch.setattr(transaction, "_PATIENCE_S", 0)
    with haro._store.turn(quietly, alone=False):
        with pytest.raises(HullsongError, match="busy"):
            haro.library.remove(batch_id=1)
        assert len(haro.library.batches()) == 2
    assert haro.library.remove(batch_id=1).recordings == 2


def test_a_change_to_an_empty_archive_makes_no_folder(archive):
    with pytest.raises(NotFoundError):
        archive.library.rename_site("Haro", "Bush")
    assert not archive.folder.exists()
