"""A front end that shows CLAP 30 s, down to 10 Hz, in one pass.

The tower reads its input as four strips of 256 frames, meant to be the quarters of 10 s. Here two
strips hold the clip's most salient 5 s as CLAP was trained to see them, the third holds the whole
clip pooled in time, and the fourth holds the whole clip from 10 to 1,000 Hz, where ships' lines and
the great whales are and where CLAP's own bands are too few and too wide.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hullsong.audio.sound import WIDE_BAND_RATE_HZ, Samples, Sound
from hullsong.audio.spectra import frame_powers, hann, mel_bank
from hullsong.clapp.windowing import MOSAIC_WINDOWING, spread_windows

BANDS, STRIP_FRAMES, _FRAMES_PER_S = 64, 256, 100
WINDOW_FRAMES = MOSAIC_WINDOWING.window_s * _FRAMES_PER_S
_MEL_RANGE_HZ, _LOW_RANGE_HZ = (50.0, 14_000.0), (10.0, 1_000.0)
# By sample rate, a frame that is quick to transform and within 0.5% of CLAP's own 21.3 ms.
_MEL_FFT_SIZES = {WIDE_BAND_RATE_HZ: 640, 32_000: 684, 44_100: 945, 48_000: 1_024}
# The low bands are even in width below this and even in pitch above it.
_LOW_KNEE_HZ = 40.0
_LOW_RATE_HZ, _LOW_FFT_SIZE = 2_500, 1_280
# Frames of half a second change little in 10 ms, so only one in this many is worked out.
_LOW_STRIDE = 4
_BANDS_A_PART = 16
# The first is a frame's power over all bands in everyday audio. Empty bands read as the second.
USUAL_TOTAL_POWER, FLOOR_POWER = 10 ** (33 / 10), 10 ** (-65 / 10)
# Audio with less power than this is not raised to the usual level.
LEAST_TOTAL_POWER = 1e-30
# Salience is judged on the means of this many frames.
SMOOTHED_FRAMES = 8
# The background is a median over this many bands.
BACKGROUND_BANDS = 9
# The tower's input has a deviation of 35 dB, in which a call 5 dB above the sea is lost.
CONTRAST, CONTRAST_RANGE_DB = 2.5, (-15, 25)


class Bank:
    """Filters as (bins from 0 Hz, bands). Each reads a few bins, so they are applied in parts."""

    def __init__(self, weights: Samples) -> None:
        self.weights = weights
        self._parts = []
        for first in range(0, BANDS, _BANDS_A_PART):
            bands = slice(first, first + _BANDS_A_PART)
            read = np.flatnonzero(weights[:, bands].any(axis=1))
            bins = slice(read[0], read[-1] + 1)
            self._parts.append((bins, bands, weights[bins, bands].copy()))

    def applied(self, spectra: Samples) -> Samples:
        """Map (frames, bins) to (frames, bands)."""
        power = np.empty((len(spectra), BANDS), np.float32)
        for bins, bands, weights in self._parts:
            np.matmul(spectra[:, bins], weights, out=power[:, bands])
        return power


class Analysis(NamedTuple):
    """A sound, and how to turn it into band powers."""

    sound: Sound
    fft_size: int
    bank: Bank
    stride: int = 1

    @property
    def hop(self) -> int:
        return self.stride * self.sound.rate_hz // _FRAMES_PER_S

    @property
    def frame_count(self) -> int:
        """The number of frames of 10 ms, with those that the stride passes over."""
        return (len(self.sound.samples) - self.fft_size) * self.stride // self.hop + 1


def mosaic(sound: Sound) -> Samples:
    """Return (windows, 1024 frames, 64 bands) in decibels, with a window for each 30 s."""
    return np.stack([_strips(*map(_band_power, analyses(each))) for each in windows_of(sound)])


def windows_of(sound: Sound) -> list[Sound]:
    size = MOSAIC_WINDOWING.window_s * sound.rate_hz
    if len(sound.samples) > MOSAIC_WINDOWING.stretch * size:
        return [Sound(each, sound.rate_hz) for each in spread_windows(sound.samples, size)]
    return [Sound(sound.samples[:size], sound.rate_hz) if len(sound.samples) > size else sound]


def analyses(window: Sound) -> tuple[Analysis, Analysis]:
    """Return the analysis into CLAP's mel bands, and the one into the low bands."""
    wide = window.wide_band
    if wide.rate_hz not in _MEL_FFT_SIZES:
        wide = wide.resampled(WIDE_BAND_RATE_HZ)
    return (
        Analysis(wide, _MEL_FFT_SIZES[wide.rate_hz], _mel_bank(wide.rate_hz)),
        Analysis(window.low_band.resampled(_LOW_RATE_HZ), _LOW_FFT_SIZE, _low_bank(), _LOW_STRIDE),
    )


