from dataclasses import replace

import numpy as np
import pytest

import hullsong
from hullsong.acoustics.measuring import State
from hullsong.acoustics.propagation import Waveguide
from hullsong.acoustics.source_levels import ship_share, source_depth_m
from hullsong.audio.levels import band_name
from hullsong.index.noise import reasons
from hullsong.index.noise.seconds import Seconds
from hullsong.records.results import NOT_MEASURED
from tests.noise.passing_ships import BANDS, KNOWN, SAND, Ship, by_number, index, pressure

SHIPS = {
    "plain": {"blade_rate_hz": 9.25},
    "loud": {"excess_db": 8, "abeam_m": 500},
    "shallow": {"draught_m": 3},
    "overhead": {"abeam_m": 0, "length_m": 60},
    "long and overhead": {"abeam_m": 0},
    "nameless": {"stated": [(name, lambda _: "") for name in ("VesselType", "Length", "Draft")]},
    "turning": {"stated": [("COG", lambda at_s: 90 + np.clip(at_s, -20, 20))]},
    "braking": {"stated": [("SOG", lambda at_s: 14 - np.clip(at_s, -20, 20) / 10)]},
    "unheard": {"unheard_s": (-100, 100)},
    "quiet": {"excess_db": -50},
    "deafening": {"excess_db": 24, "abeam_m": 600},
    "clipped": {},
    "silenced": {},
    "unrecorded": {},
    "followed": {},
    "abreast": {"blade_rate_hz": 7},
}
SHIPS = {name: Ship(n, 840 * n, **own) for n, (name, own) in enumerate(SHIPS.items(), 1)}
SHIPS["also abreast"] = replace(SHIPS["abreast"], mmsi=99, abeam_m=-400, blade_rate_hz=0)
ONE = Ship(1, 500, abeam_m=250)


@pytest.fixture(scope="module")
def passages(tmp_path_factory):
    """Each is recorded as it passes, and for half a minute of quiet before."""
    dark = replace(SHIPS["followed"], closest_s=SHIPS["followed"].closest_s + 70, abeam_m=200)
    spans_s = {
        (ship.closest_s + from_s, ship.closest_s + to_s)
        for name, ship in SHIPS.items()
        for from_s, to_s in [(-435, -405), (40 if name == "unrecorded" else -60, 90)]
    }
    samples = pressure([*SHIPS.values(), dark], max(spans_s)[1], spans_s=spans_s)
    samples[SHIPS["clipped"].closest_s] *= 10_000
    samples[SHIPS["silenced"].closest_s :][:20] = 0
    folder = tmp_path_factory.mktemp("ships")
    with hullsong.Archive(folder / "archive") as archive:
        found = index(archive, folder, SHIPS.values(), samples, spans_s, **KNOWN)
        assert not archive.check().problems
    return {name: found[ship.mmsi] for name, ship in SHIPS.items()}


@pytest.mark.parametrize("name", ["plain", "loud", "shallow", "overhead", "nameless"])
def test_a_lone_ship_gets_its_own_level(passages, name):
    passage, ship = passages[name], SHIPS[name]
    assert (passage.usable, passage.reasons) == (True, [])
    assert passage.source_level_db == pytest.approx(ship.level_db, abs=0.6)
    assert passage.source_depth_m == pytest.approx(0.7 * ship.draught_m, abs=0.05)


def test_bands_and_excess_are_the_ships_own_above_the_cut_off(passages):
    passage, ship = passages["loud"], SHIPS["loud"]
    assert 10 < SAND.cut_off_hz < 14
    expected = {band_name(band): ship.bands_db[band] for band in range(2, BANDS)}
    # The model's spectrum has a step in the middle of the 100 Hz band.
    assert passage.source_bands_db == pytest.approx(expected, abs=1.5)
    assert passage.excess_bands_db == pytest.approx(dict.fromkeys(expected, 8), abs=1.5)
    assert passage.excess_db == pytest.approx(8, abs=0.3)


def test_excess_is_taken_at_6_m_and_needs_a_length(passages):
    assert passages["shallow"].excess_bands_db["31.5"] == pytest.approx(-8.6, abs=1.2)
    assert (passages["nameless"].excess_db, passages["nameless"].excess_bands_db) == (None, {})


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("long and overhead", reasons.TOO_CLOSE),
        ("turning", reasons.TURNED),
        ("braking", reasons.CHANGED_SPEED),
        ("unheard", reasons.AIS_GAP),
        ("quiet", reasons.TOO_QUIET),
        ("deafening", reasons.TOO_LOUD),
        ("clipped", reasons.CLIPPED),
        ("silenced", reasons.AUDIO_GAP),
        ("unrecorded", reasons.AUDIO_GAP),
        ("followed", reasons.NO_PEAK),
        ("abreast", reasons.OTHER_VESSEL),
        ("also abreast", reasons.OTHER_VESSEL),
    ],
)
def test_an_unusable_passage_says_why_and_keeps_what_numbers_it_can(passages, name, reason):
    assert (passages[name].usable, passages[name].reasons) == (False, [reason])
    assert (passages[name].source_level_db is None) == (name in ("unrecorded", "quiet"))


def test_a_blade_rate_goes_only_to_a_ship_that_is_clearly_the_loudest_in_its_clip(passages):
    rates_hz = {name: each.blade_rate_hz for name, each in passages.items() if each.blade_rate_hz}
    assert rates_hz == pytest.approx({"plain": 9.25}, abs=0.1)


