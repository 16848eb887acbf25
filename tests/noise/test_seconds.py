"""The levels of each second, against direct calculations."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal

from hullsong.acoustics.histograms import Histograms
from hullsong.acoustics.measuring import ClipSeconds, State, measure_seconds, measure_spectra
from hullsong.acoustics.packing import packed_db, unpacked_db
from hullsong.audio.levels import EDGES_HZ, band_number, total_db, welch_frames
from hullsong.audio.sound import Sound
from tests.making import RATE_HZ, noise, tone

PERCENTS = [5, 50, 95]


def sound_of(*parts, rate_hz=RATE_HZ):
    return Sound(np.concatenate(parts).astype(np.float32), rate_hz)


def spectra_of(sound, start_s=0):
    states = measure_seconds(sound).states
    return measure_spectra(list(welch_frames(sound)), sound.rate_hz, states, start_s)


def filtered_levels_db(samples, rate_hz, band):
    """As a sound level meter has them: a band filter, and then each second's mean square."""
    sos = signal.butter(8, EDGES_HZ[band : band + 2], "bandpass", fs=rate_hz, output="sos")
    in_band = signal.sosfilt(sos, samples - samples.mean())
    return 10 * np.log10(np.square(in_band).reshape(-1, rate_hz).mean(axis=1))


def test_a_tone_has_its_mean_square_in_its_band_and_its_amplitude_as_the_peak():
    seconds = measure_seconds(sound_of(tone(3, 125) + 0.2))
    assert seconds.bands_dbfs[:, band_number(125)] == pytest.approx(-13.47, abs=0.05)
    assert seconds.peaks_dbfs == pytest.approx(-10.4, abs=0.15)
    assert (seconds.bands_dbfs[:, band_number(250)] < -65).all()


@pytest.mark.parametrize("rate_hz", [200, 1001, 44_100])
def test_each_second_has_its_own_level_at_any_sample_rate(rate_hz):
    gains_db = np.array([0, -40, -10, -55, -3])
    parts = [tone(1, 60, rate_hz=rate_hz) * 10 ** (db / 20) for db in gains_db]
    seconds = measure_seconds(sound_of(*parts, noise(0.6, rate_hz=rate_hz), rate_hz=rate_hz))
    assert total_db(seconds.bands_dbfs) == pytest.approx(gains_db - 13.47, abs=0.3)


@pytest.mark.parametrize(
    "name", ["pypam/67416073.210610034155.flac", "mars/MARS-20150910T000000Z-2kHz.flac"]
)
def test_percentiles_of_real_audio_agree_with_a_filter_bank(samples, name):
    audio, rate_hz = soundfile.read(samples / "sea" / name)
    audio = audio[: len(audio) // rate_hz // 30 * 30 * rate_hz]
    clips = (sound_of(part, rate_hz=rate_hz) for part in audio.reshape(-1, 30 * rate_hz))
    stored = [ClipSeconds.unpacked(measure_seconds(clip).packed()).bands_dbfs for clip in clips]
    ours_db = sum(map(Histograms.of, stored[1:]), Histograms.of(stored[0])).percentiles_db(PERCENTS)
    for band in map(band_number, (63, 125, 250, 630)):
        direct_db = np.percentile(filtered_levels_db(audio, rate_hz, band), PERCENTS)
        assert ours_db[band] == pytest.approx(direct_db, abs=0.5)


def test_a_dropout_and_a_clipped_second_are_marked_and_left_out_of_the_spectrum():
    overload = (40 * noise(1, 1)).clip(-0.9, 0.9)
    faulty = sound_of(noise(2), noise(0.4), np.zeros(RATE_HZ * 6 // 10), overload, noise(20, 2))
    states = measure_seconds(faulty).states
    assert states.tolist() == [0, 0, State.SILENT, State.CLIPPED, *[0] * 20]
    white_db = 10 * np.log10(0.05**2 / (RATE_HZ / 2))
    assert spectra_of(faulty).densities_dbfs[0, 10:].mean() == pytest.approx(white_db, abs=0.1)


def test_a_clip_has_a_spectrum_for_each_minute_of_the_clock_that_it_is_in():
    spectra = spectra_of(sound_of(tone(12, 100), tone(18, 200)), start_s=48)
    assert spectra.spans_s.tolist() == [[0, 12], [12, 30]]
    assert spectra.densities_dbfs.argmax(axis=1).tolist() == [100, 200]
    assert spectra.densities_dbfs[[0, 1], [200, 100]].max() < -85


@given(arrays(float, (3, 5), elements=st.floats(-200, 300) | st.just(np.nan)))
def test_packing_moves_no_level_by_over_a_tenth_of_a_decibel(levels_db):
    np.testing.assert_allclose(unpacked_db(packed_db(levels_db)), levels_db, rtol=0, atol=0.1001)


def test_histograms_add_up_to_the_percentiles_of_all_their_levels():
    random = np.random.default_rng(0)
    hours_db = [random.normal(mean, 6, (3600, 2)) for mean in (80, 120, 95)]
    hours_db[1][:, 1] = np.nan
    total = Histograms.of(np.full((5, 2), np.nan))
    assert np.isnan(total.percentiles_db(PERCENTS)).all()
    for each in hours_db:
        total += Histograms.unpacked(Histograms.of(each).packed())
    direct_db = np.nanpercentile(np.concatenate(hours_db), PERCENTS, axis=0).T
    assert total.percentiles_db(PERCENTS) == pytest.approx(direct_db, abs=0.1)