def _strips(mel: Samples, low: Samples) -> Samples:
    return np.concatenate([_most_salient(mel), _overview(mel), _overview(low)])


def _band_power(analysis: Analysis) -> Samples:
    """Return power as (frames, bands), scaled to the level of everyday audio."""
    sound, fft_size, bank, stride = analysis
    batches = frame_powers(sound.samples, fft_size, analysis.hop)
    power = np.concatenate([bank.applied(each) for each in batches])
    if stride > 1:
        before, after, share = between_frames(analysis)
        power = power[before] * (1 - share) + power[after] * share
    return power * np.float32(USUAL_TOTAL_POWER / max(power.sum() / len(power), LEAST_TOTAL_POWER))


def between_frames(analysis: Analysis) -> tuple[NDArray[np.int64], NDArray[np.int64], Samples]:
    """For each frame, return the worked-out frames around it and the later one's share."""
    before, steps = np.divmod(np.arange(analysis.frame_count), analysis.stride)
    share = (steps / analysis.stride).astype(np.float32)
    return before, np.minimum(before + 1, before[-1]), share[:, None]


def _most_salient(power: Samples) -> Samples:
    """Return the two strips' worth of frames that rise most above the clip's background."""
    size, step = 2 * STRIP_FRAMES, SMOOTHED_FRAMES
    if len(power) <= size:
        return _decibels(np.resize(power, (size, BANDS)))
    smooth_db = _decibels(power[: len(power) // step * step].reshape(-1, step, BANDS).mean(axis=1))
    rise_db = (smooth_db - _median(smooth_db.T)).clip(min=0)
    rise = (rise_db * rise_db * rise_db).sum(axis=1)
    first = step * int(np.correlate(rise, salience_taper()).argmax())
    return _decibels(power[first : first + size])


def salience_taper() -> Samples:
    """The taper puts a short call in the middle, and not at whichever edge chance favours."""
    return np.sqrt(hann(2 * STRIP_FRAMES // SMOOTHED_FRAMES))


def _overview(power: Samples) -> Samples:
    """Pool all 30 s into one strip, with calls and lines raised from a smooth background."""
    frames, weights = _pooling()
    level_db = _decibels((weights @ power.take(frames, axis=0, mode="wrap"))[:, 0])
    steady_db = np.pad(_median(level_db.T), BACKGROUND_BANDS // 2, "edge")
    background_db = _median(sliding_window_view(steady_db, BACKGROUND_BANDS))
    return background_db + CONTRAST * (level_db - background_db).clip(*CONTRAST_RANGE_DB)


@cache
def _pooling() -> tuple[NDArray[np.int64], Samples]:
    """Return the frames that each of a strip's frames averages, and their weights."""
    edges = np.arange(STRIP_FRAMES + 1)[:, None] * WINDOW_FRAMES / STRIP_FRAMES
    frames = edges[:-1].astype(int) + np.arange(WINDOW_FRAMES // STRIP_FRAMES + 2)
    is_inside = frames < edges[1:]
    return frames, (is_inside / is_inside.sum(axis=1, keepdims=True)).astype(np.float32)[:, None]


def _median(rows: Samples) -> Samples:
    """Of two middle values this takes the lower, as torch does."""
    return np.sort(rows, axis=1)[:, (rows.shape[1] - 1) // 2]


def _decibels(power: Samples) -> Samples:
    return 10 * np.log10(power + FLOOR_POWER)


@cache
def _mel_bank(rate_hz: int) -> Bank:
    """The lowest bands are narrower than a bin, so each is given the gain that CLAP's has."""

    def bank_at(rate_hz: int) -> Samples:
        bins_hz = np.fft.rfftfreq(_MEL_FFT_SIZES[rate_hz], 1 / rate_hz)
        return mel_bank(bins_hz[bins_hz < _MEL_RANGE_HZ[1]], _MEL_RANGE_HZ, BANDS)

    bank = bank_at(rate_hz)
    return Bank(bank * bank_at(WIDE_BAND_RATE_HZ).sum(axis=0) / bank.sum(axis=0))


@cache
def _low_bank() -> Bank:
    warped = np.log(np.fft.rfftfreq(_LOW_FFT_SIZE, 1 / _LOW_RATE_HZ) + _LOW_KNEE_HZ)
    low, high = np.log(np.add(_LOW_RANGE_HZ, _LOW_KNEE_HZ))
    position = (warped - low) / (high - low) * (BANDS - 1)
    bank = (1 - np.abs(position[position < BANDS, None] - np.arange(BANDS))).clip(min=0)
    return Bank(bank.astype(np.float32))
