"""The mosaic at each sample rate, and its batched twin for a GPU."""

import numpy as np
import pytest
import soxr
import torch

from hullsong.audio.sound import Sound
from hullsong.bcnn.features import line_spectra
from hullsong.clapp.backbones.mosaic import mosaics
from hullsong.clapp.mosaic import analyses, mosaic, windows_of
from tests.making import noise, tone


def calling(seconds, rate_hz, seed=0):
    samples = noise(seconds, seed, rate_hz) + 0.05
    call = tone(0.5, 700, seed, rate_hz)
    samples[len(samples) // 2 :][: len(call)] += call
    return Sound(samples.astype(np.float32), rate_hz)


@pytest.mark.parametrize("rate_hz", [32_000, 44_100, 48_000])
def test_a_rate_that_is_not_resampled_gives_the_picture_of_one_that_is(rate_hz):
    sound = calling(30, rate_hz)
    difference_db = np.abs(mosaic(sound) - mosaic(sound.resampled(30_000)))
    assert difference_db.mean() < 0.1


@pytest.mark.parametrize("gain", [1e-12, 1e11])
def test_the_gain_leaves_the_picture_alone(gain):
    sound = calling(8, 32_000)
    scaled = Sound(sound.samples * np.float32(gain), sound.rate_hz)
    np.testing.assert_allclose(mosaic(scaled), mosaic(sound), atol=0.01)


def test_a_high_rate_is_decimated_once_for_both_models(monkeypatch):
    sound, read_rates_hz, resample = calling(3, 256_000), [], soxr.resample

    def noting(samples, from_hz, to_hz):
        read_rates_hz.append(from_hz)
        return resample(samples, from_hz, to_hz)

    monkeypatch.setattr(soxr, "resample", noting)
    mosaic(sound)
    line_spectra(sound)
    assert read_rates_hz.count(256_000) == 1
    direct = sound.levelled(1).resampled(4_000).samples
    np.testing.assert_allclose(sound.low_band.samples[50:-50], direct[50:-50], atol=1e-3)


def test_a_batch_of_mixed_lengths_and_rates_gives_each_clips_own_mosaic():
    shapes = (30, 32_000), (1, 8_000), (30, 32_000), (45, 2_000), (7, 44_100), (30, 8_000)
    sounds = [calling(*shape, seed) for seed, shape in enumerate(shapes)]
    sounds.append(Sound(np.zeros(8_000, np.float32), 8_000))
    windows = [analyses(window) for sound in sounds for window in windows_of(sound)]
    expected = np.concatenate([mosaic(sound) for sound in sounds])
    np.testing.assert_allclose(mosaics(windows, torch.device("cpu")), expected, atol=0.1)
