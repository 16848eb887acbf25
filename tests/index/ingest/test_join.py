import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from geographiclib.geodesic import Geodesic

from hullsong import Conditions, HullsongError
from tests.building import built_once
from tests.making import HERE, noise, voyage, write, write_ais

TANKER, TUG, BEACON = 257000001, 257000002, 257000009


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    path = tmp_path_factory.mktemp("hour") / "rec_20240301_120000.flac"
    return write(path, noise(3600, rate_hz=1000), rate_hz=1000)


@pytest.fixture
def index(archive, audio, tmp_path, hour):
    """Indexes an hour from noon in clips of a minute, with the given vessels."""
    shutil.copy(hour, audio)

    def index_with(*voyages, at=HERE, **options):
        log = write_ais(tmp_path / "ais.csv", *voyages)
        return archive.index(audio, ais=log, at=at, clip_s=60, model="tiny", **options)

    return index_with


def far_vessel(minutes=(-10, 70)):
    """Shows that the receiver is alive."""
    return voyage(BEACON, 0, abeam_km=20, speed_kn=0, minutes=minutes)


def minutes_of(archive):
    """A letter a minute: V for vessels, - for no ship, ? for unlabelled."""
    labels = (archive.clip(clip_id).labels for clip_id in range(1, 61))
    return "".join("?" if each is None else "-" if each == ["no ship"] else "V" for each in labels)


def test_the_two_radii_give_vessels_doubt_and_no_ship(index, archive):
    index(voyage(TANKER, 30, name="AURORA"))
    # At 370 m a minute and 1 km abeam, it is within 4 km for 10.5 minutes and 8 km for 21.4.
    assert minutes_of(archive) == "-" * 8 + "?" * 12 + "V" * 20 + "?" * 12 + "-" * 8
    clip = archive.clip(31)
    assert dict(clip.vessels[0]) == {
        "mmsi": TANKER,
        "name": "AURORA",
        "type": "tanker",
        "length_m": 180,
        "draught_m": None,
        "speed_kn": 12,
        "course_deg": 90,
        "range_km": pytest.approx(np.hypot(1, 0.1852), abs=0.001),
        "bearing_deg": pytest.approx(10.5, abs=0.1),
    }
    assert clip.labels == ["cargo or tanker"]


def test_the_radii_belong_to_the_site(index, archive):
    index(voyage(TANKER, 30), site="Haro")
    assert archive.index(site="Haro", near_km=2, clear_km=3).embedded_clips == 0
    assert minutes_of(archive) == "-" * 22 + "?" * 3 + "V" * 10 + "?" * 3 + "-" * 22
    with pytest.raises(HullsongError, match="give its logs again"):
        archive.index(site="Haro", near_km=20, clear_km=30)


def test_no_ship_needs_a_live_receiver(index, archive):
    index(far_vessel((-10, 20)), far_vessel((40, 50)))
    assert minutes_of(archive) == "-" * 20 + "?" * 20 + "-" * 10 + "?" * 10


def test_reports_from_another_sea_do_not_show_the_receiver_alive(index, archive):
    index(voyage(TANKER, 30, at=(30, -80)))
    assert set(minutes_of(archive)) == {"?"}


def test_a_long_gap_is_neither_interpolated_nor_called_empty(index, archive):
    index(
        far_vessel(), voyage(TANKER, 30, minutes=(-40, -25)), voyage(TANKER, 30, minutes=(25, 40))
    )
    assert minutes_of(archive) == "-" * 5 + "?" * 50 + "-" * 5


def test_a_vessel_that_falls_silent_nearby_leaves_doubt(index, archive):
    index(far_vessel(), voyage(TANKER, 30, minutes=(-40, 0)))
    assert minutes_of(archive)[20:] == "V" * 11 + "?" * 24 + "-" * 5


def test_a_moored_vessel_does_not_label_and_may_be_ignored(index, archive):
    moored = [[*row[:4], 0.8, *row[5:]] for row in voyage(TUG, 0, speed_kn=0, minutes=(-10, 70))]
    assert "--ignore-moored" in index(moored).warnings[0]
    assert set(minutes_of(archive)) == {"?"}
    archive.index(ignore_moored=True)
    assert set(minutes_of(archive)) == {"-"}


def test_a_wild_fix_and_missing_speeds_are_survived(index, archive):
    rows = [[*row[:4], "", "", *row[6:]] for row in voyage(TANKER, 30, abeam_km=3)]
    rows[40][2] -= 0.1
    index(rows)
    (passage,) = archive.passages()
    assert (passage.closest_km, passage.speed_kn, passage.course_deg) == pytest.approx(
        (3, 12, 90), abs=0.11
    )


