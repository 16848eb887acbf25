import os
import shutil
import threading
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from hullsong import Archive, HullsongError
from hullsong.db.database import Database
from hullsong.db.sqlite import Sqlite
from hullsong.db.tables import Base
from hullsong.index.files import digests
from tests.making import NOON, noise, tone, write

NAME = "rec_20240301_120000.wav"


def every_clip(archive):
    return sorted(
        archive.search("anything", top=1000, clips=True).hits, key=lambda hit: hit.clip_id
    )


def test_a_second_run_reads_only_what_is_new(archive, audio, monkeypatch):
    write(audio / "a.wav", noise(65))
    first = archive.index(audio, model="tiny")
    assert (first.recordings, first.clips, first.embedded_clips) == (1, 3, 3)
    new, hashed, read_digest = write(audio / "deep" / "b.flac", tone(10)), [], digests.read_digest
    monkeypatch.setattr(
        digests, "read_digest", lambda path: hashed.append(path) or read_digest(path)
    )
    second = archive.index(audio)
    assert (second.recordings, second.unchanged, second.embedded_clips, hashed) == (2, 1, 1, [new])
    assert archive.search(like=new).hits[0].path == str(new)


def test_a_changed_file_replaces_its_clips(archive, audio):
    path = write(audio / "a.wav", noise(65))
    archive.index(audio, model="tiny")
    write(path, tone(20))
    assert archive.index(audio).clips == 1
    assert [(hit.clip_id, hit.duration_s) for hit in every_clip(archive)] == [(4, 20)]


def test_a_moved_or_touched_file_is_not_embedded_again(archive, audio):
    write(audio / NAME, noise(10))
    archive.index(audio, model="tiny")
    os.utime(audio / NAME, (0, 0))
    assert archive.index(audio).embedded_clips == 0
    moved = (audio / NAME).rename(audio / "renamed.wav")
    assert archive.index(audio).embedded_clips == 0
    assert [(hit.path, hit.start) for hit in every_clip(archive)] == [(str(moved), NOON)]


def test_a_copy_is_listed_and_takes_over_when_the_original_goes(archive, audio):
    original = write(audio / "a.wav", noise(10))
    copy = Path(shutil.copy(original, audio / "b.wav"))
    for _ in range(2):
        report = archive.index(audio, model="tiny")
        assert (report.clips, [each.reason for each in report.skipped]) == (
            1,
            [f"a duplicate of {original}"],
        )
    original.unlink()
    assert (archive.index(audio).skipped, every_clip(archive)[0].path) == ([], str(copy))


def test_bad_files_are_listed_and_the_batch_goes_on(archive, audio):
    write(audio / "z.wav", noise(5))
    write(audio / "short.wav", noise(0.5))
    (audio / "empty.wav").touch()
    (audio / "text.wav").write_text("not a recording")
    damaged = write(audio / "damaged.flac", noise(90))
    content = damaged.read_bytes()
    damaged.write_bytes(
        content[: len(content) // 2] + bytes(20_000) + content[len(content) // 2 + 20_000 :]
    )
    report = archive.index(audio, model="tiny")
    assert (report.recordings, report.clips) == (1, 1)
    reasons = {Path(each.path).stem: each.reason.split()[0].rstrip(":,") for each in report.skipped}
    assert reasons == {"short": "too", "empty": "empty", "text": "not", "damaged": "cut"}
    assert len(archive.status().skipped) == 4
    write(audio / "empty.wav", noise(5, seed=1))
    archive.index(audio)
    assert len(archive.status().skipped) == 3


def test_a_new_zone_moves_the_times_without_embedding_and_is_remembered(archive, audio):
    write(audio / NAME, noise(40))
    archive.index(audio, model="tiny")
    assert archive.index(audio, timezone="UTC-8").embedded_clips == 0
    assert archive.index(audio).unchanged == 1
    later = NOON + timedelta(hours=8)
    assert [hit.start for hit in every_clip(archive)] == [later, later + timedelta(seconds=30)]
    write(audio / "rec_20240301_130000.wav", noise(5, seed=1))
    assert (
        "different time zones"
        in archive.index(audio / "rec_20240301_130000.wav", timezone="UTC").warnings[0]
    )


def test_calibration_tones_can_be_skipped(archive, audio, tmp_path):
    write(audio / NAME, tone(4, 1000), noise(20))
    archive.index(audio, skip_s=4, model="tiny")
    (hit,) = archive.search(like=write(tmp_path / "sea.wav", noise(20))).hits
    assert (hit.offset_s, hit.start, hit.score) == (
        4,
        NOON + timedelta(seconds=4),
        pytest.approx(1, abs=1e-3),
    )


def test_each_channel_is_its_own_recording(archive, audio, tmp_path):
    write(audio / "a.wav", np.stack([noise(5), tone(5)], axis=1))
    archive.index(audio, model="tiny")
    assert archive.index(audio, channel=2).recordings == 2
    assert [
        hit.channel for hit in archive.search(like=write(tmp_path / "t.wav", tone(5))).hits
    ] == [2, 1]


def test_digital_silence_gets_a_finite_score(archive, audio):
    write(audio / "a.wav", np.zeros(16_000))
    archive.index(audio, model="tiny")
    assert np.isfinite(archive.search("dropouts").hits[0].score)


def test_a_run_that_is_stopped_leaves_whole_recordings_and_the_next_finishes(archive, audio):
    for seed in range(3):
        write(audio / f"{seed}.wav", noise(60, seed))

    def stop_in_the_second_file(progress):
        if progress.is_audio and progress.done > 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive.index(audio, model="tiny", on_progress=stop_in_the_second_file)
    assert len(every_clip(archive)) == 2
    assert archive.index(audio).embedded_clips == 4


def test_a_second_indexer_waits_and_says_so(archive, audio):
    write(audio / "a.wav", noise(5))
    is_waiting, reports = threading.Event(), []

    def note_waiting(progress):
        if progress.stage.startswith("Waiting"):
            is_waiting.set()

    second = threading.Thread(
        target=lambda: reports.append(
            Archive(archive.folder).index(audio, on_progress=note_waiting)
        )
    )

    def start_second(progress):
        if progress.is_audio:
            second.start()
            assert is_waiting.wait(60)

    archive.index(audio, model="tiny", on_progress=start_second)
    second.join()
    assert (reports[0].clips, reports[0].embedded_clips) == (1, 0)


@pytest.mark.parametrize("harm", ["delete", "truncate", "flip", "stale"])
def test_the_vector_file_is_rebuilt_when_it_cannot_be_trusted(archive, audio, harm):
    write(audio / "a.wav", noise(60))
    archive.index(audio, model="tiny")
    (path,) = (archive.folder / "vectors").iterdir()
    stale = path.read_bytes()
    write(audio / "b.wav", tone(10))
    archive.index(audio)
    expected, good = archive.search(like=3, clips=True), path.read_bytes()
    path.unlink()
    if harm != "delete":
        path.write_bytes(
            {"truncate": good[:99], "flip": good[:-99] + b"x" + good[-98:], "stale": stale}[harm]
        )
    assert Archive(archive.folder).search(like=3, clips=True) == expected
    if harm == "stale":  # A search appends in memory, and leaves the file to the next writer.
        archive.index(audio)
    assert path.read_bytes() == good


def test_a_vector_file_left_from_another_database_is_not_believed(archive, audio, tmp_path):
    write(audio / "a.wav", noise(10))
    archive.index(audio, model="tiny")
    archive.close()
    shutil.copytree(archive.folder / "vectors", tmp_path / "fresh" / "vectors")
    fresh = Archive(tmp_path / "fresh")
    fresh.index(path := write(audio / "a.wav", tone(10)), model="tiny")
    assert fresh.search(like=path).hits[0].score == pytest.approx(1, abs=1e-3)


def test_the_migrations_build_the_declared_schema(tmp_path):
    with Database(Sqlite(tmp_path / "a.sqlite")).reading() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        )


