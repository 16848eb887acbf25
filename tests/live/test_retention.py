import shutil
import time
import zipfile
from fractions import Fraction
from pathlib import Path

import pytest
from sqlalchemy import delete

from hullsong import Archive, HullsongError, Span
from hullsong.db.arrival_store import Stage, add_arrivals
from hullsong.db.tables import ArrivalRow, DetectionRow, EventRow, ScoreBlockRow, TrunkStateRow
from hullsong.live import retention
from hullsong.live.streams.saving import Saver
from hullsong.webui.access import Access
from hullsong.webui.page import router
from tests.detection.making import RATE_HZ, sea
from tests.making import HERE, NOON, voyage, write, write_ais
from tests.stored import STORED, copy_of_tuned, unpack

DAY_S, FILE_S, EVERY_S = 86_400, 60, 120
NOON_S = int(NOON.timestamp())


def make_archive(folder):
    """Six files of two clips each. Files 0 and 3 have an upcall, and a tanker passes in file 1."""
    saver = Saver(folder / "stream")
    for number in range(6):
        samples = sea(FILE_S, [10] if number in (0, 3) else [], number)[:, None]
        saver.write(Fraction(NOON_S + number * EVERY_S), samples.astype("f4"), RATE_HZ)
    saver.stop()
    log = write_ais(folder / "ais.csv", voyage(257000001, 2.5))
    with Archive(folder) as archive:
        archive.index(folder / "stream", site="Haro", at=HERE, ais=log, model="tiny")
    return folder


class Saved:
    def __init__(self, archive):
        self.archive, self.store, self.folder = archive, archive._store, archive.folder / "stream"
        self.files = sorted(self.folder.glob("*/*.wav"))

    def tidy(self, days_later=8, folder=None, site_id=1):
        now_s = time.time() + days_later * DAY_S
        folder = folder or self.folder
        return retention.delete_old_audio(self.store, site_id, folder, 7 * DAY_S, now_s)

    @property
    def left(self):
        return [number for number, path in enumerate(self.files) if path.exists()]

    def add(self, *rows):
        with self.store.database.writing() as session:
            session.add_all(rows)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return make_archive(tmp_path_factory.mktemp("original"))


@pytest.fixture
def saved(request, tmp_path):
    """A copy is quicker than indexing, but does not take a PostgreSQL database with it."""
    if request.config.getoption("--postgres"):
        make_archive(tmp_path / "archive")
    else:
        shutil.copytree(request.getfixturevalue("original"), tmp_path / "archive")
    with Archive(tmp_path / "archive") as archive:
        yield Saved(archive)


def event(from_s, to_s, kind="match", **fields):
    span = {"start_s": NOON_S + from_s, "end_s": NOON_S + to_s}
    names = {"event_id": f"{kind}{from_s}", "name": "orca", "kind": kind, "message": "{}"}
    return EventRow(site_id=1, created_s=0, **span, **names, **fields)


def test_only_old_audio_of_the_site_and_folder_goes_and_the_last_file_stays(saved, monkeypatch):
    assert saved.tidy(days_later=6) == saved.tidy(site_id=2) == 0
    assert saved.tidy(folder=saved.folder.with_name("strea")) == 0
    monkeypatch.setattr(retention, "_BATCH", 2)
    monkeypatch.setattr(retention, "MOST_AT_ONCE", 3)
    assert [saved.tidy() for _ in range(3)] == [4, 1, 0]
    assert saved.left == [5]


def test_a_review_an_event_or_an_unchecked_arrival_keeps_its_file(saved):
    saved.archive.review(2, "humpback whale", present=False)
    saved.archive.undo_review(saved.archive.review(3, "rain").review_id)
    saved.add(event(180, 250), event(0, 900, "fault"), event(950, 950, "fault", clip_id=8))
    with saved.store.database.writing() as session:
        arrival = {"clip_id": 9, "site_id": 1, "start_s": 0, "arrived_s": 0, "is_late": False}
        add_arrivals(session, [arrival])
    assert (saved.tidy(), saved.left) == (1, [0, 2, 3, 4, 5])
    with saved.store.database.writing() as session:
        session.get(ArrivalRow, 9).stage = Stage.VESSELS.value
    assert (saved.tidy(), saved.left) == (1, [0, 2, 3, 5])


def test_a_detection_or_a_clip_with_no_score_keeps_its_file(saved):
    saved.archive.teach("upcall", examples=Span(clip_id=1, offset_s=9, duration_s=2))
    with saved.store.database.writing() as session:
        session.execute(delete(ScoreBlockRow))
        session.execute(delete(DetectionRow))
    assert saved.tidy() == 0
    found = saved.archive.detect("upcall").detections
    assert [each.clip_id for each in found] == [1, 7]
    assert (saved.tidy(), saved.left) == (3, [0, 3, 5])
    saved.archive.teach("again", examples=Span(clip_id=7, offset_s=9, duration_s=2))
    assert [each.clip_id for each in saved.archive.detect("again").detections] == [1, 7]
    assert not any("yet to read" in words for words in saved.archive.search("again").warnings)
    detectors = saved.archive.detectors
    for asked in (detectors.round("upcall"), detectors.validate("again")):
        assert {each.clip_id for each in asked.questions} <= {1, 2, 7, 8, 11, 12}


