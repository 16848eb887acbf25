"""Storing a little AIS looks at little, and must still change all that a full look would."""

import numpy as np
import pytest
from sqlalchemy import insert

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Position, direction
from hullsong.ais.growth import reception_changed_from_s, track_changed_from_s
from hullsong.ais.particulars import Statement
from hullsong.ais.passages import find_approaches
from hullsong.ais.reading import DAY_S
from hullsong.ais.traffic import REACH_S, Traffic, Waters
from hullsong.db import ais_store, clip_store, column_store, vessel_store
from hullsong.db.site_store import Deployment, Site, load_sites, store_site
from hullsong.db.tables import ClipRow, ContactRow, PassageRow, RecordingRow
from hullsong.index.clips.levels import BAND_COUNT, packed_levels
from hullsong.index.derived import audit, refresh
from hullsong.index.derived.contacts import Joiner
from tests.live.test_ais_following import rows_of

AT, MMSI, MIDNIGHT_S = Position(48.5, -123.2), 257_000_001, 19_800 * DAY_S


def wayward_track(rng, count, from_s=MIDNIGHT_S, farthest_km=10):
    """It stops, turns, falls silent, leaps, and sometimes gives no speed or course."""
    gaps_s = rng.choice([10, 50, 180, 600, 5000], count, p=[0.4, 0.3, 0.22, 0.06, 0.02])
    legs = np.cumsum(rng.random(count) < 0.2)
    speed_kn, course_deg = (
        rng.choice([0, 3, 15], count + 1)[legs],
        rng.uniform(0, 360, count + 1)[legs],
    )
    steps_km = direction(course_deg) * speed_kn * KM_PER_S_PER_KNOT * np.minimum(gaps_s, 600)
    place_km = np.cumsum(steps_km) - steps_km[: count // 2].sum() + rng.uniform(0, farthest_km)
    place_km += 9 * (rng.random(count) < 0.02)
    points = np.column_stack(
        [from_s + np.cumsum(gaps_s), *AT.from_plane(place_km), speed_kn, course_deg]
    )
    points[rng.random(count) < rng.choice([0, 0, 0.3, 1]), 3:] = np.nan
    return points


def known_before(points, waters, before_s):
    start_s = np.arange(before_s - REACH_S, before_s - 30, 30)
    traffic = Traffic.from_points(waters, {MMSI: points}, np.append(start_s, before_s))
    runs = traffic.tracks[MMSI].runs
    approaches = [each for run in runs for each in find_approaches(run, waters.near_km)]
    return traffic.join(start_s, start_s + 30), [
        each for each in approaches if each.end_s < before_s
    ]


def test_new_reports_change_nothing_before_the_time_that_is_given_for_them():
    rng, recent_count = np.random.default_rng(0), 0
    for trial in range(250):
        points, waters = wayward_track(rng, rng.integers(2, 30)), Waters(AT, 4, 8, trial % 2)
        first_new = max(1, len(points) - rng.integers(1, 4))
        from_s = track_changed_from_s(points, first_new, [AT], waters.clear_km)
        recent_count += points[first_new, 0] - from_s < 600
        assert known_before(points, waters, from_s) == known_before(
            points[:first_new], waters, from_s
        )
    assert recent_count > 60


@pytest.mark.parametrize(("new_s", "from_s"), [(1030, 1000), (2000, 1580), (900, 480)])
def test_a_reception_bears_on_the_time_since_the_last(new_s, from_s):
    assert reception_changed_from_s(np.array([0, 1000.0]), new_s) == from_s


@pytest.fixture
def database(archive):
    """Site 1 has a clip every two minutes, for five hours on each side of midnight."""
    archive._store.make_folder()
    with refresh.writing(database := archive._store.create()) as session:
        store_site(session, Site("Haro", deployments=(Deployment(position=AT, ais_kept_km=14),)))
        row = {"id": 1, "site_id": 1, "path": "/none.wav", "sha256": "0", "rate_hz": 2000}
        row |= {"duration_s": DAY_S, "simulated": True, "channel": 1, "clip_s": 30, "skip_s": 0}
        session.execute(insert(RecordingRow).values(**row, zone="UTC", shift_s=0, utc_offset_s=0))
        same = {"offset_s": 0, "duration_s": 30, "shipping_level_dbfs": -60, "flags": []}
        same["band_levels"] = packed_levels(np.full(BAND_COUNT, -70.0))
        starts_s = range(MIDNIGHT_S - 18_000, MIDNIGHT_S + 18_000, 120)
        clip_store.add_clips(session, 1, [{"start_s": each, **same} for each in starts_s])
        vessel_store.add_vessels(session, range(MMSI, MMSI + 3), simulated=True)
    return database


def test_each_small_store_leaves_what_joining_everything_again_would(archive, database):
    rng, joiner = np.random.default_rng(1), Joiner()
    tracks = {MMSI + n: wayward_track(rng, 60, MIDNIGHT_S - 4000, 3) for n in range(3)}
    for from_s in range(MIDNIGHT_S - 4000, MIDNIGHT_S + 4000, 500):
        new = {m: own[(own[:, 0] - from_s) // 500 == 0] for m, own in tracks.items()}
        new = {mmsi: own for mmsi, own in new.items() if len(own)}
        said = Statement("draught_m", float(rng.integers(1, 3)), rng.random() < 0.5, from_s, from_s)
        with refresh.writing(database, joiner, defer_columns=True) as session:
            vessel_store.store_particulars(
                session, 1, {(MMSI + from_s % 3, from_s // DAY_S): [said]}, {}
            )
            ais_store.store_tracks(session, 1, new, from_s + np.sort(rng.uniform(0, 500, 3)))
        before = [rows_of(archive, table) for table in (ClipRow, ContactRow)]
        with database.writing() as session:
            assert audit.wrong_spans(session) == audit.wrong_blocks(session) == []
            Joiner().join(session, load_sites(session)[1], 0, 2 * MIDNIGHT_S)
        assert [rows_of(archive, table) for table in (ClipRow, ContactRow)] == before
    assert rows_of(archive, PassageRow)


def test_ais_that_changes_no_clip_outdates_no_columns(database):
    far = np.array([[MIDNIGHT_S, 48.6, -123.2, 10, 0]])
    with refresh.writing(database, defer_columns=True) as session:
        assert ais_store.store_tracks(session, 1, {MMSI: far}, far[:, 0])
    with database.reading() as session:
        assert column_store.unstored_blocks(session) == []


def test_a_write_that_was_rolled_back_leaves_nothing_in_the_joiner(archive, database):
    near, joiner = np.array([[MIDNIGHT_S + 10, 48.51, -123.2, 10, 0]]), Joiner()

    def store_then_fail():
        with refresh.writing(database, joiner) as session:
            ais_store.store_tracks(session, 1, {MMSI: near}, near[:, 0])
            joiner.join(session, load_sites(session)[1], MIDNIGHT_S - 9000, MIDNIGHT_S + 9000)
            raise OSError("The disk is full.")

    with pytest.raises(OSError, match="full"):
        store_then_fail()
    with refresh.writing(database, joiner) as session:
        ais_store.store_tracks(session, 1, {MMSI + 1: near}, near[:, 0])
        joiner.join(session, load_sites(session)[1], MIDNIGHT_S - 9000, MIDNIGHT_S + 9000)
    assert [row["mmsi"] for row in rows_of(archive, ContactRow)] == [MMSI + 1]


def test_a_history_since_a_day_is_the_whole_history_from_then_on(database):
    rng, mmsis = np.random.default_rng(0), range(MMSI, MMSI + 60)
    statements = {
        (mmsi, int(day)): [
            Statement(field, float(rng.integers(1, 4)), rng.random() < 0.4, at_s, at_s + 900)
            for field in ("length_m", "draught_m")
            if rng.random() < 0.6 and (at_s := (day + rng.uniform(0, 0.9)) * DAY_S)
        ]
        for mmsi in mmsis
        for day in rng.choice(20, 8)
    }
    with database.writing() as session:
        vessel_store.store_particulars(session, 1, statements, {})
        whole, recent = (vessel_store.load_histories(session, 1, mmsis, day) for day in (None, 12))
    for time_s in np.arange(12, 21, 0.1) * DAY_S:
        assert [each.at(time_s) for each in recent.values()] == [
            e.at(time_s) for e in whole.values()
        ]
