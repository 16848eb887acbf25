"""Measure a clip for the noise report: each second's levels, and a spectrum for each minute."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.bands import MILLIDECADES
from hullsong.acoustics.packing import packed_db, packed_integers, unpacked_db, unpacked_integers
from hullsong.audio.faults import is_clipped, quarter_extremes
from hullsong.audio.levels import (
    FLOOR_POWER,
    Decibels,
    at_least_a_second,
    edges_up_to_nyquist_hz,
    welch_frames,
)
from hullsong.audio.sound import Samples, Sound
from hullsong.audio.spectra import band_sums, hann, squared_spectra

# A Hann window would weigh only the middle of a second, and widen the spread of the levels.
_TAPERED_SHARE = 0.25


class State(IntEnum):
    """Whether a second has a level, and if not, why. These numbers are stored."""

    USABLE = 0
    SILENT = 1
    CLIPPED = 2
    MISSING = 3
    # There is audio, but an older version indexed it without these levels.
    UNMEASURED = 4


@dataclass(frozen=True)
class ClipSeconds:
    """Each whole second of a clip. The last band is only the part below half the sample rate."""

    states: NDArray[np.int8]
    peaks_dbfs: Decibels
    bands_dbfs: Decibels  # (seconds, decidecade bands)

    def packed(self) -> bytes:
        return packed_db(np.vstack([self.states, self.peaks_dbfs, self.bands_dbfs.T]))

    @classmethod
    def unpacked(cls, packed: bytes) -> "ClipSeconds":
        rows = unpacked_db(packed)
        return cls(np.rint(rows[0]).astype(np.int8), rows[1], rows[2:].T)


@dataclass(frozen=True)
class ClipSpectra:
    """The mean spectrum of each part of a clip. A new part starts with each minute of the clock."""

    spans_s: NDArray[np.integer]  # (parts, 2): its first second in the clip, and its end.
    densities_dbfs: Decibels  # (parts, hybrid millidecade bands)

    def packed(self) -> tuple[bytes, bytes]:
        return packed_integers(self.spans_s), packed_db(self.densities_dbfs)

    @classmethod
    def unpacked(cls, spans: bytes, densities: bytes) -> "ClipSpectra":
        return cls(unpacked_integers(spans), unpacked_db(densities))


class Powers(NamedTuple):
    """A clip's squared spectra, each in batches of (frames, hertz)."""

    welch_frames: Iterable[Samples]
    seconds: Iterable[Samples]


def powers_of(sound: Sound) -> Powers:
    """Nothing is transformed until its batch is asked for."""
    seconds = squared_spectra(_in_seconds(sound.centred), tukey(sound.rate_hz))
    return Powers(welch_frames(sound), seconds)


def measure_seconds(sound: Sound, powers: Powers | None = None) -> ClipSeconds:
    raw = _in_seconds(sound)
    lowest, highest = quarter_extremes(raw)
    offset = sound.samples[0] - sound.centred.samples[0]
    peaks = np.maximum(highest - offset, offset - lowest).max(axis=1)
    edges = np.minimum(edges_up_to_nyquist_hz(sound.rate_hz) + 0.5, sound.rate_hz // 2 + 1)
    sums = [band_sums(power, edges) for power in (powers or powers_of(sound)).seconds]
    bands_dbfs = _in_db(np.concatenate(sums) * _scale(tukey(sound.rate_hz)))
    return ClipSeconds(_states(raw, lowest, highest), _in_db(peaks**2), bands_dbfs)


def _states(seconds: Samples, lowest: Samples, highest: Samples) -> NDArray[np.int8]:
    """A dropout leaves a run of one value. Only a second at the clip's extremes can be clipped."""
    states = np.full(len(seconds), State.USABLE, np.int8)
    at_limit = ((lowest == lowest.min()) | (highest == highest.max())).any(axis=1)
    states[[row for row in np.flatnonzero(at_limit) if is_clipped(seconds[row])]] = State.CLIPPED
    states[(lowest == highest).any(axis=1)] = State.SILENT
    return states


def measure_spectra(
    frames: Sequence[Samples],
    rate_hz: int,
    states: NDArray[np.int8],
    start_s: float,
    across_start: Samples | None = None,
) -> ClipSpectra:
    """Average the clip's Welch frames, which come in batches, over its usable seconds.

    `across_start` is the frame that it shares with the clip before, which counts in this one.
    """
    next_minute = round(-start_s % 60) or 60
    bounds = [0, *range(next_minute, len(states), 60), len(states)]
    spans_s = np.array(list(pairwise(bounds)))
    halves = np.arange(sum(map(len, frames)))
    if across_start is not None and next_minute < 60:
        frames, halves = [across_start, *frames], np.append(0, halves)
    first_s, last_s = halves // 2, (halves + 1) // 2
    is_usable = np.append(states == State.USABLE, [False, False])
    is_inside = (spans_s[:, :1] <= first_s) & (last_s < spans_s[:, 1:])
    weights = (is_inside & is_usable[first_s] & is_usable[last_s]).astype(np.float32)
    batch_weights = np.split(
        weights, np.cumsum([len(batch) for batch in frames[:-1]], dtype=int), 1
    )
    total = np.sum([own @ batch for own, batch in zip(batch_weights, frames, strict=True)], axis=0)
    edges_hz = MILLIDECADES.edges_hz[: MILLIDECADES.count_below(rate_hz / 2) + 1]
    densities = band_sums(total, edges_hz + 0.5) * _scale(hann(rate_hz)) / np.diff(edges_hz)
    counts = weights.sum(axis=1)
    return ClipSpectra(
        spans_s[counts > 0], _in_db(densities[counts > 0] / counts[counts > 0, None])
    )


def frame_across(before: Samples, sound: Sound) -> Samples | None:
    """The Welch frame with the sound's start in its middle, unless what came before is faulty."""
    size = sound.rate_hz
    before, after = before[-(size // 2) :], sound.samples[: size - size // 2]
    if len(before) + len(after) < size or not np.ptp(before) or is_clipped(before):
        return None
    return next(welch_frames(Sound(np.concatenate([before, after]), size)))


def _in_seconds(sound: Sound) -> Samples:
    """Return the whole seconds as (seconds, samples)."""
    size, samples = sound.rate_hz, at_least_a_second(sound)
    return samples[: len(samples) // size * size].reshape(-1, size)


@lru_cache(maxsize=16)
def tukey(size: int) -> Samples:
    """SciPy's would bring in all of its filters, which are slow to import."""
    from_edge = np.minimum(steps := np.arange(size) + 0.5, size - steps) / size
    return (np.sin(np.pi * np.minimum(from_edge / _TAPERED_SHARE, 0.5)) ** 2).astype(np.float32)


def _scale(window: Samples) -> float:
    """Turns a second's squared spectrum into its mean square in each hertz."""
    return 2 / (len(window) * float(window @ window))


def _in_db(power: Decibels) -> Decibels:
    return 10 * np.log10(np.maximum(power, FLOOR_POWER))