def test_no_file_goes_that_is_changed_or_foreign_or_reached_through_a_link(saved, tmp_path):
    own = write(saved.files[0].with_name("20240301T110000.000Z.wav"), sea(5), rate_hz=RATE_HZ)
    saved.archive.index(saved.folder)
    with saved.files[0].open("ab") as file:
        file.write(bytes(3000))
    saved.files[1].symlink_to(saved.files[1].rename(tmp_path / saved.files[1].name))
    day = saved.files[0].parent
    day.symlink_to(moved := day.rename(tmp_path / "moved"))
    assert saved.tidy() == 0
    day.unlink()
    moved.rename(day)
    assert (saved.tidy(), saved.left, own.exists()) == (3, [0, 1, 5], True)


@pytest.mark.parametrize("unlinks", [0, 2])
def test_the_next_call_finishes_after_a_kill(saved, monkeypatch, unlinks):
    def killed(rows, _):
        for row in rows[:unlinks]:
            Path(row.path).unlink()
        monkeypatch.setattr(retention, "_settle", lambda *_: None)
        raise SystemExit

    monkeypatch.setattr(retention, "_delete", killed)
    with pytest.raises(SystemExit):
        saved.tidy()
    monkeypatch.undo()
    saved.archive.review(7, "rain")
    assert (saved.tidy(), saved.left) == (4 - unlinks, [3, 5])
    deleted = [saved.archive.clip(id_).audio_deleted for id_ in range(1, 13, 2)]
    assert deleted == [True, True, True, False, True, False]


def test_a_file_that_cannot_be_deleted_is_not_called_deleted(saved, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refuse)
        with pytest.raises(HullsongError, match="Permission denied"):
            saved.tidy()
    assert not saved.archive.clip(1).audio_deleted


def test_deleted_audio_is_still_searched_and_reported_and_is_never_called_missing(saved, tmp_path):
    archive, told = saved.archive, []
    passages, levels = archive.passages(), archive.report().levels
    backup = shutil.copy2(saved.files[0], tmp_path)
    saved.tidy()
    with pytest.raises(HullsongError, match=r"was deleted, as its watcher was asked"):
        archive.audio(1)
    report = archive.index(saved.folder, prune=True)
    assert (report.clips, report.pruned, report.skipped) == (12, 0, [])
    assert archive.check().problems == []
    assert (archive.passages(), archive.report().levels) == (passages, levels)
    assert archive.search("tanker").hits[0].audio_deleted
    assert archive.search(like=1).hits
    for name in ("clips.csv", "spectra.nc", "map.geojson", "audio.zip"):
        archive.export(tmp_path / name, on_progress=lambda each: told.append(each.warning))
    assert len(zipfile.ZipFile(tmp_path / "audio.zip").namelist()) == 2
    assert "The audio of 10 of the 12 excerpts was deleted as asked." in told
    skipped = archive.index(site="Haro", clock_shift_s=0).skipped
    assert "missing" not in str([told, report.warnings, skipped])
    assert ["deleted as asked" in each.reason for each in skipped] == [True] * 5
    for address in ("?tab=clip&clip=1", "?q=tanker"):
        page = str(router.answer(archive, Access([], tmp_path), {"address": address}))
        assert "audio was deleted" in page

    shutil.copy2(backup, saved.files[0])
    archive.index(saved.folder)
    assert not archive.clip(1).audio_deleted
    assert archive.audio(1)

    with pytest.raises(HullsongError, match="Nothing was moved"):
        archive.move(saved.folder, tmp_path / "nowhere")
    moved = archive.move(saved.folder, saved.folder.rename(tmp_path / "elsewhere"))
    assert (moved.moved, moved.skipped, archive.clip(3).audio_deleted) == (6, [], True)


def test_a_model_takes_over_where_the_stored_trunk_outputs_allow(saved):
    saved.tidy()
    report = saved.archive.index(saved.folder, model=copy_of_tuned(saved.archive, "tuned"))
    assert (report.model, report.embedded_clips) == ("tuned", 12)
    with saved.store.database.writing() as session:
        session.execute(delete(TrunkStateRow))
    saved.archive.compact()
    with pytest.raises(HullsongError, match=r"stays on the model tuned.*deleted as asked.*remove"):
        saved.archive.index(model="tiny")


def test_a_new_classifier_labels_the_clips_that_have_audio(saved, tmp_path):
    stored = unpack(STORED[-1], tmp_path / "stored") / "classifiers"
    shutil.copytree(stored, saved.archive.folder / "classifiers")
    saved.tidy()
    report = saved.archive.index(classifier=next(stored.iterdir()).name)
    assert report.classified_clips == 2
    assert any("5 recordings was deleted as asked" in words for words in report.warnings)
    assert "deleted" not in str(saved.archive.index(saved.folder).warnings)
    assert saved.archive.check().problems == []
