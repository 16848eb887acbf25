"""The watcher's metrics, as Prometheus' own parser reads them."""

import time
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from hullsong.db.destination_store import ensure_destination
from hullsong.webui.access import Access
from hullsong.webui.server import make_app
from tests.live.reports import fire, report
from tests.making import HERE, NOON, noise, voyage, write, write_ais

TOKEN = "correct-horse-battery"
AWKWARD = 'Île "Å" \\n},x="y\n# 海'


@pytest.fixture
def server(archive):
    with TestClient(make_app(archive, Access([], archive.upload_folder), TOKEN)) as client:
        yield client


def scrape(server):
    response = server.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    assert "secret" not in response.text
    return {
        (
            sample.name.removeprefix("hullsong_"),
            *dict(sorted(sample.labels.items())).values(),
        ): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_metrics_need_the_token_and_follow_the_watcher(archive, server, tmp_path):
    assert server.get("/metrics").status_code == 401
    assert scrape(server) == {("watcher_up",): 0, ("deliveries_waiting",): 0}

    now_s = round(began_s := time.time())
    sound = write(
        tmp_path / f"{datetime.fromtimestamp(now_s - 502, UTC):%Y%m%d_%H%M%S}.wav", noise(2)
    )
    passing = voyage(257000001, (now_s - NOON.timestamp()) / 60, minutes=(-20, -1))
    archive.index(
        sound, site="Haro", ais=write_ais(tmp_path / "a.csv", passing), at=HERE, model="tiny"
    )
    late = {"last_arrival_s": now_s - 300, "waiting_since_s": now_s - 200}
    down = {"problem": "It is down."}
    report(
        archive,
        ("Haro", "audio", "/data", late),
        (AWKWARD, "audio", "https://host/a?key=secret1", down),
        (AWKWARD, "audio", "https://host/a?key=secret2", down),
    )
    with archive._store.database.writing() as session:
        hook = ensure_destination(session, "http://me:secret@127.0.0.1/secret")
    fire(archive, AWKWARD, "no audio", at_s=now_s, to=[hook])
    for at_s in (1, 2):
        fire(archive, "Haro", AWKWARD, kind="match", at_s=at_s, end_s=at_s)

    found = scrape(server)
    ages_s = {"lag": 500, "audio_age": 300, "waiting": 200, "ais_age": 60}
    for name, age_s in ages_s.items():
        assert -1 <= found.pop((f"{name}_seconds", "Haro")) - age_s <= time.time() - began_s + 2
    assert found == {
        ("watcher_up",): 1,
        ("waiting_seconds", AWKWARD): 0,
        ("open_faults", "Haro"): 0,
        ("open_faults", AWKWARD): 1,
        ("vessels_nearby", "Haro"): 1,
        ("feed_problems", "audio", "Haro"): 0,
        ("feed_problems", "audio", AWKWARD): 2,
        ("events_total", "no audio", "fault", AWKWARD): 1,
        ("events_total", AWKWARD, "match", "Haro"): 2,
        ("deliveries_waiting",): 1,
    }
    report(archive)
    assert scrape(server)["watcher_up",] == 0
