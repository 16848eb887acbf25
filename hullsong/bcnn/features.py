"""The networks' two front ends, the paper's mel spectrogram and line spectra, up to 2,000 Hz."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hullsong.audio.sound import LOW_BAND_RATE_HZ, Samples, Sound
from hullsong.audio.spectra import frame_powers, hann, mel_bank, squared_spectra
from hullsong.bcnn.settings import Training

# Raise this whenever a front end would change, and keep the old one for the stored classifiers.
VERSION = 1
RATE_HZ = LOW_BAND_RATE_HZ
MEL_BANDS, MEL_FRAMES = 128, 397
LINE_CHANNELS, LINE_BINS = 7, 512
MEL_WINDOW_S = 30
_WINDOW, _FFT_SIZE = 4 * RATE_HZ, 16_384
_BIN_HZ = RATE_HZ / _FFT_SIZE
_EDGES_HZ = np.geomspace(1, RATE_HZ / 2, LINE_BINS + 1)
_CENTRES_HZ = np.sqrt(_EDGES_HZ[1:] * _EDGES_HZ[:-1])
# Below this, recorders differ more than ships do.
_LOWEST_TRUSTED_HZ = 10
# Cavitation is heard through a Butterworth high-pass filter, whose response dies in these taps.
_CAVITATION_FROM_HZ, _CAVITATION_ORDER, _CAVITATION_TAPS = 400, 4, 80
_COMB_STEPS_A_BIN = 8
# The background is a median over this many bins on each side.
_BACKGROUND_REACH = 16

Spectrum = NDArray[np.floating]


def features_of(sound: Sound, settings: Training) -> NDArray[np.float16]:
    """Features are rounded as the training cache rounds them, so indexing sees the same values."""
    front_end = line_spectra if settings.network == "lines" else paper_mel
    return front_end(sound).astype(np.float16)


def paper_mel(sound: Sound) -> Samples:
    """Return ln(mel + 1e-6) of the middle 30 s, looped if short, as (397 frames, 128 bands)."""
    samples, size = sound.centred.resampled(RATE_HZ).samples, MEL_WINDOW_S * RATE_HZ
    samples = np.resize(samples[max(0, len(samples) - size) // 2 :], size)
    # The paper uses Hann windows of 250 ms, every 75 ms.
    powers = squared_spectra(sliding_window_view(samples, 1024)[::300], np.pad(hann(1000), 12))
    return np.log(np.sqrt(np.concatenate([*powers])) @ _paper_bank() + 1e-6)


@cache
def _paper_bank() -> Samples:
    return mel_bank(np.fft.rfftfreq(1024, 1 / RATE_HZ), (10, 2000), MEL_BANDS)


def line_spectra(sound: Sound) -> Samples:
    """Return (7 channels, 512 bins) on one logarithmic axis from 1 Hz, whatever the gain.

    The channels are what a sonar analyst reads: the broad spectrum, how unsteady it is, the narrow
    lines (LOFAR), the lines in the envelope (DEMON), each set of lines summed over harmonics, which
    peaks at the shaft or blade rate, and the frequency itself.
    """
    samples = sound.low_band.samples
    background_db, lines_db = _background_and_lines(samples)
    _, beats_db = _background_and_lines(np.abs(_cavitation(samples)))
    trusted_hz = np.maximum(_CENTRES_HZ, _LOWEST_TRUSTED_HZ)
    broad_db = background_db[(trusted_hz / _BIN_HZ).astype(int)]
    channels = [
        (broad_db - np.median(broad_db[_CENTRES_HZ > 20])).clip(-50, 50) / 15,
        _unsteadiness_db(samples, trusted_hz) / 3,
        _peaks(lines_db) / 6,
        _peaks(beats_db) / 6,
        _comb(lines_db, harmonics=16) / 2,
        _comb(beats_db, harmonics=4) / 3,
        np.linspace(-1, 1, LINE_BINS),
    ]
    return np.stack(channels, dtype=np.float32)


def _cavitation(samples: Samples) -> Samples:
    """Filter in blocks, as one product. SciPy's filters take most of a second to import."""
    taps = _CAVITATION_TAPS
    padded = np.pad(samples, (taps, -len(samples) % taps))
    blocks = np.ascontiguousarray(sliding_window_view(padded, 2 * taps)[::taps])
    return (blocks @ _cavitation_filter()).ravel()[: len(samples)]


