"""A ferry without AIS passes while AIS shows another ship, from audio to findings."""

from dataclasses import replace

import numpy as np
import pytest

import hullsong
from hullsong.datasets.simulator.fleet import DESIGNS, build_hull
from hullsong.datasets.simulator.folder import write_files
from hullsong.datasets.simulator.schedule import SITE, START, Voyage
from hullsong.datasets.simulator.strait import plan_strait
from hullsong.index.hidden import hidden_clip_ids, list_hidden
from hullsong.progress import quietly

CLOSEST_S = 1900


@pytest.fixture(scope="module")
def strait(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("strait")
    voyages = [
        Voyage(build_hull(DESIGNS[0], random), 6, 20, 3, 1500),
        Voyage(build_hull(DESIGNS[6], random), 15, 100, 0.5, CLOSEST_S, ais_on=False),
    ]
    harbour = replace(plan_strait(3600, 0), voyages=voyages, ais_gaps_s=[])
    write_files(folder, harbour, 1, 4000, 0.4, quietly)
    return folder


def index(archive, strait, **options):
    at = SITE.lat, SITE.lon
    archive.index(strait / "audio", ais=strait / "ais.nmea", at=at, clip_s=120, **options)
    return archive


def listed(archive, from_s=-np.inf, to_s=np.inf):
    store = archive._store
    with store.database.reading() as session:
        table = store.clip_tables.current(session)
        return list_hidden(table, None, from_s, to_s), hidden_clip_ids(table)


def test_the_classifier_takes_it_for_a_vessel_until_a_review_says_otherwise(archive, strait):
    hidden, clip_ids = listed(index(archive, strait, sensitivity=-170))
    (vessel,) = hidden.vessels
    assert (vessel.peak - START).total_seconds() == pytest.approx(CLOSEST_S, abs=60)
    assert vessel.excess_db > 10
    assert vessel.simulated
    assert hidden.warnings == []
    broadband_db = archive.clip(vessel.clip_id).levels.broadband_db
    assert vessel.level_db == pytest.approx(broadband_db, abs=3)
    assert archive.clip(vessel.clip_id).vessels
    found = [each for hit in archive.findings().without_ais for each in hit.clip_ids]
    assert sorted(found) == clip_ids == vessel.clip_ids
    archive.review(vessel.clip_id, "humpback")
    assert (listed(archive)[0].vessels, archive.findings().without_ais) == ([], [])


def test_with_no_classifier_only_a_review_makes_a_finding(archive, strait):
    hidden, clip_ids = listed(index(archive, strait, model="tiny"))
    assert (hidden.vessels, clip_ids, hidden.noticeable_s) == ([], [], 0)
    assert "no classifier" in hidden.warnings[0]
    assert "1 unexplained sound is" in hidden.warnings[0]
    assert "no calibration" in hidden.warnings[1]
    archive.review(1, "passenger")
    assert listed(archive)[1] == []
    archive.review(7, "passenger")
    (vessel,) = listed(archive)[0].vessels
    assert (vessel.clip_ids, vessel.vessel_probability) == ([7], None)
    assert vessel.level_unit == "dB re full scale"
    assert archive.check().problems == []

    assert hidden.watched_s == 6 * 240
    first_half = listed(archive, START.timestamp(), START.timestamp() + 1800)[0]
    assert (first_half.vessels, first_half.watched_s) == ([], 3 * 240)


def test_a_site_without_ais_is_not_watched(tmp_path, strait):
    with hullsong.Archive(tmp_path) as archive:
        archive.index(min((strait / "audio").iterdir()), model="tiny")
        hidden, _ = listed(archive)
    assert hidden.watched_s == 0
    assert "has no AIS" in hidden.warnings[-1]


def test_the_strait_is_seldom_clear_and_hides_every_class():
    voyages, time_s = plan_strait(5 * 86_400, 0).voyages, np.arange(0, 5 * 86_400, 300.0)
    is_near = [abs(voyage.place_km(time_s)) < 8 for voyage in voyages if voyage.ais_on]
    assert np.any(is_near, axis=0).mean() > 0.95
    assert len({voyage.hull.design.label for voyage in voyages if not voyage.ais_on}) == 4
