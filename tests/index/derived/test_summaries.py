from datetime import timedelta

import numpy as np
import pytest

from tests.making import NOON, noise, tone, write


def write_at(folder, start, *parts, **options):
    return write(folder / f"rec_{start:%Y%m%d_%H%M%S}.wav", *parts, **options)


@pytest.mark.parametrize(("step_h", "least_columns"), [(0.3, 15), (11, 60), (290, 120)])
def test_the_overview_is_the_mean_of_every_clip_at_any_scale(archive, audio, step_h, least_columns):
    """These spans are read as single clips, as stored hours and as stored days."""
    gains = np.random.default_rng(0).uniform(0.1, 2, (24, 3))
    for number, own in enumerate(gains):
        start = NOON + timedelta(hours=step_h * number, seconds=-1)
        write_at(audio, start, *(gain * noise(1, number) for gain in own), subtype="FLOAT")
    archive.index(audio, clip_s=1, model="tiny", sensitivity=-170)
    halfway = NOON + timedelta(hours=step_h * 12, seconds=0.5)
    archive.index(deployed=halfway, sensitivity=-160)
    clips = sorted((archive.clip(n) for n in range(1, 73)), key=lambda clip: clip.start)
    after, before = clips[2].start, clips[-2].start  # Both cut into a file.
    overview = archive.overview(after=after, before=before)
    assert (overview.start, overview.end) == (after, before)
    assert len(overview.columns) >= least_columns
    ends = [column.start for column in overview.columns[1:]] + [before]
    for column, end in zip(overview.columns, ends, strict=True):
        inside = [clip for clip in clips if column.start <= clip.start < end]
        if not inside:
            assert (column.levels_db, column.clip_id) == ([], None)
            continue
        power = 10 ** (np.array([list(clip.levels.bands_db.values()) for clip in inside]) / 10)
        assert column.levels_db == pytest.approx(10 * np.log10(power.mean(axis=0)), abs=0.06)
        assert column.clip_id == inside[power.sum(axis=1).argmax()].clip_id


def test_an_overview_of_calibrated_and_uncalibrated_times_is_relative(archive, audio):
    for day in (0, 1):
        write_at(audio, NOON + timedelta(days=day), tone(2, 1000, seed=day))
    archive.index(audio, model="tiny")
    archive.index(deployed=NOON + timedelta(hours=9), sensitivity=-170)
    both, later = archive.overview(), archive.overview(after=NOON + timedelta(hours=9))
    assert (both.level_unit, later.level_unit) == ("dB re full scale", "dB re 1 µPa")
    peaks_db = [max(column.levels_db) for column in both.columns if column.clip_id]
    assert peaks_db == [-13.5, -13.5]
    assert max(later.columns[0].levels_db) == 156.5


def test_flags_and_effort_need_no_classifier(archive, audio):
    just_before_one = NOON + timedelta(minutes=59, seconds=50)
    parts = noise(30), np.zeros(30 * 8000), (40 * noise(30)).clip(-1, 1), noise(3, 1)
    write_at(audio, just_before_one, *parts)
    write_at(audio, just_before_one + timedelta(seconds=20), noise(15, 2))  # 10 s of it overlap.
    write(audio / "undated.wav", noise(5, 3))
    report = archive.index(audio, model="tiny")
    assert [archive.clip(n).flags for n in range(1, 5)] == [[], ["silent"], ["clipped"], ["short"]]
    assert (report.classifier, report.sites[0].effort_s) == (None, 30 + 5 + 3)
