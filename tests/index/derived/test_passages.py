from datetime import timedelta

import numpy as np
import pytest
from geographiclib.geodesic import Geodesic

from hullsong import HullsongError
from tests.making import HERE, NOON, noise, voyage, write, write_ais

TANKER, TUG = 257000001, 257000002


@pytest.fixture
def add_ais(archive, audio, tmp_path):
    """The archive has 40 minutes from noon, in two files of clips of a minute."""
    for minute in (0, 20):
        path = audio / f"rec_20240301_12{minute:02}00.flac"
        write(path, noise(1200, minute, rate_hz=1000), rate_hz=1000)
    archive.index(audio, at=HERE, site="Haro", clip_s=60, model="tiny")
    return lambda *rows: archive.index(ais=write_ais(tmp_path / "ais.csv", *rows), site="Haro")


def test_a_passage_keeps_its_id_while_late_ais_completes_it(archive, add_ais):
    add_ais(voyage(TANKER, 20, minutes=(-40, -3)))
    (early,) = archive.passages()
    assert (early.complete, early.end) == (False, NOON + timedelta(minutes=17))
    add_ais(voyage(TUG, 5))  # An earlier passage arrives, and takes no one's id.
    add_ais(voyage(TANKER, 20, minutes=(-2, 40)))
    tug, whole = archive.passages()
    assert (whole.passage_id, whole.complete) == (early.passage_id, True)
    assert (whole.closest, whole.closest_km) == (NOON + timedelta(minutes=20), 1)
    assert whole.clip_ids == list(range(11, 31))
    assert tug.passage_id != early.passage_id


def test_two_halves_that_ais_joins_keep_the_older_id(archive, add_ais):
    add_ais(voyage(TANKER, 20, minutes=(5, 40)))
    add_ais(voyage(TANKER, 20, minutes=(-40, -5)))
    first, second = archive.passages()
    assert (first.passage_id, second.passage_id, first.complete) == (2, 1, False)
    add_ais(voyage(TANKER, 20, minutes=(-5, 5)))
    assert [(each.passage_id, each.complete) for each in archive.passages()] == [(1, True)]


def test_a_passage_follows_its_audio(archive, audio, add_ais):
    add_ais(voyage(TANKER, 20))
    (whole,) = archive.passages()
    archive.remove(audio / "rec_20240301_122000.flac")
    (half,) = archive.passages()
    assert (half.passage_id, half.clip_ids) == (whole.passage_id, list(range(11, 21)))
    archive.remove(audio)
    assert archive.passages() == []


def test_a_vessel_that_circles_for_days_is_one_passage(archive, audio, add_ais):
    def circling():
        for step, minute in enumerate(np.arange(-6 * 1440, 5 * 1440, 5.0)):
            at = Geodesic.WGS84.Direct(*HERE, 20 * step, 2000)
            time = f"{NOON + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%S}"
            yield [TUG, time, at["lat2"], at["lon2"], 4, 90, "", 52, 30]

    add_ais(circling())
    archive.index(write(audio / "rec_20240305_120000.wav", noise(60)), site="Haro")
    (passage,) = archive.passages()
    assert (passage.start, passage.clips) == (NOON - timedelta(days=6), 41)
    assert archive.check().problems == []


def test_passages_come_in_pages(archive, add_ais):
    add_ais(*(voyage(TANKER + n, 8 * n) for n in range(5)))
    every = archive.passages()
    assert [each.mmsi - TANKER for each in every] == [0, 1, 2, 3, 4]
    assert archive.passages(limit=2, offset=1, site=" haro") == every[1:3]
    assert archive.passages(after=NOON + timedelta(minutes=30)) == every[3:]
    assert archive.passages(clip_id=1) == every[:2]
    for options in ({"limit": 0}, {"offset": -1}, {"site": "Nowhere"}):
        with pytest.raises(HullsongError):
            archive.passages(**options)
