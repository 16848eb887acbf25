"""The stored levels follow every change to an archive."""

from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import delete, update

from hullsong.acoustics.measuring import State
from hullsong.db import noise_store
from hullsong.db.site_store import load_sites
from hullsong.db.tables import ClipLevelsRow, RecordingRow, SoundscapeRow
from hullsong.index.noise import update as noise_update
from hullsong.index.noise.seconds import load_seconds_and_spectra
from hullsong.index.noise.soundscape import BROADBAND, load_soundscapes
from tests.making import HERE, NOON, noise, voyage, write, write_ais

RATE_HZ = 1000
NOON_S = NOON.timestamp()
# Of `noise`, from 9 Hz up.
NOISE_DBFS = 20 * np.log10(0.05) - 0.08


def record(folder, start_s, *parts, prefix="rec"):
    name = f"{prefix}_{NOON + timedelta(seconds=start_s):%Y%m%d_%H%M%S}.wav"
    return write(folder / name, *parts, rate_hz=RATE_HZ)


def sea(seconds, seed=0, gain=1):
    return gain * noise(seconds, seed, RATE_HZ)


def at_site(archive, load, from_s=-86_400, to_s=86_400):
    with archive._store.database.reading() as session:
        (site,) = load_sites(session).values()
        return tuple(load(session, site, NOON_S + from_s, NOON_S + to_s))


def hours_of(archive, *span_s):
    """Each hour's start after noon, its usable seconds and its Leq."""
    return [
        (hour.start_s - NOON_S, usable_s, round(10 * np.log10(hour.energy[BROADBAND] / usable_s)))
        for hour in at_site(archive, load_soundscapes, *span_s)
        if (usable_s := hour.states_s[State.USABLE])
    ]


def change(archive, *statements):
    with archive._store.database.writing() as session:
        for statement in statements:
            session.execute(statement)


def test_seconds_count_in_their_own_hour_and_a_period_may_start_anywhere(archive, audio):
    archive.index(record(audio, -20, sea(20), sea(45, 1, gain=0.1)), model="tiny")
    assert hours_of(archive) == [(-3600, 20, -26), (0, 45, -46)]
    assert hours_of(archive, -5, 7) == [(-5, 5, -26), (0, 7, -46)]
    assert hours_of(archive, 10, 13) == [(10, 3, -46)]
    _, spectra = at_site(archive, load_seconds_and_spectra)
    assert (spectra.start_s - NOON_S).tolist() == [-60, 0]
    assert spectra.effort_s.tolist() == [20, 45]
    expected_db = 10 * np.log10(np.array([0.05, 0.005]) ** 2 / (RATE_HZ / 2))
    assert spectra.densities_db[:, 5:].mean(axis=1) == pytest.approx(expected_db, abs=0.2)


def test_a_knock_between_two_clips_counts_in_its_minute_as_any_other(archive, audio):
    for minute, at_s in enumerate((30, 20)):
        samples = sea(60, minute, gain=0.001)
        samples[at_s * RATE_HZ] = 0.9
        record(audio, 60 * minute, samples)
    archive.index(audio, model="tiny")
    between_db, within_db = at_site(archive, load_seconds_and_spectra)[1].densities_db[:, 5:]
    assert between_db == pytest.approx(within_db, abs=0.3)


def test_overlapping_recordings_count_once_and_the_sound_one_fills_a_fault(archive, audio):
    record(audio, 0, sea(30), np.zeros(30 * RATE_HZ), sea(30, 1, gain=60).clip(-1, 1))
    record(audio, 15, sea(30, 2), prefix="other")
    archive.index(audio, model="tiny")
    (hour,) = at_site(archive, load_soundscapes)
    assert hour.states_s.tolist() == [45, 15, 30, 3510, 0]
    assert hour.histograms.percentiles_db([50])[BROADBAND] == pytest.approx(NOISE_DBFS, abs=0.2)
    assert at_site(archive, load_seconds_and_spectra)[1].effort_s.tolist() == [45]


