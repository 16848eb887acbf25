import shutil

import pytest

from hullsong import Archive
from hullsong.db import embedding_store
from tests.making import NOON, noise, write, write_harp
from tests.stored import execute, unpack_with_audio


@pytest.fixture
def whole(tmp_path):
    """Four recordings of three clips, with AIS, reviews, a tuned model and a classifier."""
    with unpack_with_audio(tmp_path) as archive:
        yield archive


def everything(archive):
    """Without ids, which a recording that is indexed afresh changes, or the models' rounding."""
    hits = archive.search("engine noise", top=100, clips=True).hits
    clips = sorted(
        (
            hit.path,
            hit.offset_s,
            hit.start,
            hit.caption,
            hit.review,
            bool(hit.prediction),
            hit.flags,
        )
        for hit in hits
    )
    passages = [
        each.model_dump(exclude={"passage_id", "clip_id", "clip_ids"})
        for each in archive.passages()
    ]
    levels = [column.levels_db for column in archive.overview().columns]
    return clips, passages, levels, archive.status()


def faults(report):
    return [(problem.part, problem.repairable) for problem in report.problems]


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("DELETE FROM embeddings WHERE clip_id = 2", "no sound vector"),
        ("UPDATE embeddings SET vector = x'00' WHERE clip_id = 2", "no sound vector"),
        ("UPDATE embeddings SET vector = zeroblob(128) WHERE clip_id = 2", "no sound vector"),
        (f"UPDATE embeddings SET vector = x'{'ff' * 128}' WHERE clip_id = 2", "no sound vector"),
        ("DELETE FROM predictions WHERE clip_id = 2", "not classified"),
        ("DELETE FROM blocks", "search index"),
        ("UPDATE clips SET flags = NULL WHERE id = 2", "no quality flags"),
        ("DELETE FROM columns WHERE name = 'evidence'", "search columns"),
        ("UPDATE columns SET data = '[]' WHERE name = 'totals'", "stored totals"),
        ("PRAGMA foreign_keys = ON; DELETE FROM column_blocks", "search columns"),
        ("PRAGMA foreign_keys = ON; DELETE FROM passages", "stored passages"),
        ("DELETE FROM passages", "belong to passages that are gone"),
        ("UPDATE source_levels SET usable = 1", "noise figures"),
        ("UPDATE passages SET closest_km = 9", "stored passages"),
        ("UPDATE passages SET start_s = 0, end_s = 9", "stored passages"),
        ("DELETE FROM summaries WHERE period_s = 3600", "hourly levels"),
        ("UPDATE summaries SET effort_s = 1 WHERE period_s = 86400", "hourly levels"),
        ("UPDATE summaries SET start_s = start_s - 864000", "hourly levels"),
        ("DELETE FROM contacts", "do not add up"),
        ("UPDATE clips SET vessel_count = 9 WHERE id = 1", "do not add up"),
        ("DELETE FROM clips WHERE id = 2", "lost clips"),
        ("PRAGMA foreign_keys = ON; DELETE FROM clips WHERE id = 3", "lost clips"),
        ("DELETE FROM clips WHERE recording_id = 1", "lost clips"),
    ],
    ids=lambda text: text[:50],
)
def test_what_can_be_derived_is_found_and_mended(whole, harm, words):
    before = everything(whole)
    execute(whole.folder, harm)
    found = whole.check()
    assert words in " ".join(problem.description for problem in found.problems)
    assert all(problem.repairable for problem in found.problems)
    assert whole.check() == found
    report = whole.check(repair=True)
    assert (report.problems, bool(report.repaired), whole.check().problems) == ([], True, [])
    assert everything(whole) == before


def test_the_remains_of_a_recording_deleted_by_hand_are_cleared_away(whole):
    execute(whole.folder, "DELETE FROM recordings WHERE id = 1")
    assert "clips belong to recordings that are gone" in whole.check().problems[0].description
    assert whole.check(repair=True).problems == []
    assert (len(everything(whole)[0]), whole.status().clips, len(whole.reviews())) == (9, 9, 4)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("DELETE FROM sites", "recordings belong to sites that are gone): restore"),
        ("DELETE FROM deployments", "deployments of Simulated harbour are gone): restore"),
        ("DELETE FROM vessels", "contacts belong to vessels that are gone): restore"),
        ("UPDATE models SET is_active = 0", "no model: choose one"),
        ("UPDATE models SET fingerprint = id, audio_fingerprint = id", "not the one that embedded"),
        ("UPDATE classifiers SET fingerprint = id", "not the one that labelled"),
        ("UPDATE recordings SET dataset = 'Set'; DELETE FROM contacts", "index Set again"),
        ("DELETE FROM sites; DELETE FROM contacts; DELETE FROM clips WHERE id = 1", "restore"),
    ],
    ids=lambda text: text[:50],
)
def test_what_cannot_be_derived_is_left_with_advice(whole, harm, words):
    execute(whole.folder, harm)
    left = [each for each in whole.check(repair=True).problems if words in each.description]
    assert {each.repairable for each in left} == {False}


