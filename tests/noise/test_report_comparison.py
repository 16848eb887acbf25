"""One period beside another."""

from datetime import timedelta

import numpy as np
import pytest

from hullsong.acoustics.histograms import Histograms
from hullsong.analysis.noise.level_changes import compare_levels
from hullsong.analysis.noise.tally import Tally
from hullsong.index.noise.soundscape import BROADBAND, SERIES_COUNT
from tests.making import NOON
from tests.noise.reporting import Page, record, sea, table_of

DAY = timedelta(days=1)


def made_up_days(random, count, mean_db):
    """Days differ far more than an hour's worth of seconds would suggest."""
    days = []
    for day_db in random.normal(mean_db, 3, count):
        levels_db = np.full((300, SERIES_COUNT), np.nan)
        levels_db[:, BROADBAND] = random.normal(day_db, 4, 300)
        days.append(Tally(np.nansum(10 ** (levels_db / 10), axis=0), Histograms.of(levels_db)))
    return days


def test_intervals_hold_the_true_change_about_19_times_in_20():
    random, held, widths_db = np.random.default_rng(0), [], []
    for _ in range(100):
        changes = compare_levels(made_up_days(random, 8, 97), made_up_days(random, 12, 100))
        median = changes["broadband"].percentiles_db["50"]
        held.append(median.low <= -3 <= median.high)
        widths_db.append(median.high - median.low)
    assert sum(held) >= 88
    # The standard error of the difference between the days' means is 1.37 dB.
    assert np.mean(widths_db) == pytest.approx(2 * 2.1 * 1.37, rel=0.2)


def test_a_quieter_week_is_found_and_too_few_days_are_said_to_be(archive, audio):
    for day, gain_db in enumerate([0, 1, -1, 0.5, -0.5, -6, -5, -7, -5.5, -6.5]):
        record(audio, day * 86_400, sea(30, day, gain_db))
    archive.index(audio, model="tiny", sensitivity=-170)
    report = archive.report(
        audio / "out.html", after=NOON + 5 * DAY, compare=(NOON, NOON + 5 * DAY)
    )
    change = report.comparison.level_changes["broadband"].percentiles_db["50"]
    assert change.value == pytest.approx(-6, abs=0.3)
    assert -9 < change.low < -6 < change.high < -3
    assert "this period was clearly quieter" in Page(report).text
    rows = {(row["band"], row["statistic"]): row for row in table_of(report, "level_changes")}
    assert float(rows["broadband", "p50"]["change_high_db"]) == change.high
    assert not any("overlap" in each or "deployment" in each for each in report.warnings)

    archive.index(sensitivity=-160, deployed=NOON + 8 * DAY)
    report = archive.report(after=NOON + 5 * DAY, compare=(NOON + 4 * DAY, NOON + 6 * DAY))
    assert report.comparison.too_few_days
    assert report.comparison.level_changes["63"].leq_db.low is None
    for cause in ("overlap", "one deployment", "too few days"):
        assert any(cause in each for each in report.warnings)


def test_periods_in_different_units_are_not_compared(archive, audio):
    archive.index(record(audio, 0, sea(30)), model="tiny")
    archive.index(record(audio, 86_400, sea(30, 1)), sensitivity=-170, deployed=NOON + DAY)
    report = archive.report(after=NOON + DAY, compare=(NOON, NOON + DAY))
    assert (report.comparison.level_changes, report.comparison.effort.other_unit_s) == ({}, 30)
    assert any("cannot be compared" in each for each in report.findings)
