"""A whole clip's spectrum: measuring it and shaping it."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from hullsong.audio.sound import Sound

# Above most flow noise and below most rain and shrimp.
SHIPPING_BAND_HZ = (40, 1000)
_FLOOR_POWER = 1e-20


def band_powers(sound: Sound, edges_hz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean square between each pair of edges, from Hann frames of a second."""
    samples, rate_hz = sound.centred().samples, sound.rate_hz
    frames = np.resize(samples, (max(1, len(samples) // rate_hz), rate_hz))
    window = np.hanning(rate_hz).astype(np.float32)
    per_hz = np.square(np.abs(scipy.fft.rfft(frames * window)), dtype=np.float64).mean(axis=0)
    # The appended zero serves every edge at or above the Nyquist frequency.
    edges = np.ceil(edges_hz).astype(int).clip(0, len(per_hz))
    in_band = np.add.reduceat(np.append(per_hz, 0), edges)[:-1]
    return np.maximum(2 * in_band / (rate_hz * float(window @ window)), _FLOOR_POWER)


def shipping_level_dbfs(sound: Sound) -> float:
    """The level in the band where ships are loudest, relative to full scale."""
    return float(10 * np.log10(band_powers(sound, np.array(SHIPPING_BAND_HZ, float))[0]))


def filtered(sound: Sound, knots_hz: NDArray[np.float64], gain_db: NDArray[np.float64]) -> Sound:
    """With a gain that passes through the knots."""
    count = len(sound.samples)
    size = scipy.fft.next_fast_len(count, real=True)
    log_hz = np.log(scipy.fft.rfftfreq(size, 1 / sound.rate_hz) + 1e-3)
    gain = np.interp(log_hz, np.log(knots_hz), 10 ** (gain_db / 20)).astype(np.float32)
    return Sound(
        scipy.fft.irfft(scipy.fft.rfft(sound.samples, size) * gain, size)[:count], sound.rate_hz
    )
