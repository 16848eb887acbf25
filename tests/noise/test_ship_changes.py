from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from hullsong.acoustics.jomopans import source_bands_db
from hullsong.analysis.noise.ship_changes import compare_ships
from hullsong.audio.levels import band_name, total_db
from hullsong.records.results import Passage
from tests.noise.passing_ships import KNOWN, START, Ship, index, pressure


def passage(mmsi, speed_kn=14, excess_db=0, kind="tanker", bands=range(30), usable=True):
    bands_db = source_bands_db(kind.replace("cargo", "bulker"), speed_kn, 200) + excess_db
    return Passage.model_construct(
        mmsi=mmsi,
        type=kind,
        length_m=200,
        closest=START,
        speed_kn=speed_kn,
        usable=usable,
        source_level_db=float(total_db(bands_db[list(bands)])),
        source_bands_db={band_name(band): bands_db[band] for band in bands},
    )


def fleet(mmsis, **fields):
    return [passage(n, excess_db=np.random.default_rng(n).normal(0, 3), **fields) for n in mmsis]


def changes(passages, others):
    return {(each.ship_class, each.paired): each for each in compare_ships(passages, others)}


def test_a_planted_slowdown_is_recovered_from_audio_and_none_is_made_up(archive, tmp_path):
    random = np.random.default_rng(0)
    hulls = [Ship(n, 0, length_m=100 + 10 * n, excess_db=random.normal(0, 4)) for n in range(1, 7)]
    ships = [
        replace(
            hull,
            closest_s=840 * (6 * period + hull.mmsi),
            abeam_m=random.uniform(150, 300),
            speed_kn=speed_kn,
            excess_db=hull.excess_db + random.normal(0, 0.5),
        )
        for period, speed_kn in enumerate([14, 14, 11])
        for hull in hulls
    ]
    spans_s = [
        (s.closest_s + a, s.closest_s + b) for s in ships for a, b in [(-440, -410), (-35, 35)]
    ]
    index(
        archive, tmp_path, ships, pressure(ships, spans_s[-1][1], spans_s=spans_s), spans_s, **KNOWN
    )
    before, again, slow = (
        [p for p in archive.passages() if (p.closest - START) // timedelta(seconds=5041) == period]
        for period in range(3)
    )
    slowed, unchanged = changes(slow, before)["all", True], changes(again, before)["all", True]
    assert (slowed.vessels, slowed.too_few, slowed.speed_kn.value) == (6, False, -3)
    assert slowed.source_level_db.low < 60 * np.log10(11 / 14) < slowed.source_level_db.high < -4
    assert not unchanged.source_level_db.is_clear
    assert not unchanged.speed_kn.is_clear


def test_the_interval_is_students_for_the_vessels_however_often_each_passed():
    now, then = fleet(range(8), speed_kn=11), fleet(range(8, 16))
    level = changes(now, then)["tanker", False].source_level_db
    levels_db = np.array([[each.source_level_db for each in side] for side in (now, then)])
    margin_db = 2.365 * np.sqrt(levels_db.var(axis=1, ddof=1).sum() / 8)
    assert level.value == pytest.approx(levels_db[0].mean() - levels_db[1].mean(), abs=0.01)
    assert level.high - level.value == pytest.approx(margin_db, rel=0.15)
    assert changes(now[::-1] + 50 * now[:1], then)["tanker", False].source_level_db == level


def test_few_vessels_give_no_interval():
    change = changes(20 * fleet(range(4), speed_kn=10), fleet(range(30)))["all", False]
    assert (change.too_few, change.vessels, change.passages) == (True, 4, 80)
    assert (change.source_level_db.low, change.source_level_db.is_clear) == (None, False)
    assert changes(fleet([1]), [])["all", False].source_level_db is None
    assert compare_ships([], []) == []


def test_a_container_ship_stays_in_its_class_when_it_slows():
    found = changes(*(fleet(range(6), kind="cargo", speed_kn=kn) for kn in (12, 20)))
    assert {name for name, _ in found} == {"all", "cargo"}
    assert found["cargo", True].source_level_db.value == pytest.approx(-13.3, abs=0.05)


@pytest.mark.parametrize("bands", [range(11, 30), range(14)], ids=["masked", "lower sample rate"])
def test_lost_bands_are_not_taken_for_a_change(bands):
    now, then = fleet(range(6), kind="tug", bands=bands), fleet(range(6), kind="tug")
    assert now[0].source_level_db < then[0].source_level_db - 0.3
    mixed = changes(now[:5] + then[5:], then)["all", True]
    assert changes(now, then)["all", True].source_level_db.value == pytest.approx(0, abs=0.01)
    assert mixed.source_level_db.value == pytest.approx(0, abs=0.01)


def test_a_new_mix_of_classes_is_not_taken_for_a_change():
    def traffic(tankers, boats):
        return [passage(n) for n in tankers] + [passage(n, 6, kind="fishing") for n in boats]

    change = changes(traffic(range(20), range(30, 35)), traffic(range(5), range(30, 50)))
    assert (change["all", False].source_level_db.value, change["all", False].speed_kn.value) == (
        0,
        0,
    )


def test_speed_counts_the_ships_that_became_too_quiet_to_measure():
    now = fleet(range(6)) + fleet(range(6, 12), speed_kn=8, usable=False)
    change = changes(now, fleet(range(12)))["all", False]
    assert (change.speed_kn.value, change.usable_speed_kn.value, change.vessels) == (-3, 0, 6)