def test_the_date_line_is_no_obstacle(index, archive):
    index(voyage(TANKER, 30, at=(-17, 179.999)), at=(-17, 179.999))
    assert archive.passages()[0].closest_km == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("audio_first", [True, False])
def test_audio_and_ais_may_come_in_either_order(index, archive, audio, tmp_path, audio_first):
    log = write_ais(tmp_path / "ais.csv", voyage(TANKER, 30))
    if audio_first:
        archive.index(audio, clip_s=60, model="tiny")
        assert archive.index(ais=log, at=HERE).embedded_clips == 0
    else:
        archive.index(ais=log, at=HERE, site="Haro")
        archive.index(audio, site="haro", clip_s=60, model="tiny")
    archive.index(ais=log)
    assert (
        minutes_of(archive).count("V"),
        len(archive.passages()),
        len(archive.status().sites),
    ) == (20, 1, 1)


def test_a_type_that_comes_in_a_later_log_is_applied(index, archive, tmp_path):
    index(voyage(TANKER, 30, kind=0))
    assert archive.clip(30).labels == ["other vessel"]
    archive.index(ais=write_ais(tmp_path / "later.csv", voyage(TANKER, 3000, abeam_km=50)))
    assert archive.clip(30).labels == ["cargo or tanker"]


def test_nothing_is_stored_from_a_refused_log(index, archive):
    with pytest.raises(HullsongError, match="two ways"):
        index([[TANKER, "01/03/2024 12:30", *HERE, 12, 90, "", 80, 100]])
    assert (archive.status().sites, archive.status().clips) == ([], 0)


def test_logs_for_another_time_are_warned_of(index):
    assert "do not overlap" in index(voyage(TANKER, 3000)).warnings[0]


@pytest.mark.parametrize(
    ("at", "advice"),
    [
        ((10, 57), "swapping latitude and longitude would bring"),
        ((57, -10), "changing a sign"),
        ((40, 40), "would not help"),
    ],
)
def test_a_site_that_no_vessel_nears_is_warned_of(index, archive, at, advice):
    assert advice in index(voyage(TANKER, 30, at=(57, 10)), at=at).warnings[0]
    assert index(voyage(TANKER, 30, at=(57, 10)), at=(57, 10)).warnings == []
    assert [site.clips_with_vessels for site in archive.status().sites] == [20]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["type"], "A tanker."),
        (["speed"], "A vessel at 12 knots."),
        (["type", "location"], "A tanker, 1.0 km north of Haro."),
        (["type", "speed", "time"], "A tanker at 12 knots, on 1 March 2024 at 12:29 UTC."),
    ],
)
def test_each_field_of_a_caption_can_be_switched(index, archive, fields, expected):
    index(voyage(TANKER, 30), site="Haro")
    assert archive.search("tanker", caption_fields=fields).hits[0].caption == expected


@pytest.fixture
@built_once
def busy(index, archive):
    index(
        far_vessel((-10, 50)),
        voyage(TANKER, 10, abeam_km=2, speed_kn=12, name="AURORA", minutes=(-25, 25)),
        voyage(TUG, 15, abeam_km=0.5, speed_kn=20, kind=52, length_m=30, minutes=(-15, 15)),
        site="Haro",
    )
    return archive


def found(archive, text="", **options):
    hits = archive.search(text, top=100, clips=True, **options).hits
    return sorted(int(hit.offset_s) // 60 for hit in hits)


TANKER_MINUTES, TUG_MINUTES = [*range(1, 19)], [*range(9, 21)]


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("tanker faster than 11 knots", TANKER_MINUTES),
        ("tanker faster than 12 knots", []),
        ("tanker at least 12 knots", TANKER_MINUTES),
        ("tanker within 1 km", []),
        ("within 1 km", [14, 15]),
        ("aurora", TANKER_MINUTES),
        (f"mmsi {TUG}", TUG_MINUTES),
        ("shorter than 50 m", TUG_MINUTES),
        ("two ships", [*range(9, 19)]),
        ("tanker alone", [*range(1, 9)]),
        ("over 5 knots, not tankers", [19, 20]),
        ("over 5 knots, not aurora", [19, 20]),
        ("no ships", [*range(31, 50)]),
        ("rattling between 12:10 and 12:13", [10, 11, 12]),
        ("after 2024-03-01 12:58 at Haro", [58, 59]),
        ("in March at night", [*range(60)]),
        ("at noon", []),
        ("in April", []),
    ],
)
def test_conditions_are_exact(busy, text, minutes):
    assert found(busy, text) == minutes


