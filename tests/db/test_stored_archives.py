"""Archives as each format wrote them, by scripts/make_stored_archive.py. Never make one again."""

import json
from operator import itemgetter

import numpy as np
import pytest
from alembic.script import ScriptDirectory

from hullsong import Archive, HullsongError, JobRequest
from hullsong.db import database
from hullsong.index.derived.summaries import LEVEL_SUM
from tests.making import contents, noise, voyage, write, write_ais
from tests.stored import (
    RECORDED_AT,
    STORED,
    altered_copy,
    copy_of_tuned,
    execute,
    files_in,
    rows_in,
    unpack,
    unpack_with_audio,
)

every_format = pytest.mark.parametrize("packed", STORED, ids=lambda path: path.stem)


def within(now, then):
    """What is said now, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: within(now[key], value) for key, value in then.items()}
    if isinstance(then, list) and isinstance(now, list):
        return [within(*pair) for pair in zip(now, then, strict=True)]
    return now


def with_old_columns(tables):
    """Put each value that a migration has moved back where it was, beside its new place."""
    deployments = {row["site_id"]: row for row in reversed(tables["deployments"])}
    for site in tables["sites"]:
        site |= {name: value for name, value in deployments[site["id"]].items() if name not in site}
    flags = {clip["id"]: clip["flags"] for clip in tables["clips"]}
    for prediction in tables["predictions"]:
        prediction["flags"] = flags[prediction["clip_id"]]
    return tables


def with_rounded_levels(tables):
    """Levels are summed again, and the last bit of a power depends on the processor."""
    for summary in tables.get("summaries", []):
        sums = np.frombuffer(summary["levels"], LEVEL_SUM).copy()
        for name in ("loudest_db", "loudest_dbfs", "power"):
            sums[name] = sums[name].astype(np.float32)
        summary["levels"] = sums.tobytes()
    return tables


def test_every_format_has_a_stored_archive():
    scripts = ScriptDirectory(str(database._MIGRATIONS)).walk_revisions()
    assert [path.stem for path in STORED] == sorted(script.revision for script in scripts)


def test_the_revisions_are_known_without_alembic():
    scripts = ScriptDirectory(str(database._MIGRATIONS)).walk_revisions()
    assert database.revisions() == [script.revision for script in scripts][::-1]


@every_format
def test_opening_it_keeps_every_row(packed, tmp_path):
    before = with_rounded_levels(rows_in(folder := unpack(packed, tmp_path)))
    assert before.pop("alembic_version") == [{"version_num": packed.stem}]
    empty = {name for name, rows in before.items() if not rows}
    assert empty <= {"outdated", "outdated_noise", "unexplained"}
    # These two were worked out from the reviews. The test of the clips' answers covers them.
    for row in [*before["clips"], *before["reviews"]]:
        row.pop("review_id", None), row.pop("has_vessel", None)
    counters = before.pop("sqlite_sequence", [])
    # A newer method works these out again.
    before.pop("method", None), before.pop("columns", None)
    with Archive(folder) as archive:
        assert (archive.status().model, archive.status().classifier) == ("tuned-1", "bcnn-1")
    after = with_rounded_levels(rows_in(folder))
    assert within(with_old_columns(after), before) == before
    assert all(counter in after["sqlite_sequence"] for counter in counters)


@every_format
def test_it_gives_the_answers_that_it_gave_when_it_was_made(packed, tmp_path):
    with Archive(unpack(packed, tmp_path)) as archive:
        then = json.loads((tmp_path / "answers.json").read_text())
        # A reviewer heard a tug in clips 1 and 2, so it was wrong to give them for "no ship".
        assert [clip["labels"] for clip in then["clips"][:2]] == [["tug or fishing"]] * 2
        then["searches"]["no ship"] = [n for n in then["searches"]["no ship"] if n not in (1, 2)]
        now = {
            "clips": [archive.clip(c["clip_id"]).model_dump(mode="json") for c in then["clips"]],
            "reviews": [review.model_dump(mode="json") for review in archive.reviews()],
            "passages": [passage.model_dump(mode="json") for passage in archive.passages()],
            "searches": {
                text: [hit.clip_id for hit in archive.search(text, top=100, clips=True).hits]
                for text in then["searches"]
            },
        }
        now["alerts"] = [alert.model_dump(mode="json") for alert in archive.alerts.all()]
        now["events"] = [event.model_dump(mode="json") for event in archive.alerts.events()]
        then.pop("detections", None)
        assert within(now, then) == then
        assert [job.state for job in archive.jobs()] == ["done"]


@pytest.mark.parametrize("packed", STORED[4:], ids=lambda path: path.stem)
def test_its_detector_gives_what_it_gave_and_can_be_taught_again(packed, tmp_path):
    with Archive(unpack(packed, tmp_path)) as archive:
        then = json.loads((tmp_path / "answers.json").read_text())["detections"]
        now = archive.detect("knock", min_probability=0).model_dump(mode="json")
        assert within(now["detections"], then["detections"]) == then["detections"]
        archive.move(RECORDED_AT, tmp_path / "audio")
        assert (archive.teach("knock").examples, archive.teach("knock").version) == (1, 3)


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


@every_format
def test_a_change_to_the_text_side_embeds_nothing(packed, tmp_path):
    with Archive(unpack(packed, tmp_path)) as archive:
        before = archive.search("engine noise", clips=True).hits
        by_example = archive.search(like=1, clips=True).hits
        altered_copy(archive.folder / "models" / "tuned-1", archive, "reworded", "text")
        report = archive.index(model="reworded")
        assert (report.model, report.embedded_clips) == ("reworded", 0)
        assert archive.search(like=1, clips=True).hits == by_example
        assert archive.search("engine noise", clips=True).hits != before


def test_without_stored_trunk_outputs_a_switch_needs_the_audio(tmp_path):
    with Archive(unpack(STORED[1], tmp_path)) as archive:
        execute(archive.folder, "DELETE FROM trunk_states WHERE clip_id = 2")
        with pytest.raises(HullsongError, match="stays on the model tuned-1"):
            archive.index(model=copy_of_tuned(archive, "other", "audio"))


def test_the_command_deletes_an_old_classifiers_predictions(tmp_path, run):
    with unpack_with_audio(tmp_path) as archive:
        before = contents(archive, tmp_path)
        assert run("compact", "--json").json == {
            "vectors": 12,
            "predictions": 12,
            "trunk_states": 0,
        }
        assert (contents(archive, tmp_path), archive.check().problems) == (before, [])


def test_a_later_log_does_not_rename_the_vessels_of_an_older_archive(tmp_path):
    with Archive(unpack(STORED[1], tmp_path)) as archive:
        (site,), before = archive.status().sites, archive.passages()
        rows = voyage(before[0].mmsi, 400 * 1440, name="RENAMED", at=(site.lat, site.lon))
        archive.index(ais=write_ais(tmp_path / "ais.csv", rows), site=site.name)
        archive.index(site=site.name, ignore_moored=True)  # This joins every clip again.
        assert before[0].name
        assert archive.passages() == before
        rows = voyage(before[0].mmsi, 410 * 1440, name="", at=(site.lat, site.lon))
        unnamed = write_ais(tmp_path / "ais.csv", rows)
        later = write(tmp_path / "rec_20250415_120000.wav", noise(4))
        archive.index(later, ais=unnamed, site=site.name)
        assert [each.name for each in archive.passages()] == [*(p.name for p in before), "RENAMED"]
