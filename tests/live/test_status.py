"""How the watcher's sites stand, as another process reads it from the database."""

import io

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import event

from hullsong import Archive, HullsongError
from hullsong.db.destination_store import ensure_destination
from hullsong.live.status import read_live
from tests.live.reports import fire, report
from tests.making import HERE, NOON, noise, tone, voyage, write, write_ais

NOON_S = NOON.timestamp()


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Haro has audio from 11:57:30 to 11:59:30, with a gap, and AIS. Kiln died a day earlier."""
    folder = tmp_path_factory.mktemp("watched")
    write(folder / "haro" / "rec_20240301_115730.wav", noise(30), tone(30, 1000))
    write(folder / "haro" / "rec_20240301_115900.wav", noise(20, 1), np.zeros(80_000))
    wild = list(voyage(257000002, 0, abeam_km=3, kind=70, minutes=(-20, 0)))
    wild[-1][2] += 0.07
    log = write_ais(
        folder / "ais.csv",
        voyage(257000001, 0, name="AURORA"),
        wild,
        voyage(257000003, 0, abeam_km=9),
        voyage(257000004, -10, speed_kn=2, minutes=(-5, 0)),
    )
    with Archive(folder / "archive") as archive:
        archive.index(folder / "haro", site="Haro", ais=log, at=HERE, model="tiny")
        archive.index(write(folder / "rec_20240229_115958.wav", noise(2, 2)), site="Kiln")
        archive.index(write(folder / "a.wav", noise(2, 3)), site="Untimed")
        archive.index(write(folder / "b.wav", noise(2, 4)), site="Unwatched")
        yield archive


def sites_at(archive, now_s, *more_feeds):
    feeds = [(site, "audio", "/data") for site in ("Haro", "Kiln", "Untimed", "New")]
    report(archive, *feeds, ("Haro", "ais", "tcp://ais:1"), *more_feeds, at_s=now_s)
    return {site.site: site for site in read_live(archive._store, now_s).sites}


def test_an_archive_that_is_not_there_has_no_watcher_and_is_not_made(archive):
    assert (archive.live().watching, archive.live().sites) == (False, [])
    assert not archive.folder.exists()


def test_a_watcher_is_running_only_while_its_reports_are_fresh(archive):
    trouble = {"problem": "It is down.", "waiting_since_s": NOON_S - 90, "last_arrival_s": NOON_S}
    report(archive, ("Old", "audio", "/old"), at_s=NOON_S - 999)
    report(archive, ("Haro", "audio", "https://me:secret@host/a?key=secret", trouble), at_s=NOON_S)
    running, killed = (read_live(archive._store, NOON_S + later_s) for later_s in (10, 60))
    (site,) = running.sites
    assert (running.watching, site.waiting_s, site.audio_age_s) == (True, 100, 10)
    assert (site.feeds[0].address, site.feeds[0].problem) == ("https://host/a", "It is down.")
    assert (killed.watching, killed.reported) == (False, NOON)
    assert [(s.site, s.waiting_s, s.feeds[0].problem) for s in killed.sites] == [
        ("Haro", None, None),
        ("Old", None, None),
    ]
    report(archive)
    stopped = read_live(archive._store, NOON_S + 10)
    assert (stopped.watching, stopped.reported) == (False, None)


def test_the_lag_counts_from_each_sites_own_newest_clip(watched):
    sites = sites_at(watched, NOON_S)
    assert {name: (site.lag_s, len(site.clips)) for name, site in sites.items()} == {
        "Haro": (30, 3),
        "Kiln": (86_400, 1),
        "New": (None, 0),
        "Untimed": (None, 1),
    }
    assert sites_at(watched, NOON_S - 3600)["Haro"].lag_s == -3570


def test_vessels_are_where_they_last_reported_and_a_wild_fix_is_passed_over(watched):
    vessels = sites_at(watched, NOON_S - 1)["Haro"].vessels
    assert [(v.mmsi, v.name, v.type, v.speed_kn, v.age_s) for v in vessels] == [
        (257000001, "AURORA", "tanker", 12, 0),
        (257000002, None, "cargo", 12, 59),
    ]
    assert (vessels[0].range_km, vessels[0].bearing_deg) == (1, 0)


def test_no_vessel_differs_from_silent_ais_and_from_none(watched):
    def traffic(minutes, site, *feeds):
        found = sites_at(watched, NOON_S + 60 * minutes, *feeds)[site]
        return found.ais, found.ais_age_s, found.vessels

    assert traffic(41, "Haro") == ("heard", 60, [])
    assert traffic(60, "Haro") == ("silent", 1200, None)
    assert traffic(0, "Kiln") == ("none", None, None)
    assert traffic(0, "Kiln", ("Kiln", "ais", "/logs")) == ("silent", None, None)


def test_open_faults_waiting_deliveries_and_events_are_counted(archive):
    report(archive, ("Haro", "audio", "/data"))
    with archive._store.database.writing() as session:
        hook = ensure_destination(session, "http://127.0.0.1/hook")
    fire(archive, "Haro", "no audio", at_s=NOON_S - 99, end_s=NOON_S - 9)
    fire(archive, "Haro", "no audio", at_s=NOON_S, text="It is quiet.", to=[hook])
    status = archive.live(count_events=True)
    assert [(fault.start, fault.text) for fault in status.sites[0].faults] == [
        (NOON, "It is quiet.")
    ]
    assert [(each.alert, each.events) for each in status.event_counts] == [("no audio", 2)]
    assert (status.deliveries_waiting, archive.live().event_counts) == (1, None)


def test_the_picture_has_a_true_time_axis_across_files(watched):
    pixels = np.asarray(Image.open(io.BytesIO(watched.recent_spectrogram("haro", before=NOON))))
    brightness, is_drawn = pixels[::-1, :, :3].sum(axis=2), pixels[..., 3].all(axis=0)
    assert np.flatnonzero(is_drawn).tolist() == [*range(450, 510), *range(540, 570)]
    # The band of 1 kHz is the 21st.
    assert set(brightness[:, 480:510].argmax(axis=0)) == {20}
    assert brightness[:, 560:570].max() < 10
    assert not np.asarray(Image.open(io.BytesIO(watched.recent_spectrogram("Haro"))))[..., 3].any()
    with pytest.raises(HullsongError, match="no site 'Atlantis'"):
        watched.recent_spectrogram("Atlantis")


def test_no_query_reads_a_whole_table_that_grows(watched):
    engine, asked = watched._store.backend.reader, []
    if engine.name != "sqlite":
        pytest.skip("PostgreSQL scans any table that is small")
    sites_at(watched, NOON_S)

    def note(_connection, _cursor, statement, parameters, *_):
        asked.append((statement, parameters))

    event.listen(engine, "before_cursor_execute", note)
    read_live(watched._store, NOON_S), watched.recent_spectrogram("Haro", before=NOON)
    event.remove(engine, "before_cursor_execute", note)
    with engine.connect() as connection:
        steps = [
            step.detail
            for statement, parameters in asked
            for step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
        ]
    scanned = {step.split()[1] for step in steps if step.startswith("SCAN")}
    assert scanned == {"feeds", "sites", "deployments", "json_each"}
    assert not any("column_blocks" in step for step in steps)
