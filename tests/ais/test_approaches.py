import numpy as np
import pytest

from hullsong.ais.passages import find_approaches
from hullsong.ais.tracks import Run

MIDNIGHT_S = 19783 * 86_400.0


def eastward(time_s, north_km=1.0, speed_kn=10.0):
    """The vessel is due north of the site an hour after midnight."""
    east_km = (time_s - MIDNIGHT_S - 3600) * speed_kn * 1.852 / 3600
    steady = np.ones(len(time_s))
    return Run(time_s, east_km + 1j * north_km, speed_kn * steady, 90 * steady)


@pytest.mark.parametrize("earlier_reports", [1, 7, 2000])
def test_a_passage_is_the_same_however_much_of_earlier_days_is_loaded(earlier_reports):
    time_s = MIDNIGHT_S + 13 + 61 * np.arange(-earlier_reports, 120)
    (alone,) = find_approaches(eastward(time_s[earlier_reports:]), 4)
    assert list(find_approaches(eastward(time_s), 4)) == [alone]
    assert (alone.start_s - time_s[earlier_reports]) % 5 == 0


def test_a_vessel_that_is_near_only_between_two_reports_has_a_passage():
    run = eastward(MIDNIGHT_S + np.array([3400.0, 3800.0]), north_km=3.99)
    assert [approach.closest_km for approach in find_approaches(run, 4)] == [3.99]


@pytest.mark.parametrize(("north_km", "speed_kn"), [(4.01, 10), (1, 0.9)])
def test_a_distant_or_moored_vessel_has_no_passage(north_km, speed_kn):
    run = eastward(MIDNIGHT_S + 60 * np.arange(120), north_km, speed_kn)
    assert not list(find_approaches(run, 4))