def test_an_archive_from_a_newer_version_is_refused(archive, audio):
    archive.index(write(audio / "a.wav", noise(2)), model="tiny")
    with archive._store.database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(HullsongError, match="newer Hullsong"):
        Archive(archive.folder).status()


def test_the_real_samples_are_104_recordings_and_are_embedded_once(samples, run):
    first = run("index", samples / "audio", "--model", "tiny", "--json").json
    assert (first["recordings"], first["skipped"]) == (104, [])
    assert run("index", samples / "audio", "--json").json["embedded_clips"] == 0


def test_a_file_that_has_gone_is_reported_and_kept_until_pruned(archive, audio):
    kept, gone = (write(audio / f"{seed}.wav", noise(5, seed)) for seed in range(2))
    archive.index(audio, model="tiny")
    gone.unlink()
    report = archive.index(audio)
    assert (report.recordings, f"{gone} is missing" in report.warnings[0]) == (2, True)
    assert archive.index(kept, prune=True).pruned == 0
    assert archive.index(prune=True).pruned == 1
    assert [hit.path for hit in every_clip(archive)] == [str(kept)]


def test_files_that_swap_names_keep_their_clips_and_one_overwritten_loses_them(archive, audio):
    a, b = write(audio / "a.wav", noise(5)), write(audio / "b.wav", tone(6))
    archive.index(audio, model="tiny")
    a.rename(audio / "spare"), b.rename(a), (audio / "spare").rename(b)
    assert archive.index(audio).embedded_clips == 0
    a.replace(b)
    archive.index(audio)
    assert [(hit.clip_id, hit.path) for hit in every_clip(archive)] == [(2, str(b))]


def test_a_new_file_is_read_like_its_neighbours(archive, audio):
    write(audio / NAME, noise(5))
    archive.index(audio, site="Haro", at=(48, -123), timezone="UTC+2", model="tiny")
    write(audio / "rec_20240301_130000.wav", noise(5, 1))
    write(audio / "elsewhere" / NAME, noise(5, 2))
    assert 'went to the site "default"' in archive.index(audio).warnings[0]
    write(later := audio / "later" / "rec_20240301_140000.wav", noise(5, 3))
    archive.index(later, site="Haro")
    found = [(hit.site, hit.start.hour) for hit in every_clip(archive)]
    assert found == [("Haro", 10), ("Haro", 11), ("default", 12), ("Haro", 12)]


def test_options_that_would_do_nothing_are_refused(archive, audio):
    archive.index(write(audio / NAME, noise(5)), site="Haro", at=(48, -123), model="tiny")
    with pytest.raises(HullsongError, match="give their folder"):
        archive.index(timezone="UTC+2")
    with pytest.raises(HullsongError, match='add --site "Haro" to move'):
        archive.index(at=(49, -123))
