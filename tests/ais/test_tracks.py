import numpy as np
import pytest
from geographiclib.geodesic import Geodesic
from hypothesis import given
from hypothesis import strategies as st

from hullsong.ais.geodesy import Position
from hullsong.ais.tracks import MAX_GAP_S, merge_points, split_runs

sites = st.builds(Position, st.floats(-80, 80), st.floats(-180, 180) | st.just(179.99))


def sailing(site, course_deg, speed_kn):
    """Where a vessel is at each time, having started 3 km north of the site."""
    start = Geodesic.WGS84.Direct(site.lat, site.lon, 0, 3000)
    line = Geodesic.WGS84.Line(start["lat2"], start["lon2"], course_deg)

    def place(time_s):
        found = line.Position(speed_kn * 1852 * time_s / 3600)
        return found["lat2"], found["lon2"]

    return place


def reports(place, steps_s):
    return np.array([[t, *place(t), np.nan, np.nan] for t in np.cumsum([0, *steps_s])])


@given(
    sites,
    st.floats(0, 360),
    st.floats(0, 30),
    st.lists(st.integers(1, int(MAX_GAP_S)), min_size=1, max_size=6),
    st.floats(0, 1),
)
def test_a_straight_track_is_followed_between_its_reports(site, course, speed_kn, steps_s, share):
    place = sailing(site, course, speed_kn)
    (run,) = split_runs(reports(place, steps_s), site)
    between = run.at(np.array([time_s := share * sum(steps_s)]))
    range_m = Geodesic.WGS84.Inverse(site.lat, site.lon, *place(time_s))["s12"]
    assert 1000 * between.range_km[0] == pytest.approx(range_m, abs=1)
    assert between.speed_kn[0] == pytest.approx(speed_kn, abs=0.01)


@given(sites, st.lists(st.integers(1, 900), max_size=10), st.randoms(use_true_random=False))
def test_runs_break_at_long_silences_whatever_the_order_of_reports(site, steps_s, random):
    points = reports(sailing(site, 90, 10), steps_s)
    shuffled = np.array(random.sample([*points, *points], 2 * len(points)))
    runs = split_runs(merge_points(shuffled), site)
    assert np.concatenate([run.time_s for run in runs]).tolist() == points[:, 0].tolist()
    assert [run.time_s[0] for run in runs[1:]] == points[1:, 0][
        np.array(steps_s) > MAX_GAP_S
    ].tolist()


@given(st.floats(0, 360, exclude_max=True), st.floats(-170, 170))
def test_a_course_turns_the_short_way_round(course_deg, turn_deg):
    courses = course_deg, (course_deg + turn_deg) % 360
    points = np.array([[60 * n, 60, 5, 10, course] for n, course in enumerate(courses)])
    (run,) = split_runs(points, Position(60, 5.01))
    error_deg = run.at(np.array([30.0])).course_deg[0] - course_deg - turn_deg / 2
    assert (error_deg + 180) % 360 == pytest.approx(180)
