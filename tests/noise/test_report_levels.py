"""The report's levels and effort, against what is known of the audio."""

import json
from datetime import timedelta

import numpy as np
import pytest
import soundfile
from sqlalchemy import delete, update

from hullsong import HullsongError
from hullsong.analysis.noise.spectra import SpectrumSums
from hullsong.db.tables import ClipLevelsRow, RecordingRow, SoundscapeRow
from hullsong.index.noise.soundscape import Soundscape
from tests.making import NOON
from tests.noise.reporting import RATE_HZ, Page, record, sea, table_of

HOUR = timedelta(hours=1)


def direct_levels_db(samples, rate_hz, low_hz, high_hz):
    """Each second's, from one FFT of the whole recording with all else cut out."""
    spectrum, hz = np.fft.rfft(samples), np.fft.rfftfreq(len(samples), 1 / rate_hz)
    passed = np.fft.irfft(spectrum * ((low_hz <= hz) & (hz < high_hz)), len(samples))
    seconds = passed[: len(passed) // rate_hz * rate_hz].reshape(-1, rate_hz)
    return 10 * np.log10(np.mean(seconds**2, axis=1))


def assert_agrees(report, samples, rate_hz, full_scale_db):
    bands_hz = {"broadband": (8.9, rate_hz), "63": (56.2, 70.8), "125": (112.2, 141.3)}
    for name, edges_hz in bands_hz.items():
        direct_db = direct_levels_db(samples, rate_hz, *edges_hz) + full_scale_db
        levels = report.levels[name]
        found_db = [levels.leq_db, *(levels.percentiles_db[p] for p in ("5", "50", "95"))]
        leq_db = 10 * np.log10(np.mean(10 ** (direct_db / 10)))
        assert found_db == pytest.approx([leq_db, *np.percentile(direct_db, [5, 50, 95])], abs=0.5)


def test_percentiles_and_leq_agree_with_a_direct_calculation(archive, audio):
    time_s = np.arange(1800 * RATE_HZ) / RATE_HZ
    samples = sea(1800) * 10 ** (np.sin(time_s / 40) ** 3 * 15 / 20 - 0.5)
    archive.index(record(audio, -900, samples), model="tiny", sensitivity=-170)
    report = archive.report()
    assert_agrees(report, samples, RATE_HZ, 170)
    assert report.peaks.max_db == pytest.approx(170 + 20 * np.log10(abs(samples).max()), abs=0.3)
    assert (report.level_unit, report.files) == ("dB re 1 µPa", [])
    part = archive.report(after=NOON - timedelta(seconds=610), before=NOON + HOUR / 10)
    assert (part.effort.period_s, part.effort.usable_s) == (970, 970)
    assert_agrees(part, samples[290 * RATE_HZ : 1260 * RATE_HZ], RATE_HZ, 170)


def test_effort_accounts_for_every_second_and_faults_give_no_level(archive, audio):
    record(audio, 0, sea(60), np.zeros(30 * RATE_HZ), sea(30, 1, gain_db=40).clip(-1, 1))
    record(audio, 30, sea(30, 2))  # It overlaps the first.
    record(audio, 7200, sea(45, 3))
    archive.index(audio, model="tiny")
    report = archive.report(after=NOON - HOUR, before=NOON + 3 * HOUR)
    effort = report.effort
    assert (effort.usable_s, effort.silent_s, effort.clipped_s) == (105, 30, 30)
    assert (effort.period_s, effort.missing_s, effort.with_ais_s) == (14_400, 14_235, None)
    percentiles_db = report.levels["broadband"].percentiles_db
    assert [percentiles_db["1"], percentiles_db["99"]] == pytest.approx([-26.1] * 2, abs=0.7)
    assert "30 s was silent and 30 s was clipped" in report.findings[-1]


def test_relative_levels_are_marked_and_what_is_missing_says_how_to_add_it(archive, audio):
    archive.index(record(audio, 0, sea(120)), model="tiny")
    report = archive.report(audio / "out.html")
    assert (report.calibrated, report.level_unit) == (False, "dB re full scale")
    assert all("relative" in each for each in report.findings if "median" in each)
    for name in ("levels", "spectrum", "days", "hours", "hours_of_day"):
        assert all("full scale" in row["level_unit"] for row in table_of(report, name))
    text = Page(report).text
    assert "µPa" not in text
    assert all(each in text for each in ("--sensitivity", "--ais", "hullsong teach"))
    assert report.left_out.keys() == {"traffic", "source_levels", "hidden_vessels"}
    assert json.loads(report.model_dump_json())["traffic"] is None


@pytest.mark.parametrize(("calibrated_s", "leq_db"), [(90, 144), (30, -26)])
def test_of_two_units_the_one_with_more_effort_is_reported(archive, audio, calibrated_s, leq_db):
    archive.index(record(audio, 0, sea(60)), model="tiny")
    later = record(audio, 1800, sea(calibrated_s, 1))
    archive.index(later, sensitivity=-170, deployed=NOON + HOUR / 2)
    report = archive.report()
    assert report.levels["broadband"].leq_db == pytest.approx(leq_db, abs=0.3)
    assert report.effort.usable_s == max(60, calibrated_s)
    assert report.effort.other_unit_s == min(60, calibrated_s)
    assert any("not to mix units" in each for each in report.warnings)


def test_older_recordings_count_as_unmeasured_and_the_rest_is_reported(archive, audio):
    archive.index(record(audio, 0, sea(70)), model="tiny")
    with archive._store.database.writing() as session:
        session.execute(update(RecordingRow).values(lacks_levels=True))
        session.execute(delete(ClipLevelsRow))
        session.execute(delete(SoundscapeRow))
    report = archive.report(audio / "out.html")
    assert (report.levels, report.peaks, report.effort.unmeasured_s) == ({}, None, 70)
    assert "check --repair" in report.left_out["levels"]
    assert report.left_out["levels"].replace("`", "") in Page(report).text
    archive.index(record(audio, 36_000, sea(40, 1)))
    report = archive.report(after=NOON + timedelta(seconds=20))
    assert (report.effort.usable_s, report.effort.unmeasured_s) == (40, 50)
    assert any("check --repair" in each for each in report.warnings)


def test_a_dead_recorder_still_gets_a_report(archive, audio):
    archive.index(record(audio, 3570, np.zeros(60 * RATE_HZ)), model="tiny")
    report = archive.report(audio / "out.html")
    assert report.findings == ["No audio gave a level: 60 s was silent."]


@pytest.mark.parametrize(("rate_hz", "top_band"), [(250, "100"), (256_000, "100000")])
def test_bands_go_as_far_as_the_sample_rate(archive, audio, rate_hz, top_band):
    archive.index(record(audio, 0, sea(5, rate_hz=rate_hz), rate_hz=rate_hz), model="tiny")
    report = archive.report(audio / "out.html")
    assert list(report.levels)[-1] == top_band
    # White noise has its power spread evenly up to half the sample rate.
    densities_db = [float(row["mean_db"]) for row in table_of(report, "spectrum")]
    assert np.median(densities_db) == pytest.approx(10 * np.log10(0.005 / rate_hz), abs=0.5)


def test_a_real_recording_agrees_with_a_direct_calculation(archive, samples):
    path = samples / "sea/nopp6/NOPP6_EST_20090331_220000_CH10.flac"
    archive.index(path, model="tiny")
    assert_agrees(archive.report(), *soundfile.read(path), 0)


def spectra_of(densities_db):
    sums = SpectrumSums(0, 60 * len(densities_db))
    sums.add(Soundscape(0, 3600, True, None, None, None, densities_db.astype(np.float32)))
    return sums


def test_the_density_gives_the_percentiles_of_the_minutes():
    densities_db = (np.random.default_rng(0).normal(70, 5, (700, 14)) / 0.2).round() * 0.2
    for percent in (5, 50, 95):
        expected_db = np.percentile(densities_db[:, 10:], percent, axis=0)
        assert spectra_of(densities_db).percentile_db(percent) == pytest.approx(
            expected_db, abs=0.3
        )


def test_the_spectrogram_bridges_a_duty_cycle_but_not_an_outage():
    densities_db = np.full((200, 12), np.nan)
    densities_db[:100:10] = densities_db[160::10] = 60
    is_blank = np.isnan(spectra_of(densities_db).spectrogram_db()[:, 0])
    assert np.flatnonzero(is_blank).tolist() == list(range(91, 160))


def test_bad_periods_and_sites_get_a_sentence(archive, audio):
    with pytest.raises(HullsongError, match="is empty"):
        archive.report()
    record(audio / "haro", 0, sea(60))
    record(audio / "haro", 7200, sea(60, 1))
    archive.index(audio / "haro", site="Haro", model="tiny")
    archive.index(record(audio, 0, sea(30, 2)), site="Kiln")
    archive.index(record(audio, 9, sea(30, 3)).rename(audio / "untimed.wav"), site="Lost")
    mistakes = {
        "has no audio from 2024-03-01 13:00 and before": {
            "after": NOON + HOUR,
            "before": "2024-03-01 14:00",
        },
        "has no audio from 2024-03-01 12:10 and": {"after": NOON + HOUR / 6, "before": NOON + HOUR},
        "run from 2024-03-01 12:00 to 2024-03-01 14:01": {"after": "2025-01-01"},
        "no audio from 2023-01-01": {"compare": "2023-01-01/2023-02-01"},
        "earlier than its end": {"after": NOON + HOUR, "before": NOON},
        "no site 'Sooke'": {"site": "Sooke"},
        "No recording at Lost has a time": {"site": "lost"},
    }
    for cause, options in mistakes.items():
        with pytest.raises(HullsongError, match=cause):
            archive.report(audio / "out.html", **options)
    assert not list(audio.glob("out*"))
    report = archive.report()
    assert (report.site, archive.report(site="kiln").effort.usable_s) == ("Haro", 30)
    assert "3 sites. This report is of Haro" in report.warnings[0]