@pytest.mark.parametrize("folder", ["models/tuned-1", "classifiers/bcnn-1"])
@pytest.mark.parametrize("is_in_use", [True, False])
def test_a_damaged_or_missing_model_is_found(whole, folder, is_in_use):
    if not is_in_use:
        whole.index(model="tiny", classifier="none")
    (weights,) = (whole.folder / folder).glob("*.safetensors")
    for path in (weights, weights.with_name("card.json")):
        content = path.read_bytes()
        path.write_bytes(content[:-9])
        assert set(faults(whole.check(repair=True))) == {("models", False)}
        path.unlink()
        assert set(faults(whole.check(repair=True))) == {("models", False)}
        path.write_bytes(content)
        assert whole.check().problems == []


def test_a_vector_waits_for_its_recording_to_come_back(whole, tmp_path):
    execute(whole.folder, "DELETE FROM embeddings WHERE clip_id = 2")
    away = (tmp_path / "audio").rename(tmp_path / "away")
    report = whole.check(repair=True)
    assert faults(report) == [("recordings", False), ("database", False)]
    assert "4 recordings are missing" in report.problems[0].description
    away.rename(tmp_path / "audio")
    assert whole.check(repair=True).problems == []


def test_a_recording_that_has_changed_is_named(whole):
    with open(path := whole.clip(4).path, "ab") as file:  # noqa: PTH123
        file.write(b"more")
    (problem,) = whole.check(repair=True).problems
    assert problem.description.startswith(f"{path} is missing or changed")


@pytest.mark.parametrize("harm", ["delete", "truncate", "flip", "swap", "folder"])
def test_a_bad_index_file_is_found_and_rebuilt(archive, audio, monkeypatch, harm):
    monkeypatch.setattr(embedding_store, "BLOCK_IDS", 4)
    archive.index(write(audio / "a.wav", noise(14)), clip_s=1, model="tiny")
    expected = archive.search(like=3, top=20, clips=True)
    first, second, *_ = sorted((archive.folder / "vectors").iterdir())
    good = first.read_bytes()
    first.unlink()
    if harm == "folder":
        shutil.rmtree(first.parent)
    elif harm != "delete":
        flipped = good[:-99] + bytes([good[-99] ^ 1]) + good[-98:]
        first.write_bytes({"truncate": good[:99], "flip": flipped}.get(harm, second.read_bytes()))
    assert faults(archive.check()) == [("index", True)]
    assert (len(archive.check(repair=True).repaired), archive.check().problems) == (1, [])
    assert Archive(archive.folder).search(like=3, top=20, clips=True) == expected


def test_pauses_in_a_recording_are_not_taken_for_lost_clips(archive, audio):
    segments = [(NOON.replace(minute=10 * at), noise(2.8, at)) for at in range(3)]
    archive.index(write_harp(audio / "a.x.wav", segments), clip_s=2, model="tiny")
    assert (archive.status().clips, archive.check().problems) == (3, [])


def test_a_damaged_database_is_reported_and_not_written_to(whole):
    whole.close()
    content = bytearray((path := whole.folder / "archive.sqlite").read_bytes())
    content[-40_000:] = bytes(40_000)
    path.write_bytes(content)
    with Archive(whole.folder) as archive:
        (problem,) = archive.check(repair=True).problems
    assert problem.description.endswith("restore it from a backup.")
    assert path.read_bytes() == content


def test_the_command_exits_with_1_until_all_is_well(whole, run):
    execute(whole.folder, "UPDATE clips SET flags = NULL")
    found = run("check")
    assert (found.code, "--repair` mends this" in found.out) == (1, True)
    assert [each["part"] for each in run("check", "--repair", "--json").json["repaired"]] == [
        "database"
    ]
    assert (run("check").code, run("check", "--archive", whole.folder / "none").code) == (0, 1)
    assert not (whole.folder / "none").exists()
