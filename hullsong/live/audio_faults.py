"""Tell from one clip that a hydrophone or its recorder has failed."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from hullsong.audio.faults import is_clipped, quarter_extremes
from hullsong.audio.sound import Samples, Sound

AudioFault = Literal["silence", "dropouts", "clipping", "mains hum", "electronic noise"]
Powers = NDArray[np.float32]

# This is less than one step of 24-bit audio.
_SILENT_SWING = 1e-7
_SILENT_SHARE = 0.9
_DROPPED_SHARE = 0.1
# The spectrum is taken from this many seconds, spread over the clip, so a bin is 1 Hz wide.
_SECONDS = 8
_FEWEST_SECONDS = 4
_LOWEST_HZ = 20
_LOWEST_RATE_HZ = 1_000
# A grid holds its frequency this closely, and few ships' engines happen to.
_MAINS_HZ = np.add.outer([50, 60], np.linspace(-0.2, 0.2, 21)).ravel()
_HIGHEST_HARMONIC_HZ = 3_000
_LINE_BINS = np.arange(-2, 3)
_FLOOR_BINS = np.r_[-20:-4, 5:21]
_PROMINENT = 10
_FEWEST_HARMONICS = 3
# Hum with this share of the power drowns whatever else there is.
_DROWNING_SHARE = 0.9
# With this share, it is a fault only if what lies between its lines never changes.
_LEADING_SHARE = 0.5
# Octaves of the sea vary from second to second by more than chance alone would give.
_STEADY_RATIO = 1.5
_FLAT_DB = 6
_FAINT_DBFS = -60


def fault_in(sound: Sound) -> AudioFault | None:
    """A clip of under a second has none, and a spectrum needs a few seconds."""
    rate_hz = sound.rate_hz
    seconds = sound.samples[: len(sound.samples) // rate_hz * rate_hz].reshape(-1, rate_hz)
    if not len(seconds) or rate_hz < 8:
        return None
    lowest, highest = quarter_extremes(seconds)
    flat_share = np.mean(highest - lowest < _SILENT_SWING)
    if flat_share >= _DROPPED_SHARE:
        return "silence" if flat_share >= _SILENT_SHARE else "dropouts"
    some = seconds[np.linspace(0, len(seconds) - 1, min(_SECONDS, len(seconds))).astype(int)]
    if is_clipped(some.ravel()):
        return "clipping"
    if len(some) < _FEWEST_SECONDS or rate_hz < _LOWEST_RATE_HZ:
        return None
    return _fault_in_spectra(_powers_of(some))


def _fault_in_spectra(powers: Powers) -> AudioFault | None:
    spectrum = powers.mean(axis=0)
    hum_share, line_bins = _hum_in(spectrum)
    if hum_share >= _DROWNING_SHARE:
        return "mains hum"
    octaves = _octaves_between(line_bins, len(spectrum))
    if _unsteadiness(powers, octaves) > _STEADY_RATIO:
        return None
    if hum_share >= _LEADING_SHARE and len(line_bins) >= _FEWEST_HARMONICS:
        return "mains hum"
    is_faint = spectrum[_LOWEST_HZ:].sum() < 10 ** (_FAINT_DBFS / 10)
    levels = [spectrum[bins].mean() for bins in octaves]
    is_flat = max(levels) < min(levels) * 10 ** (_FLAT_DB / 10)
    return "electronic noise" if is_faint and is_flat else None


def _powers_of(seconds: Samples) -> Powers:
    """(seconds, samples) to (seconds, hertz). A row sums to its second's mean square."""
    size = seconds.shape[1]
    window = 1 - np.cos(np.arange(size, dtype=np.float32) * np.float32(2 * np.pi / size))
    window *= np.float32(np.sqrt(2 / 1.5) / size)
    spectra = fft.rfft((seconds - seconds.mean(axis=1, keepdims=True)) * window)
    powers: Powers = np.square(np.abs(spectra))
    return powers


def _hum_in(spectrum: Powers) -> tuple[float, NDArray[np.intp]]:
    """The share of the power that is in harmonics of the mains, and their (lines, 5) bins."""
    top_hz = min(_HIGHEST_HARMONIC_HZ, len(spectrum) - 1 - _FLOOR_BINS[-1])

    def harmonics(mains_hz: float) -> NDArray[np.intp]:
        return np.rint(np.arange(mains_hz, top_hz, mains_hz)).astype(np.intp)

    centres = harmonics(max(_MAINS_HZ, key=lambda hz: spectrum[harmonics(hz)].sum()))
    floors = np.median(spectrum[centres[:, None] + _FLOOR_BINS], axis=1)
    is_line = spectrum[centres] > _PROMINENT * floors
    bins = centres[is_line, None] + _LINE_BINS
    if is_line.sum() < _FEWEST_HARMONICS and not is_line[0]:
        return 0, bins
    excess = (spectrum[bins] - floors[is_line, None]).sum()
    return float(excess / spectrum[_LOWEST_HZ:].sum()), bins


def _octaves_between(line_bins: NDArray[np.intp], size: int) -> list[NDArray[np.intp]]:
    """The bins of each octave from 25 Hz, below the filters of a recorder or a codec."""
    is_free = np.ones(size, bool)
    is_free[line_bins] = False
    lows = [low for low in 25 * 2 ** np.arange(9) if 2 * low <= 0.8 * size]
    return [low + np.flatnonzero(is_free[low : 2 * low]) for low in lows]


def _unsteadiness(powers: Powers, octaves: list[NDArray[np.intp]]) -> float:
    """How much the octaves vary between seconds, where steady Gaussian noise gives 1."""
    tiny = np.finfo(np.float32).tiny
    whitened, ratios = (powers + tiny) / (powers.mean(axis=0) + tiny), []
    for bins in octaves:
        # Under a Hann window, 1.94 neighbouring bins vary as one.
        ratios.append(whitened[:, bins].mean(axis=1).var(ddof=1) / (1.94 / len(bins)))
    return float(np.sqrt(np.mean(ratios)))