def test_each_fact_about_the_deployment_adds_what_it_can(archive, tmp_path):
    samples = pressure([ONE], 1000)
    bare = index(archive, tmp_path, [ONE], samples)[1]
    assert bare.reasons == [reasons.NO_CALIBRATION, reasons.NO_DEPTH, reasons.NO_WATER_DEPTH]
    assert (bare.radiated_noise_level_db, bare.source_level_db, bare.excess_db) == (None,) * 3

    archive.index(tmp_path / "audio", sensitivity=KNOWN["sensitivity"])
    calibrated = by_number(archive)[1]
    assert calibrated.reasons == [reasons.NO_DEPTH, reasons.NO_WATER_DEPTH]
    assert (calibrated.source_level_db, calibrated.source_bands_db) == (None, {})
    range_m = 1000 * abs(ONE.place_km(np.arange(-20, 20) + 0.5))
    radiated = (samples[480:520].var(axis=1) * range_m**2).mean()
    radiated_db = 10 * np.log10(radiated) + KNOWN["sensitivity"]
    assert calibrated.radiated_noise_level_db == pytest.approx(radiated_db, abs=0.4)

    archive.index(tmp_path / "audio", depth_m=40, water_depth_m=50)
    assert by_number(archive)[1].usable
    assert by_number(archive)[1].source_level_db == pytest.approx(ONE.level_db, abs=0.5)


def test_close_ships_show_a_seabed_that_was_not_given(archive, tmp_path):
    ships = [replace(ONE, abeam_m=150), Ship(2, 1300, 900), Ship(3, 2100, 1400), Ship(4, 2900, 150)]
    samples = pressure(ships, 3050, Waveguide(40, 50, "silt"))
    depths = KNOWN | {"seabed": None}
    alone = index(archive, tmp_path, ships, samples, [(0, 90), (1200, 1400)], **depths)
    assert alone[2].reasons == [reasons.NO_SEABED]
    assert alone[2].source_level_db < ships[1].level_db - 4

    once = index(archive, tmp_path, ships, samples, [(450, 650), (2000, 2300)], **depths)
    assert (once[1].usable, once[2].reasons) == (True, [reasons.NO_SEABED])

    found = index(archive, tmp_path, ships, samples, [(2850, 3050)], **depths)
    assert found[2].usable
    # The softer of two fits is taken, which reads a little high.
    assert found[2].source_level_db == pytest.approx(ships[1].level_db, abs=2.5)
    assert found[3].reasons == [reasons.NO_SEABED]

    archive.index(tmp_path / "audio", seabed="sand")
    assert by_number(archive)[2].source_level_db == pytest.approx(alone[2].source_level_db, abs=0.1)
    assert by_number(archive)[3].usable

    archive.index(tmp_path / "audio", seabed="gravel")
    (warning,) = (each for each in archive.report().warnings if "seabed" in each)
    assert ("does not fit a seabed of gravel" in warning, "too low" in warning) == (True, True)
    archive.index(tmp_path / "audio", seabed="silt")
    assert by_number(archive)[3].fitted_angle_deg == pytest.approx(17.4, abs=4)
    assert "seabed" not in " ".join(archive.report().warnings)


def test_a_recording_of_the_passage_alone_has_no_background(archive, tmp_path):
    passage = index(archive, tmp_path, [ONE], pressure([ONE], 600), [(450, 560)], **KNOWN)[1]
    assert passage.reasons == [reasons.NO_BACKGROUND]
    assert passage.source_level_db == pytest.approx(ONE.level_db, abs=0.5)


def test_a_missing_file_puts_off_the_blade_rate_and_a_measured_one_is_kept(archive, tmp_path):
    ship, other = replace(ONE, blade_rate_hz=11), Ship(2, 5000)
    index(archive, tmp_path, [other], pressure([ship], 600), [(0, 60), (450, 560)], **KNOWN)
    (tmp_path / "audio").rename(tmp_path / "away")
    # This indexes only a second of audio, with the log that has the ship.
    found = index(archive, tmp_path, [ship], pressure([], 200), [(190, 191)], **KNOWN)[1]
    assert (found.usable, found.blade_rate_hz) == (True, None)

    archive.index(tmp_path / "away")
    archive.index(tmp_path / "away", depth_m=41)
    assert by_number(archive)[1].blade_rate_hz == pytest.approx(11, abs=0.1)
    (tmp_path / "away").rename(tmp_path / "gone")
    archive.index(tmp_path / "audio", depth_m=40)
    assert by_number(archive)[1].blade_rate_hz == pytest.approx(11, abs=0.1)


def test_seconds_from_an_older_version_are_not_a_gap():
    states = np.array([State.USABLE, State.UNMEASURED])
    assert reasons.audio_faults(Seconds(np.arange(2), states, *[None] * 5), 2) == [NOT_MEASURED]


def test_the_background_is_subtracted_only_from_3_to_10_db():
    share = ship_share(np.array([1.9, 2.5, 8, 11]), np.ones(4))
    assert share == pytest.approx([np.nan, 0.6, 0.875, 1], nan_ok=True)


@pytest.mark.parametrize(
    ("draught_m", "length_m", "water_m", "expected_m"),
    [
        (10, 200, 80, 7),
        (None, 100, 80, 3.85),
        (25, 16, 80, 1.54),
        (None, None, 80, 6),
        (9, 99, 5, 3.5),
    ],
)
def test_the_source_depth_uses_what_is_known(draught_m, length_m, water_m, expected_m):
    assert source_depth_m(draught_m, length_m, water_m) == pytest.approx(expected_m)
