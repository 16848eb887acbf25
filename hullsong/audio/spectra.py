"""A whole clip's spectrum: measuring it and shaping it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import scipy  # Its submodules are slow to import, and load when they are used.
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hullsong.audio.sound import Samples, Sound

_FLOOR_POWER = 1e-20
# Frames are transformed about this many samples at a time. More would not fit the processor's
# cache, and fewer would have the threads wait more often for the GIL.
_BATCH_SAMPLES = 1 << 19
# SciPy transforms four frames at once, in less time than it takes for two.
_LANES = 4


def frame_powers(
    samples: Samples, size: int, hop: int, fft_size: int | None = None, centre_each: bool = False
) -> Iterator[Samples]:
    """Batches of (frames, bins): the squared spectrum of each Hann frame, not scaled."""
    frames = sliding_window_view(samples, size)[::hop]
    return squared_spectra(frames, hann(size), fft_size, centre_each)


def squared_spectra(
    frames: Samples, window: Samples, fft_size: int | None = None, centre_each: bool = False
) -> Iterator[Samples]:
    """Map (frames, samples) to batches of (frames, bins)."""
    size, fft_size = len(window), fft_size or len(window)
    count = _LANES * max(1, _BATCH_SAMPLES // (_LANES * fft_size))
    padded = np.zeros((min(count, _in_lanes(len(frames))), fft_size), frames.dtype)
    for first in range(0, len(frames), count):
        batch = frames[first : first + count]
        if centre_each:
            batch = batch - np.einsum("ij->i", batch)[:, None] / size
        np.multiply(batch, window, out=padded[: len(batch), :size])
        spectra = scipy.fft.rfft(padded[: _in_lanes(len(batch))])
        parts = spectra[: len(batch)].view(frames.dtype)
        np.square(parts, out=parts)
        yield parts[:, ::2] + parts[:, 1::2]


def _in_lanes(count: int) -> int:
    """Round up to whole lanes, unless a single frame is left over."""
    return count if count % _LANES == 1 else count + -count % _LANES


def band_sums(power: NDArray[np.floating], edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sum (rows, bins) into (rows, bands). Edges count in bins.

    A bin that an edge cuts is shared between the bands that it lies in.
    """
    cut_bins = np.minimum(edges.astype(int), power.shape[1] - 1)
    below_edges = power[:, cut_bins] * (edges - cut_bins)
    whole = np.add.reduceat(power, cut_bins, axis=1)[:, :-1] * (np.diff(cut_bins) > 0)
    return whole + np.diff(below_edges)


def mel_bank(bins_hz: NDArray[np.floating], range_hz: tuple[float, float], bands: int) -> Samples:
    """Return triangular filters on the HTK mel scale, (bins, bands), each with a peak of 1."""
    lowest_hz, highest_hz = range_hz
    corners_hz = np.geomspace(700 + lowest_hz, 700 + highest_hz, bands + 2) - 700
    triangles = [np.interp(bins_hz, corners_hz[at : at + 3], [0, 1, 0]) for at in range(bands)]
    return np.stack(triangles, axis=1, dtype=np.float32)


@lru_cache(maxsize=16)
def hann(size: int) -> Samples:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def band_powers(sound: Sound, edges_hz: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean square between each pair of edges, from Hann frames of a second."""
    samples, rate_hz = sound.centred.samples, sound.rate_hz
    frames = np.resize(samples, (max(1, len(samples) // rate_hz), rate_hz))
    window = np.hanning(rate_hz).astype(np.float32)
    per_hz = np.square(np.abs(scipy.fft.rfft(frames * window)), dtype=np.float64).mean(axis=0)
    # The appended zero serves every edge at or above the Nyquist frequency.
    edges = np.ceil(edges_hz).astype(int).clip(0, len(per_hz))
    in_band = np.add.reduceat(np.append(per_hz, 0), edges)[:-1]
    return np.maximum(2 * in_band / (rate_hz * float(window @ window)), _FLOOR_POWER)


def filtered(sound: Sound, knots_hz: NDArray[np.float64], gain_db: NDArray[np.float64]) -> Sound:
    """With a gain that passes through the knots."""
    count = len(sound.samples)
    size = scipy.fft.next_fast_len(count, real=True)
    log_hz = np.log(scipy.fft.rfftfreq(size, 1 / sound.rate_hz) + 1e-3)
    gain = np.interp(log_hz, np.log(knots_hz), 10 ** (gain_db / 20)).astype(np.float32)
    return Sound(
        scipy.fft.irfft(scipy.fft.rfft(sound.samples, size) * gain, size)[:count], sound.rate_hz
    )
