"""How far each moment of a sound rises above that sound's own steady background.

The bands and frames are the same at every sample rate, so any two sounds can be compared.
"""

from functools import cache

import numpy as np
import scipy  # Its submodules are slow to import, and load when they are used.
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hullsong.audio.sound import Sound, to_frames
from hullsong.audio.spectra import hann, squared_spectra

# (rows, frames). Each band has a row for tones, and after all those, a row for broadband sound.
Contrast = NDArray[np.float32]

HOP_S, _FRAME_S = 0.064, 0.256
_HIGHEST_RATE_HZ = 32_000
# The bands are even in width below the knee, and even in pitch above it.
_KNEE_HZ = 150.0
BANDS_HZ = np.geomspace(10 + _KNEE_HZ, 15_000 + _KNEE_HZ, 168) - _KNEE_HZ
ROWS_HZ = np.tile(BANDS_HZ, 2)
# The lower part of a band's levels tells of its noise, even if calls fill a third of the time.
_NOISE_QUANTILES, _THEIR_DEVIATIONS_APART, _LEAST_DEVIATION_DB = (0.15, 0.4, 0.6), 1.29, 0.3
# A tone rises above this many bands around it, and a knock does not.
_SURROUNDING_BANDS = 11
# In deviations of the noise. What is louder than the last counts no more for it.
_FAINTEST_TONE, _FAINTEST_BROADBAND, _LOUDEST = 0.75, 2.0, 8.0
_BROADBAND_SHARE = 0.5
# A made-up or cleaned sound has no background, so it is given one this far under its peak.
DEEPEST_FLOOR = 1e-4


def contrast_of(sound: Sound) -> Contrast:
    """Frame n is centred on n * HOP_S. Bands above half of the sample rate are 0."""
    level_db = _levels_db(sound)
    # NumPy sorts several times faster than it picks quantiles out of unsorted rows.
    low, usual, high = np.quantile(np.sort(level_db), _NOISE_QUANTILES, axis=1, keepdims=True)
    deviation_db = scipy.ndimage.uniform_filter1d(high - low, 5, axis=0) / _THEIR_DEVIATIONS_APART
    rise = ((level_db - usual) / deviation_db.clip(_LEAST_DEVIATION_DB)).clip(0)
    broad = scipy.ndimage.uniform_filter1d(rise, _SURROUNDING_BANDS, axis=0)
    tones, broadband = (
        np.log1p(each.clip(0, _LOUDEST))
        for each in (rise - broad - _FAINTEST_TONE, broad - _FAINTEST_BROADBAND)
    )
    return np.concatenate([tones, _BROADBAND_SHARE * broadband], dtype=np.float32)


def within(band_hz: tuple[float, float] | None) -> NDArray[np.bool_]:
    """Return (rows, 1): the rows that a range of pitches touches, or all of them for None."""
    low, high = BANDS_HZ.searchsorted(band_hz or (0, np.inf))
    bands = np.arange(len(ROWS_HZ))[:, None] % len(BANDS_HZ)
    return (bands >= low - 1) & (bands <= high)


def _levels_db(sound: Sound) -> NDArray[np.float32]:
    rate_hz = min(sound.rate_hz, _HIGHEST_RATE_HZ)
    samples, size = sound.levelled(1).resampled(rate_hz).samples, to_frames(_FRAME_S, rate_hz)
    starts = (np.arange(0, len(samples) / rate_hz, HOP_S) * rate_hz).astype(int)
    frames = sliding_window_view(np.pad(samples, (size // 2, size), "reflect"), size)[starts]
    fft_size = scipy.fft.next_fast_len(size, real=True)
    bank = _bank(fft_size, rate_hz)
    power = np.hstack([bank @ each.T for each in squared_spectra(frames, hann(size), fft_size)])
    power = scipy.ndimage.uniform_filter1d(power, 3, axis=1).clip(0)
    floor = DEEPEST_FLOOR * power.max(axis=1, keepdims=True) + 1e-10 * power.max() + 1e-20
    return 10 * np.log10(power + floor)


@cache
def _bank(size: int, rate_hz: int) -> "scipy.sparse.csr_array":
    """Return triangular filters, (bands, bins), none narrower than a bin."""
    bins_hz = np.fft.rfftfreq(size, 1 / rate_hz)
    widths_hz = np.maximum(1.5 * np.gradient(BANDS_HZ), bins_hz[1])
    bank = (1 - np.abs(bins_hz - BANDS_HZ[:, None]) / widths_hz[:, None]).clip(0)
    bank[0.48 * rate_hz < BANDS_HZ] = 0
    return scipy.sparse.csr_array(bank / bank.sum(axis=1, keepdims=True).clip(1), dtype=np.float32)