def test_a_type_gives_confirmed_clips_then_those_that_ais_cannot_speak_for(busy):
    hits = busy.search("tug", top=100, clips=True).hits
    assert [hit.matched_by for hit in hits] == ["ais"] * 12 + ["sound"] * minutes_of(busy).count(
        "?"
    )
    assert all(hit.labels is None for hit in hits[12:])
    by_sound = busy.search("tug", top=100, clips=True, by_sound=True).hits
    assert [hit.matched_by for hit in by_sound] == ["sound"] * 60


def test_a_passage_is_one_hit_at_its_closest(busy):
    (hit,) = busy.search("tug faster than 5 knots").hits
    assert (hit.offset_s, hit.duration_s) == (9 * 60, 12 * 60)
    assert hit.vessels[0].range_km == pytest.approx(np.hypot(0.5, 0.309), abs=0.01)


def test_given_conditions_override_the_sentence(busy):
    assert (
        found(busy, "tanker faster than 15 knots", where=Conditions(min_speed_kn=12))
        == TANKER_MINUTES
    )


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("tanker in April", '"in April"'),
        ("tanker faster than 15 knots in March", '"speed over 15 kn" leaves none'),
    ],
)
def test_an_empty_answer_names_the_condition_that_emptied_it(busy, text, culprit):
    result = busy.search(text)
    assert result.hits == []
    assert culprit in result.warnings[0]


def test_a_rare_condition_finds_all_its_clips_however_badly_they_score(archive, audio):
    write(audio / "rec_20240301_120000.wav", noise(1500, rate_hz=1000), rate_hz=1000)
    archive.index(audio, clip_s=1, model="tiny")
    worst = archive.search("rain", top=1500, clips=True).hits[-1]
    where = Conditions(after=worst.start, before=worst.start + timedelta(seconds=1))
    assert [hit.clip_id for hit in archive.search("rain", where=where).hits] == [worst.clip_id]


def test_the_real_ferry_agrees_with_an_independent_geodesic(samples, archive, audio):
    log, at = samples / "ais" / "dma_2022_ferry.csv", (57.389, 10.690)
    write(audio / "rec_20221015_120000.flac", noise(2400, rate_hz=1000), rate_hz=1000)
    archive.index(audio, ais=log, at=at, model="tiny")
    track = pd.read_csv(log)
    times = pd.to_datetime(track["# Timestamp"], dayfirst=True, utc=True)
    track_s = [time.timestamp() for time in times]

    def range_km(time_s):
        lat, lon = (np.interp(time_s, track_s, track[name]) for name in ("Latitude", "Longitude"))
        return Geodesic.WGS84.Inverse(*at, lat, lon)["s12"] / 1000

    hits = archive.search("ferry within 4 km", top=100, clips=True).hits
    assert len(hits) > 30
    for hit in hits:
        assert hit.vessels[0].range_km == pytest.approx(
            range_km(hit.start.timestamp() + 15), rel=0.01
        )
    seconds = datetime(2022, 10, 15, 12, tzinfo=UTC).timestamp() + np.arange(2400)
    closest_s = min(seconds, key=range_km)
    (passage,) = archive.passages()
    assert passage.closest_km == pytest.approx(range_km(closest_s), rel=0.01)
    assert passage.closest.timestamp() - closest_s == pytest.approx(0, abs=2)
    (hit,) = archive.search("passenger ship faster than 10 knots within 1 km").hits
    assert hit.vessels[0].name == "ANE LAESOE"
    assert archive.search("passenger ship slower than 5 knots within 1 km").hits == []


def test_a_corrected_log_replaces_the_reports_of_the_first(index, archive):
    index(voyage(TANKER, 30, abeam_km=3))
    index(voyage(TANKER, 30, abeam_km=1))
    assert archive.passages()[0].closest_km == pytest.approx(1, abs=0.01)


def test_widening_the_radii_says_that_earlier_logs_are_needed_again(index):
    index(voyage(TANKER, 30))
    report = index(voyage(TANKER, 30), near_km=20, clear_km=30)
    assert "give any earlier ones again" in report.warnings[0]


def test_a_time_of_day_with_an_offset_is_turned_into_utc():
    assert Conditions(from_utc="01:30+02:00").model_dump(mode="json")["from_utc"] == "23:30:00"
