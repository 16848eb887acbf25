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
# A grid holds its frequency this closely.
_MAINS_HZ, _DRIFTS_HZ = (50, 60), np.linspace(-0.2, 0.2, 41)
_HIGHEST_HARMONIC_HZ = 3_000
_LINE_BINS = np.arange(-2, 3)
_FLOOR_BINS = np.r_[-20:-4, 5:21]
_PROMINENT = 10
_FEWEST_HARMONICS = 3
# Hum with this share of the power drowns whatever else there is.
_DROWNING_SHARE = 0.9
# An open input picks up a buzz, with this many prominent harmonics or more.
_BUZZING_HARMONICS = 25
_OCTAVES_FROM_HZ = [25 * 2**number for number in range(9)]
# Octaves of the sea vary from second to second by more than chance alone would give.
_STEADY_RATIO = 1.5
_FLAT_DB = 6
_FAINT_DBFS = -60
_TINY = np.finfo(np.float32).tiny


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
    powers = _powers_of(some)
    if _is_hum(powers.mean(axis=0)):
        return "mains hum"
    return "electronic noise" if _is_hiss(powers) else None


def _powers_of(seconds: Samples) -> Powers:
    """(seconds, samples) to (seconds, hertz). A row sums to its second's mean square."""
    size = seconds.shape[1]
    window = 1 - np.cos(np.arange(size, dtype=np.float32) * np.float32(2 * np.pi / size))
    window *= np.float32(np.sqrt(2 / 1.5) / size)
    spectra = fft.rfft((seconds - seconds.mean(axis=1, keepdims=True)) * window)
    powers: Powers = np.square(np.abs(spectra))
    return powers


def _is_hum(spectrum: Powers) -> bool:
    """A working hydrophone often hums a little, and so does a ship's generator."""
    centres = _mains_harmonics(spectrum)
    floors = np.median(spectrum[centres[:, None] + _FLOOR_BINS], axis=1)
    is_line = spectrum[centres] > _PROMINENT * floors
    if is_line.sum() >= _BUZZING_HARMONICS:
        return True
    if is_line.sum() < _FEWEST_HARMONICS and not is_line[0]:
        return False
    excess = spectrum[centres[is_line, None] + _LINE_BINS] - floors[is_line, None]
    return bool(excess.sum() >= _DROWNING_SHARE * spectrum[_LOWEST_HZ:].sum())


def _mains_harmonics(spectrum: Powers) -> NDArray[np.intp]:
    """The bins of the comb that fits best. In decibels, the faint high lines count too."""
    top_hz = min(_HIGHEST_HARMONIC_HZ, len(spectrum) - 1 - _FLOOR_BINS[-1])
    levels = np.log(spectrum[: top_hz + _FLOOR_BINS[-1]] + _TINY)
    fits = []
    for nominal_hz in _MAINS_HZ:
        numbers = np.arange(1, int(top_hz / (nominal_hz + _DRIFTS_HZ[-1])) + 1)
        combs = np.rint(np.outer(nominal_hz + _DRIFTS_HZ, numbers)).astype(np.intp)
        best = combs[levels[combs].sum(axis=1).argmax()]
        fits.append(((levels[best] - levels[best + 10]).sum(), best))
    comb: NDArray[np.intp] = max(fits, key=lambda fit: fit[0])[1]
    return comb


def _is_hiss(powers: Powers) -> bool:
    """Faint, white and steady. The octaves stop below the filters of a recorder or a codec."""
    spectrum = powers.mean(axis=0)
    if spectrum[_LOWEST_HZ:].sum() > 10 ** (_FAINT_DBFS / 10):
        return False
    octaves = [slice(low, 2 * low) for low in _OCTAVES_FROM_HZ if 2 * low <= 0.8 * len(spectrum)]
    levels = [spectrum[octave].mean() for octave in octaves]
    if max(levels) >= min(levels) * 10 ** (_FLAT_DB / 10):
        return False
    return _unsteadiness((powers + _TINY) / (spectrum + _TINY), octaves) <= _STEADY_RATIO


def _unsteadiness(whitened: Powers, octaves: list[slice]) -> float:
    """How much the octaves vary between seconds, where steady Gaussian noise gives 1."""
    bands = [whitened[:, octave] for octave in octaves]
    # Under a Hann window, 1.94 neighbouring bins vary as one.
    ratios = [band.mean(axis=1).var(ddof=1) * band.shape[1] / 1.94 for band in bands]
    return float(np.sqrt(np.mean(ratios)))