@cache
def _cavitation_filter() -> Samples:
    """Return the matrix that maps a block and the one before it to the filtered block."""
    order, taps = _CAVITATION_ORDER, _CAVITATION_TAPS
    # This is the bilinear transform of the analogue filter.
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(1024)) / np.tan(np.pi * _CAVITATION_FROM_HZ / RATE_HZ)
    poles = np.exp(1j * np.pi * (2 * np.arange(order) + order + 1) / (2 * order))
    impulse = np.fft.irfft(np.prod(s[:, None] / (s[:, None] - poles), axis=1))
    lags = taps + np.arange(taps) - np.arange(2 * taps)[:, None]
    return np.where(lags >= 0, impulse[lags], 0).astype(np.float32)


def _background_and_lines(samples: Samples) -> tuple[Spectrum, Spectrum]:
    """Return the spectrum's running median over 8 Hz, and how far each bin stands above it."""
    size = min(len(samples), _WINDOW)
    power = _densities(samples, size, size - 2 * size // 3, _FFT_SIZE).mean(axis=0)
    level_db = 10 * np.log10(power + 1e-12)
    background_db = _running_median(level_db)
    return background_db, (level_db - background_db).clip(-3, 24)


def _running_median(values: Spectrum) -> Spectrum:
    """SciPy's median filter gives the same, but is slower and holds the GIL.

    Two neighbours' windows differ by one value each, so what they share is sorted once.
    """
    reach = _BACKGROUND_REACH
    padded = np.pad(values, (reach, reach + len(values) % 2), "symmetric")
    pairs = sliding_window_view(padded, 2 * reach + 2)[::2]
    shared = np.sort(pairs[:, 1:-1])
    medians = pairs[:, [0, -1]].clip(shared[:, reach - 1, None], shared[:, reach, None])
    return medians.ravel()[: len(values)]


def _unsteadiness_db(samples: Samples, at_hz: Spectrum) -> Spectrum:
    """Return mean over median power in time. Calls and pulses raise it, and machinery does not."""
    power = np.sort(np.ascontiguousarray(_densities(samples, 512, 256, 512).T) / RATE_HZ)
    median = (power[:, (power.shape[1] - 1) // 2] + power[:, power.shape[1] // 2]) / 2
    ratio = (power.mean(axis=1) + 1e-12) / (median + 1e-12)
    return np.interp(at_hz, np.fft.rfftfreq(512, 1 / RATE_HZ), (10 * np.log10(ratio)).clip(0, 15))


def _densities(samples: Samples, size: int, hop: int, fft_size: int) -> Samples:
    """Return one-sided power densities, (frames, bins), for a sample rate of 1."""
    power = np.concatenate([*frame_powers(samples, size, hop, fft_size, centre_each=True)])
    power[:, 1:-1] *= 2
    return power / np.square(hann(size)).sum()


def _peaks(excess_db: Spectrum) -> Spectrum:
    return np.maximum.reduceat(excess_db, np.rint(_EDGES_HZ[:-1] / _BIN_HZ).astype(int))


def _comb(excess_db: Spectrum, harmonics: int) -> Spectrum:
    """Average the excess at multiples of each fundamental. One strong line counts for little."""
    teeth_db = np.append(excess_db.clip(max=10), 0)[_comb_bins(harmonics)]
    return teeth_db.mean(axis=0).reshape(LINE_BINS, -1).max(axis=1)


@cache
def _comb_bins(harmonics: int) -> NDArray[np.int64]:
    """Return bins as (harmonics, fundamentals). Any past the spectrum point just after its end."""
    fundamentals_hz = np.geomspace(_EDGES_HZ[0], _EDGES_HZ[-1], _COMB_STEPS_A_BIN * LINE_BINS)
    bins = np.rint(np.outer(np.arange(1, harmonics + 1), fundamentals_hz) / _BIN_HZ).astype(int)
    return bins.clip(max=_FFT_SIZE // 2 + 1)
