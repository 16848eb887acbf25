"""The search for hidden vessels, on made-up levels whose physics is not that of the fit."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from hullsong.acoustics.lookout import Surroundings, look_out
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Position
from hullsong.ais.reckoning import visits_during
from hullsong.ais.traffic import Traffic, Waters
from hullsong.audio.levels import CENTRES_HZ
from hullsong.taxonomy.vessels import Vessel

SITE = Position(48.5, -123.2)
TIME_S = np.arange(3 * 3600.0)


@dataclass(frozen=True)
class Ship:
    closest_s: float
    abeam_km: float
    gain_db: float = 0
    speed_kn: float = 12
    # AIS is received from it outside this span.
    silent_s: tuple[float, float] = (0, 0)

    def place_km(self, time_s):
        return (time_s - self.closest_s) * self.speed_kn * KM_PER_S_PER_KNOT + 1j * self.abeam_km

    def power(self):
        range_km = abs(self.place_km(TIME_S))[:, None]
        level_db = 112 + self.gain_db - 17 * np.log10(range_km) - 0.5 * range_km
        return 10 ** ((level_db - 8 * np.log10(CENTRES_HZ / 100).clip(0)) / 10)


ALWAYS = (-np.inf, np.inf)
LANE = [
    *(Ship(900, 1.5, 4), Ship(2300, 3.2, -6), Ship(3500, 0.7)),
    *(Ship(7200, 1.3, 9), Ship(8300, 3.5, -3), Ship(9900, 2, 2)),
]
HIDDEN = Ship(5400, 0.8, -4, 9, ALWAYS)


def watch(ships, *, top_hz=8000, gap_s=(0, 0), kept=None, extra=0, offset_db=None, late_s=0):
    random = np.random.default_rng(0)
    power = 10**7.5 + extra + sum(ship.power() for ship in ships)
    bands_db = 10 * np.log10(power) + random.normal(0, 1, (len(TIME_S), len(CENTRES_HZ)))
    bands_db[:, top_hz < CENTRES_HZ * 1.13] = np.nan
    heard_s = np.arange(-600.0, TIME_S[-1] + 600, 20)
    heard_s = heard_s[(heard_s < gap_s[0]) | (heard_s > gap_s[1])]
    points = {}
    for mmsi, ship in enumerate(ships):
        at_s = heard_s[(heard_s < ship.silent_s[0]) | (heard_s > ship.silent_s[1])]
        if len(at_s := at_s[abs(ship.place_km(at_s)) <= 14]):
            motion = np.full((len(at_s), 2), [ship.speed_kn, 90])
            points[mmsi] = np.column_stack([at_s, *SITE.from_plane(ship.place_km(at_s)), motion])
    traffic = Traffic.from_points(Waters(SITE), points, heard_s)
    visits = [(Vessel(0, type="cargo", length_m=150), v) for v in visits_during(traffic, *ALWAYS)]
    rows = slice(None) if kept is None else kept
    levels_db, surroundings = bands_db[rows] + (offset_db or 0), Surroundings(traffic, visits, 14)
    return look_out(TIME_S[rows] + late_s, levels_db, offset_db is None, surroundings)


def peaks_s(lookout):
    return [passage.peak_s for passage in lookout.passages]


@pytest.mark.parametrize(
    ("how", "gain_db"),
    [({}, -4), ({"top_hz": 250}, -4), ({"offset_db": -170}, -4), ({"kept": TIME_S % 300 < 60}, 6)],
    ids=["plain", "low sample rate", "no calibration", "duty cycle"],
)
def test_a_hidden_vessel_is_found_among_ships_of_unknown_loudness(how, gain_db):
    hidden = replace(HIDDEN, gain_db=gain_db)
    assert peaks_s(watch([*LANE, hidden], **how)) == [pytest.approx(5400, abs=90)]
    assert peaks_s(watch(LANE, **how)) == []


def test_the_excess_is_over_all_else_that_is_heard():
    (passage,) = watch([*LANE, HIDDEN]).passages
    others = 10**7.5 + sum(ship.power() for ship in LANE)
    true_db = 10 * np.log10(1 + HIDDEN.power() / others)[5400, 10:28].mean()
    assert passage.excess_db == pytest.approx(true_db, abs=2)
    assert 4800 < passage.start_s < 5300
    assert 5500 < passage.end_s < 6000


@pytest.mark.parametrize(
    "silent_s",
    [(4500, 6300), (3600, np.inf), (-np.inf, 7200)],
    ids=["a broken track", "lost on its way in", "first heard on its way out"],
)
def test_a_known_vessel_is_no_finding_where_its_own_reports_are_missing(silent_s):
    lookout = watch([*LANE, replace(HIDDEN, silent_s=silent_s)])
    assert peaks_s(lookout) == []
    assert abs(lookout.minutes.time_s - 5400).min() > 600


def test_a_gap_in_ais_is_no_finding_and_is_not_watched():
    lookout = watch([*LANE, HIDDEN], gap_s=(5000, 5800))
    assert peaks_s(lookout) == []
    assert lookout.minutes.effort_s.sum() == pytest.approx(len(TIME_S) - 800, abs=180)
    assert watch(LANE, gap_s=ALWAYS) is None


def test_a_loud_ship_beyond_the_kept_tracks_is_no_finding():
    assert peaks_s(watch([*LANE, Ship(5400, 16, 30, 20)])) == []


def test_a_shower_and_short_calls_are_no_findings():
    rain = np.outer(np.exp(-(((TIME_S - 5400) / 400) ** 2)), 10**10 / (1 + (900 / CENTRES_HZ) ** 3))
    calls = (abs(TIME_S - 5400) < 300) * (TIME_S % 10 < 2) * 10.0**12
    assert peaks_s(watch(LANE, extra=rain + calls[:, None])) == []


def test_a_clock_that_is_two_minutes_off_makes_no_findings():
    assert peaks_s(watch([*LANE, HIDDEN], late_s=120)) == [pytest.approx(5520, abs=90)]


def test_a_vessel_is_noticeable_in_a_quiet_sea_and_not_beside_a_loud_ship():
    lookout = watch([*LANE[:3], Ship(9000, 1.3, 25)])
    time_s = lookout.minutes.time_s
    assert lookout.is_noticeable[abs(time_s - 5000) < 200].all()
    assert not lookout.is_noticeable[abs(time_s - 9000) < 600].any()


def test_without_calibration_one_ship_does_not_set_the_scale():
    assert not watch([Ship(7200, 1.3, 15)], offset_db=-170).is_noticeable.any()


def test_a_crowd_of_distant_boats_does_not_hide_a_near_vessel():
    crowd = [Ship(at_s, 5 + at_s % 7, -15) for at_s in range(0, 10_800, 120)]
    assert peaks_s(watch([*LANE, *crowd, HIDDEN])) == [pytest.approx(5400, abs=90)]


def test_too_little_audio_finds_nothing():
    assert watch(LANE, top_hz=50) is None
    lookout = watch([*LANE, HIDDEN], kept=abs(TIME_S - 5400) < 100)
    assert (lookout.passages, lookout.is_noticeable.any()) == ([], False)
