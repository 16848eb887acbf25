from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st

from hullsong import HullsongError
from hullsong.audio.clock import Clock
from hullsong.audio.recording import read_header
from tests.making import noise, write


def start_of(name, **clock):
    written = Clock(**clock).read_start(name)
    return written and Clock(**clock).localise(written)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("67416073.210610033655.wav", "2021-06-10 03:36:55"),
        ("20190203.210610033655.wav", "2021-06-10 03:36:55"),
        ("1208795168.191231235959.wav", "2019-12-31 23:59:59"),
        ("ICLISTENHF1251_20140104T140150.099Z-HPF.wav", "2014-01-04 14:01:50.099"),
        ("AMAR668.9.20210823T231318Z.wav", "2021-08-23 23:13:18"),
        ("MARS_20220902_000000.wav", "2022-09-02 00:00:00"),
        ("MARS-20231016T000000Z-2kHz.wav", "2023-10-16 00:00:00"),
        ("SanctSound_MB01_01_671399971_20181115T000002Z.flac", "2018-11-15 00:00:02"),
        ("SanctSound_MB01_01_20120101_20181115T000002Z.flac", "2018-11-15 00:00:02"),
        ("NRS11_20191023_222213.flac", "2019-10-23 22:22:13"),
        ("DUB_20200623_000152_885.wav", "2020-06-23 00:01:52.885"),
        ("channelA_2021-10-11_13-11-09.wav", "2021-10-11 13:11:09"),
        ("SM304290_0+1_20211001_120004.wav", "2021-10-01 12:00:04"),
        ("sample_220925_223520.wav", "2022-09-25 22:35:20"),
        ("20220103_183000.WAV", "2022-01-03 18:30:00"),
        ("20220103_120000.WAV", "2022-01-03 12:00:00"),
        ("HAT_B_03_01_180302_060614_df100.x.wav", "2018-03-02 06:06:14"),
        ("buoy_20220103T120000-0500.wav", "2022-01-03 17:00:00"),
        ("rec 2024-03-01 03.05.00 PM.wav", "2024-03-01 15:05:00"),
        ("rec 2024-03-01 12.05.00 PM.wav", "2024-03-01 12:05:00"),
        ("rec_20240301_120500am.wav", "2024-03-01 00:05:00"),
        ("rec 2024-03-01 at 3.05.00\u202fp.m..wav", "2024-03-01 15:05:00"),
        ("20240301_030500_PMEL.wav", "2024-03-01 03:05:00"),
        ("20240301_120500_AM01.wav", "2024-03-01 12:05:00"),
        ("20240301_150500_AM.wav", "2024-03-01 15:05:00"),
    ],
)
def test_recorders_names_give_their_times(name, expected):
    assert start_of(name) == datetime.fromisoformat(expected).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "name", ["12.flac", "20190203.wav", "671399971.wav", "x_20211340_120000.wav"]
)
def test_serial_numbers_and_impossible_dates_give_no_time(name):
    assert start_of(name) is None


@given(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), st.integers(10**7, 10**10))  # noqa: DTZ001
def test_no_serial_number_disturbs_the_time(time, serial):
    expected = time.replace(microsecond=0, tzinfo=UTC)
    assert start_of(f"{serial}.{time:%y%m%d%H%M%S}.wav") == expected
    assert start_of(f"site_{serial}_{time:%Y%m%dT%H%M%SZ}.wav") == expected


@given(
    st.integers(631_152_000, 2_840_000_000),
    st.sampled_from(["America/Vancouver", "Europe/Oslo", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.sampled_from(["a_%Y%m%d_%H%M%S", "%Y-%m-%d_%H-%M-%S", "a_%y%m%d_%H%M%S", "%Y%m%dT%H%M%S%z"]),
    st.integers(-86_400, 86_400),
)
@example(1_667_093_400, "Europe/Oslo", "a_%Y%m%d_%H%M%S", 0)
def test_a_local_name_gives_back_its_moment_or_is_known_to_be_ambiguous(
    epoch_s, zone, form, shift_s
):
    local, clock = datetime.fromtimestamp(epoch_s, ZoneInfo(zone)), Clock(zone, None, shift_s)
    written = clock.read_start(f"{local:{form}}.wav")
    is_repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    assert clock.is_ambiguous(written) == (is_repeated and "%z" not in form)
    error_s = clock.localise(written).timestamp() - epoch_s - shift_s
    assert abs(error_s) <= 3600 * clock.is_ambiguous(written)


@pytest.mark.parametrize(
    ("name", "zone", "hour"),
    [
        ("20220103_120000.wav", "America/Vancouver", 20),
        ("20220703_120000.wav", "America/Vancouver", 19),
        ("20220103_120000.wav", "UTC+2", 10),
        ("20220103T120000Z.wav", "America/Vancouver", 12),
    ],
)
def test_the_zone_applies_only_where_the_name_has_none(name, zone, hour):
    assert start_of(name, zone=zone).astimezone(UTC).hour == hour


def test_an_audiomoth_comment_gives_the_zone(tmp_path):
    with soundfile.SoundFile(tmp_path / "20220103_183000.WAV", "w", 8000, 1) as file:
        file.comment = "Recorded at 18:30:00 03/01/2022 (UTC-5) by AudioMoth 0123"
        file.write(noise(2))
    assert read_header(tmp_path / "20220103_183000.WAV").start == datetime(
        2022, 1, 3, 23, 30, tzinfo=UTC
    )


def test_an_hour_that_summer_time_repeats_is_warned_of(tmp_path):
    path = write(tmp_path / "20221030_023000.wav", noise(2))
    assert "repeats or skips" in read_header(path, Clock("Europe/Oslo")).warnings[0]
    assert not read_header(path, Clock("UTC+1")).warnings


def test_pm_is_read_after_a_pattern_too():
    assert start_of("03012022-0630 PM.wav", name_pattern="%d%m%Y-%H%M").hour == 18


def test_a_pattern_reads_other_names():
    assert start_of("buoy (2) 03012022-1830.wav", name_pattern="%d%m%Y-%H%M") == datetime(
        2022, 1, 3, 18, 30, tzinfo=UTC
    )


def test_many_stars_in_a_pattern_do_not_multiply_the_search():
    pattern = "*" * 40 + "%Y*%m*%d*h%H"
    assert start_of("buoy_" * 20 + "2022 m01 d03 h18.wav", name_pattern=pattern).hour == 18
    assert start_of("buoy_" * 20 + "2022 m01 d03.wav", name_pattern=pattern) is None


@pytest.mark.parametrize(
    "clock", [{"zone": "Mars/Olympus"}, {"name_pattern": "%H%M"}, {"name_pattern": "%Y%m%d%H%Q"}]
)
def test_a_bad_zone_or_pattern_is_refused(clock):
    with pytest.raises(HullsongError, match=next(iter(clock.values()))):
        Clock(**clock)


def test_index_shows_how_it_read_a_local_name(run, audio):
    write(audio / "rec_20240301_120000.wav", noise(2))
    outcome = run("index", audio, "--timezone", "UTC-8", "--model", "tiny")
    assert "rec_20240301_120000.wav" in (shown := outcome.out + outcome.err)
    assert "20:00:00" in shown
