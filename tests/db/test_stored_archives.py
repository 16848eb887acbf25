"""Archives as each format wrote them, by scripts/make_stored_archive.py. Never make one again."""

import json
from operator import itemgetter

import numpy as np
import pytest
from alembic.script import ScriptDirectory

from hullsong import Archive, HullsongError, JobRequest
from hullsong.db import database
from tests.making import noise, write
from tests.stored import RECORDED_AT, STORED, execute, files_in, rows_in, unpack

every_format = pytest.mark.parametrize("packed", STORED, ids=lambda path: path.stem)


def within(now, then):
    """What is said now, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: within(now[key], value) for key, value in then.items()}
    if isinstance(then, list) and isinstance(now, list):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_every_format_has_a_stored_archive():
    scripts = ScriptDirectory(str(database._MIGRATIONS)).walk_revisions()
    assert [path.stem for path in STORED] == sorted(script.revision for script in scripts)


@every_format
def test_opening_it_keeps_every_row(packed, tmp_path):
    before = rows_in(folder := unpack(packed, tmp_path))
    assert before.pop("alembic_version") == [{"version_num": packed.stem}]
    assert [name for name, rows in before.items() if not rows] == []
    with Archive(folder) as archive:
        assert (archive.status().model, archive.status().classifier) == ("tuned-1", "bcnn-1")
    assert within(rows_in(folder), before) == before


@every_format
def test_it_gives_the_answers_that_it_gave_when_it_was_made(packed, tmp_path):
    with Archive(unpack(packed, tmp_path)) as archive:
        then = json.loads((tmp_path / "answers.json").read_text())
        now = {
            "clips": [archive.clip(c["clip_id"]).model_dump(mode="json") for c in then["clips"]],
            "reviews": [review.model_dump(mode="json") for review in archive.reviews()],
            "searches": {
                text: [hit.clip_id for hit in archive.search(text, top=100, clips=True).hits]
                for text in then["searches"]
            },
        }
        assert within(now, then) == then
        assert [job.state for job in archive.jobs()] == ["done"]


@every_format
def test_it_can_be_moved_and_added_to_with_its_own_models(packed, tmp_path):
    with Archive(unpack(packed, tmp_path)) as archive:
        assert archive.move(RECORDED_AT, tmp_path / "audio").moved == 4
        assert archive.check(repair=True).problems == []
        assert archive.audio(1).startswith(b"RIFF")
        write(tmp_path / "audio" / "new.wav", noise(4))
        report = archive.index(tmp_path / "audio")
        assert (report.unchanged, report.embedded_clips, report.classified_clips) == (4, 1, 1)
        assert archive.check().problems == []


@every_format
def test_its_model_still_gives_the_vectors_that_it_holds(packed, tmp_path):
    def vectors():
        rows = sorted(rows_in(archive.folder)["embeddings"], key=itemgetter("model_id", "clip_id"))
        return np.stack([np.frombuffer(row["vector"], "<f2") for row in rows])

    with Archive(unpack(packed, tmp_path)) as archive:
        archive.move(RECORDED_AT, tmp_path / "audio")
        before = vectors()
        execute(archive.folder, "DELETE FROM embeddings WHERE model_id = 2")
        assert archive.index(tmp_path / "audio").embedded_clips == 12
        np.testing.assert_allclose(vectors(), before, atol=2e-3)


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_an_archive_from_a_newer_version_is_refused_untouched(tmp_path, journal):
    folder, audio = unpack(STORED[-1], tmp_path), tmp_path / "audio"
    execute(
        folder, f"UPDATE alembic_version SET version_num = '9'; PRAGMA journal_mode = {journal}"
    )
    before = files_in(folder)
    for use in (
        lambda archive: archive.status(),
        lambda archive: archive.search("rain"),
        lambda archive: archive.index(audio),
        lambda archive: archive.index(prune=True),
        lambda archive: archive.index(model="tiny"),
        lambda archive: archive.check(repair=True),
        lambda archive: archive.move(RECORDED_AT, audio),
        lambda archive: archive.remove(RECORDED_AT),
        lambda archive: archive.review(1, "rain"),
        lambda archive: archive.start_job(JobRequest(paths=[str(audio)])),
        lambda archive: archive.train_clapp(),
        lambda archive: archive.train_bcnn(),
        lambda archive: archive.evaluate(),
    ):
        with Archive(folder) as archive, pytest.raises(HullsongError, match="newer Hullsong"):
            use(archive)
        assert files_in(folder) == before