def test_levels_follow_a_sensitivity_a_clock_growth_and_removal(archive, audio):
    whole = sea(70)
    archive.index(record(audio, 0, whole[: 40 * RATE_HZ]), site="Haro", model="tiny")
    archive.index(record(audio, 0, whole))
    assert hours_of(archive) == [(0, 70, -26)]
    archive.index(site="Haro", sensitivity=-170)
    assert hours_of(archive) == [(0, 70, 144)]
    (batch,) = archive.library.batches()
    archive.library.correct_times(batch_id=batch.batch_id, clock_shift_s=10 * 3600 - 25.3)
    assert hours_of(archive) == [(9 * 3600, 25, 144), (10 * 3600, 45, 144)]
    assert at_site(archive, load_seconds_and_spectra)[1].effort_s.sum() == 70
    assert archive.check().problems == []
    archive.index(record(audio / "more", 0, sea(5, 1)), site="Haro", clock_shift_s=0)
    archive.remove(next(audio.glob("*.wav")))
    assert hours_of(archive) == [(0, 5, 144)]


def test_an_hour_is_split_where_another_instrument_takes_over(archive, audio):
    archive.index(record(audio, 0, sea(60)), site="Haro", model="tiny")
    archive.index(site="Haro", sensitivity=-160, deployed=NOON + timedelta(seconds=30))
    assert hours_of(archive) == [(0, 30, -26), (30, 30, 134)]
    assert [hour.is_calibrated for hour in at_site(archive, load_soundscapes)] == [False, True]


def test_only_a_change_that_bears_on_levels_works_them_out_again(archive, audio, monkeypatch):
    log = write_ais(audio / "ais.csv", voyage(257000001, 0))
    archive.index(record(audio, 0, sea(60)), ais=log, at=HERE, model="tiny")
    filled = []
    monkeypatch.setattr(noise_update, "_fill_block", lambda *block: filled.append(block))
    archive.undo_review(archive.review(1, "rain").review_id)
    archive.index(audio, ais=log)
    assert (filled, hours_of(archive)) == ([], [(0, 60, -26)])
    archive.index(ais=write_ais(log, voyage(257000002, 0)))
    assert filled


def test_a_run_that_is_stopped_leaves_no_stale_hour_and_the_next_goes_on(archive, audio):
    def stop(progress):
        if progress.stage == "Summing up noise":
            raise KeyboardInterrupt

    archive.index(record(audio, 0, sea(10)), model="tiny")
    with pytest.raises(KeyboardInterrupt):
        archive.index(record(audio, 60, sea(10, 1)), on_progress=stop)
    assert hours_of(archive) == []
    assert "noise figures" in archive.check().problems[0].description
    archive.index(audio)
    assert hours_of(archive) == [(0, 20, -26)]


@pytest.mark.parametrize("by_indexing", [False, True])
def test_recordings_without_levels_gain_them_and_are_not_embedded(archive, audio, by_indexing):
    archive.index(record(audio, 15, sea(70)), model="tiny")
    before = at_site(archive, load_seconds_and_spectra)[1]
    older = update(RecordingRow).values(lacks_levels=True)
    change(archive, delete(ClipLevelsRow), delete(SoundscapeRow), older)
    assert "check --repair" in archive.status().warnings[-1]
    states = at_site(archive, load_seconds_and_spectra)[0].states
    assert np.count_nonzero(states == State.UNMEASURED) == 70
    if by_indexing:
        assert archive.index(audio).embedded_clips == 0
    else:
        assert len(archive.check(repair=True).repaired) == 1
    assert (archive.status().warnings, archive.check().problems) == ([], [])
    assert hours_of(archive) == [(0, 70, -26)]
    after = at_site(archive, load_seconds_and_spectra)[1]
    np.testing.assert_array_equal(after.densities_db, before.densities_db)


@pytest.mark.parametrize(
    "damage",
    [
        delete(SoundscapeRow),
        update(SoundscapeRow).values(histograms=b"torn"),
        update(SoundscapeRow).values(end_s=0),
        update(ClipLevelsRow).values(seconds=b"torn"),
        delete(ClipLevelsRow).filter_by(clip_id=2),
    ],
)
def test_check_finds_and_mends_lost_or_damaged_levels(archive, audio, damage):
    archive.index(record(audio, 0, sea(70)), model="tiny")
    change(archive, damage)
    assert archive.check().problems
    assert archive.check(repair=True).problems == []
    assert hours_of(archive) == [(0, 70, -26)]
    with archive._store.database.reading() as session:
        assert noise_store.outdated_blocks(session) == []
