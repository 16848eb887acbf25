"""Detectors on clips that have just arrived."""

import numpy as np
import pytest

from hullsong import Archive
from hullsong.db import detection_store
from hullsong.db.arrival_store import Stage
from hullsong.index import detections
from hullsong.index.ingest.detecting import current_results
from tests.detection.making import FIRST_CALL, RATE_HZ, make_archive, sea, write_file
from tests.live.alerting import HOOK, arrive, check, clips_at, feed, minutes
from tests.making import write


@pytest.fixture(scope="module")
def upcall(tmp_path_factory):
    folder = make_archive(tmp_path_factory.mktemp("calls"))
    with Archive(folder / "archive") as archive:
        archive.teach("upcall", examples=FIRST_CALL)
        archive.detectors.save("upcall", folder / "upcall.safetensors")
    return folder / "upcall.safetensors"


@pytest.fixture
def index_alone(monkeypatch):
    """Index as a watcher does, which leaves the detectors to the check."""

    def index(archive, path):
        with monkeypatch.context() as patch:
            patch.setattr("hullsong.index.ingest.run.update_detectors", lambda *_: [])
            archive.index(path, site="Haro", model="tiny")

    return index


def start(archive, audio, upcall):
    archive.index(write_file(audio, 0, 60, []), site="Haro", model="tiny")
    archive.detectors.add(upcall)


def results(archive):
    with current_results(archive._store, "upcall") as found:
        return found.logits.round(3).tolist(), [
            (*each[1:4], round(each[4], 3)) for each in found.places
        ]


@pytest.mark.parametrize("most_read", [300, 3])
def test_arrived_clips_get_the_results_that_indexing_gives(
    archive, audio, upcall, index_alone, tmp_path, monkeypatch, most_read
):
    monkeypatch.setattr(detections, "_CLIPS_READ", most_read)
    monkeypatch.setattr(detections, "ALWAYS_READ_FROM", np.inf)
    start(archive, audio, upcall)
    index_alone(archive, later := write_file(audio, 600, 240, [45, 200]))
    arrive(archive, clips_at(archive)[2:])
    assert check(archive, Stage.AUDIO) == []

    with Archive(tmp_path / "batch") as batch:
        start(batch, audio, upcall)
        batch.index(later, site="Haro")
        assert results(archive) == results(batch)
    assert (len({place[0] for place in results(archive)[1]}) == 10) == (most_read == 300)


def test_a_call_that_the_end_of_a_growing_file_cut_is_placed_again(
    archive, audio, upcall, index_alone, tmp_path
):
    start(archive, audio, upcall)
    samples, path = sea(60, [29.8]), audio / "rec_20240301_121000.wav"
    for seconds in (30, 60):
        index_alone(archive, write(path, samples[: seconds * RATE_HZ], rate_hz=RATE_HZ))
        feed(archive, clips_at(archive)[-1:])

    with Archive(tmp_path / "batch") as batch:
        start(batch, audio, upcall)
        batch.index(path, site="Haro")
        assert results(archive) == results(batch)


def test_a_detectors_alert_fires_and_its_removal_stops_no_other(
    archive, audio, upcall, index_alone, monkeypatch
):
    start(archive, audio, upcall)
    archive.alerts.add("calls", "upcall", to=HOOK, quiet_minutes=1)
    archive.alerts.add("certain", "upcall", to=HOOK, min_probability=1)
    index_alone(archive, write_file(audio, 600, 240, [45, 200]))
    load_detections = detection_store.load_detections
    with monkeypatch.context() as patch:
        patch.setattr(
            detection_store, "load_detections", lambda s, d, ids: load_detections(s, d, [*ids])
        )
        sent = feed(archive, clips_at(archive)[2:])

    assert [(m.alert, minutes(m.start)) for m in sent] == [("calls", 10.5), ("calls", 13)]
    assert "upcall detected (probability" in sent[0].text
    archive.alerts.judge(sent[0].event_id, False)
    assert [each.clip_id for each in archive.detect("upcall").detections] == [sent[1].hit.clip_id]

    archive.detectors.remove("upcall")
    archive.alerts.add("sound", "louder than -100 dB", to=HOOK)
    index_alone(archive, write_file(audio, 1800, 30, [10]))
    assert [message.alert for message in feed(archive, clips_at(archive)[-1:])] == ["sound"]
    problems = {alert.name: alert.problem for alert in archive.alerts.all()}
    assert "no detector 'upcall'" in problems["calls"]
    assert problems["sound"] is None
