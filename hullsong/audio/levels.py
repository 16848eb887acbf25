"""Sound levels in decidecade bands, from 10 Hz up."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from hullsong.audio.sound import Samples, Sound
from hullsong.audio.spectra import frame_powers, hann

Decibels = NDArray[np.floating]
# ISO 18405's bands are a tenth of a decade wide, and go by rounded names.
CENTRES_HZ = 10 ** (np.arange(10, 61) / 10)
NOMINAL_HZ = [
    step * 10**decade
    for decade in range(6)
    for step in (10, 12.5, 16, 20, 25, 31.5, 40, 50, 63, 80)
][: len(CENTRES_HZ)]
EDGES_HZ = 10 ** (np.arange(9.5, 61) / 10)
# Above most flow noise and below most rain and shrimp: the bands from 40 Hz to 1 kHz.
SHIPPING_BANDS = slice(6, 21)
FLOOR_POWER = 1e-20


def band_levels_dbfs(sound: Sound) -> Decibels:
    """The mean square in each band, where a constant of 1 would be 0 dB.

    The last value is the part of a band that lies below half the sample rate. It counts towards
    the broadband level, but is not that band's level.
    """
    return levels_of_frames_dbfs(welch_frames(sound), sound.rate_hz)


def welch_frames(sound: Sound) -> Iterator[Samples]:
    """Batches of (frames, hertz): the squared spectra of a Hann frame each half second."""
    return frame_powers(at_least_a_second(sound.centred), sound.rate_hz, sound.rate_hz // 2)


def at_least_a_second(sound: Sound) -> Samples:
    """A decoder may leave the shortest clip a little under a second, and then it is looped."""
    samples, size = sound.samples, sound.rate_hz
    return np.resize(samples, size) if len(samples) < size else samples


def levels_of_frames_dbfs(frames: Iterable[Samples], size: int) -> Decibels:
    total, count, window = np.zeros(size // 2 + 1), 0, hann(size)
    for powers in frames:
        total, count = total + powers.sum(axis=0), count + len(powers)
    per_hz = total / count
    # Summed from the top, where the sea is quietest, so that rounding does not bury it.
    above = np.append(np.cumsum(per_hz[::-1])[::-1], 0) * 2 / (size * float(window @ window))
    in_band = -np.diff(np.interp(edges_up_to_nyquist_hz(size) + 0.5, np.arange(len(above)), above))
    return 10 * np.log10(np.maximum(in_band, FLOOR_POWER))


def edges_up_to_nyquist_hz(rate_hz: int) -> NDArray[np.float64]:
    """The last band is the one that holds half the sample rate."""
    return EDGES_HZ[: np.searchsorted(EDGES_HZ, rate_hz / 2) + 1]


def total_db(levels_db: Decibels) -> Decibels:
    """Of the bands along the last axis."""
    return 10 * np.log10(np.sum(10 ** (levels_db / 10), axis=-1))


def is_silence(levels_dbfs: Decibels) -> NDArray[np.bool_]:
    """Whether every band along the last axis is at the floor, as in a run of one sample value."""
    return (levels_dbfs < 10 * np.log10(FLOOR_POWER) + 0.01).all(axis=-1)


def shipping_level_db(levels_db: Decibels) -> float:
    """In the bands where ships are loudest, as far as the sample rate reaches."""
    return float(total_db(levels_db[SHIPPING_BANDS] if len(levels_db) > 6 else levels_db))


def band_number(hz: float) -> int:
    """Of the band that holds the frequency."""
    return int(np.searchsorted(EDGES_HZ, hz)) - 1


def band_name(number: int) -> str:
    return str(NOMINAL_HZ[number]).removesuffix(".0")
