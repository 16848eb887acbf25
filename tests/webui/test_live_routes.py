"""Alerts and events through the routes and the page's actions, which take no address to call."""

import time
from urllib.parse import quote, urlencode

import pytest
from fastapi.testclient import TestClient

from hullsong import Archive, HullsongError
from hullsong.db.arrival_store import Stage, add_arrivals
from hullsong.live.alerts.checking import check_arrivals
from hullsong.webui.access import Access
from hullsong.webui.page.router import answer
from hullsong.webui.server import make_app
from tests.live.receiver import Receiver
from tests.live.reports import report
from tests.making import NOON, noise, tone, write

LOUD = "125 Hz above -30 dB"
SITE = "<i>Haro</i> & 海"


@pytest.fixture(scope="module")
def hook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def watched(tmp_path_factory, hook):
    """The alert "loud" has fired once, and its event has yet to be sent."""
    folder = tmp_path_factory.mktemp("live-routes")
    with Archive(folder / "archive") as archive:
        sound = write(folder / "rec_20240301_120000.wav", tone(30, 125), noise(30))
        archive.index(sound, site=SITE, model="tiny")
        archive.alerts.add("loud", LOUD, to=hook.url.replace("//", "//me:secret@") + "/secret")
        clip = {"clip_id": 1, "site_id": 1, "start_s": NOON.timestamp(), "is_late": False}
        with archive._store.database.writing() as session:
            add_arrivals(session, [clip | {"arrived_s": time.time()}])
        check_arrivals(archive._store, 1, Stage.VESSELS, time.time(), "http://127.0.0.1")
        report(archive, (SITE, "audio", "/data"))
        yield archive


@pytest.fixture(scope="module")
def api(watched):
    app = make_app(watched, Access([watched.folder.parent], watched.upload_folder), None)
    with TestClient(app, base_url="http://127.0.0.1/api/v1") as client:
        yield client


def call(archive, action="", address="tab=live", is_repeat=False, **fields):
    sent = {"address": address, "action": action, "fields": urlencode(fields)}
    return answer(archive, Access([], archive.upload_folder), sent | {"is_repeat": is_repeat})


def as_json(record):
    return record.model_dump(mode="json")


def test_routes_give_the_same_fields_as_python_and_no_secret(api, watched):
    alerts = watched.alerts
    assert api.get("/alerts").json()["alerts"] == list(map(as_json, alerts.all()))
    assert api.get("/destinations").json() == list(map(as_json, alerts.destinations()))
    assert api.get("/events").json()["events"] == list(map(as_json, alerts.events()))
    preview = api.get("/alerts/preview", params={"query": LOUD}).json()
    assert (preview["count"], preview) == (1, as_json(alerts.preview(LOUD)))
    assert api.get("/live").json()["sites"][0]["clips"] == as_json(watched.live().sites[0])["clips"]
    picture = api.get("/live/spectrogram", params={"site": SITE, "before": "2024-03-01 12:05"})
    assert picture.content == watched.recent_spectrogram(SITE, before="2024-03-01 12:05")
    shown = [api.get(path).text for path in ("/alerts", "/events")] + [call(watched)["html"]]
    assert all("127.0.0.1" in text and "secret" not in text for text in shown)
    assert "<i>Haro" not in shown[-1]
    assert "<p>-13.5 dB re full scale in the 125 Hz band.</p>" in shown[-1]


def test_an_alert_is_saved_and_removed_and_an_event_is_judged(api, watched):
    name = "a/b ?#%"
    saved = api.post("/alerts", json={"name": name, "query": LOUD, "to": [1], "quiet_minutes": 2})
    assert (saved.status_code, saved.json()["quiet_minutes"]) == (201, 2)
    assert [api.delete(f"/alerts/{quote(name, '')}").status_code for _ in "12"] == [204, 404]
    (event,) = watched.alerts.events()
    verdict = {"confirmed": False, "reviewer": "Bo"}
    judged = api.post(f"/events/{event.event_id}/verdict", json=verdict).json()
    assert (judged["verdict"], watched.reviews()[0].reviewer) == ("rejected", "Bo")
    assert api.post("/events/none/verdict", json=verdict).status_code == 404


def test_no_visitor_can_name_a_destination_or_a_stream(api, watched, hook):
    allowed, new = watched.alerts.destinations(), {"name": "new", "query": LOUD}
    for to in (hook.url, [hook.url], [1, hook.url], ["1"], [True]):
        assert api.post("/alerts", json=new | {"to": to}).status_code == 422
    assert api.post("/alerts", json=new | {"to": [2]}).status_code == 404
    assert api.post("/destinations", json={"url": hook.url}).status_code in (404, 405)
    assert "errors" in call(watched, "alert", save="true", to=hook.url, **new)
    for job, status in [
        ({"paths": [hook.url]}, 403),
        ({"ais": [f"tcp://127.0.0.1:{hook.port}"]}, 403),
        ({"sensitivity": hook.url}, 403),
        ({"health_to": [hook.url]}, 422),
        ({"sites": [{"paths": [hook.url]}]}, 422),
    ]:
        assert api.post("/jobs", json=job).status_code == status, job
    assert (watched.alerts.destinations(), watched.jobs()) == (allowed, [])
    assert [alert.name for alert in watched.alerts.all()] == ["loud"]


def test_the_form_puts_each_mistake_beside_its_field(watched):
    sent = call(watched, "alert", save="true", quiet_minutes="soon", min_probability="0,5")
    assert sent["errors"].keys() == {"query", "name", "to", "quiet_minutes"}
    assert "cannot count" in call(watched, "alert", query="how many tankers")["html"]


def test_a_refresh_reads_no_clip_table_and_makes_no_preview_again(watched, monkeypatch):
    shown = call(watched, "alert", query=LOUD)
    assert "would have fired once in 60 s of audio" in shown["html"]
    monkeypatch.setattr(watched._store, "clip_tables", None)
    assert "data-unchanged" in call(watched, address=shown["address"], is_repeat=True)["html"]


def test_a_refresh_that_fails_leaves_the_view_in_place(watched, monkeypatch):
    def fail():
        raise HullsongError("The database is down.")

    monkeypatch.setattr(watched, "live", fail)
    assert call(watched, is_repeat=True) == {"errors": {"": "The database is down."}}


def test_an_empty_archive_says_how_to_start(archive):
    html = call(archive)["html"]
    assert all(words in html for words in ("hullsong watch", "hullsong alerts add", "data-repeat"))
    assert "no audio with a time" in call(archive, "alert", query=LOUD)["html"]
    assert not archive.folder.exists()
