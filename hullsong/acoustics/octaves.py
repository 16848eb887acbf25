"""The median level of each minute in a few octave bands, which short sounds do not move."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.mixture import power_of
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import CENTRES_HZ, Decibels

STEP_S = 60
# The three decidecade bands of each octave from 31.5 Hz to 4 kHz.
_OCTAVES = np.arange(4, 28).reshape(-1, 3)
_MOST_OCTAVES, _FEWEST_OCTAVES = 6, 2
_FEWEST_SECONDS = 5


@dataclass(frozen=True)
class Minutes:
    """The minutes of the clock that have levels. `time_s` is the middle of their usable seconds."""

    time_s: Floats
    effort_s: NDArray[np.integer]
    bands: NDArray[np.integer]  # (octaves, 3): numbers of decidecade bands.
    levels_db: Floats  # (octaves, minutes)

    @property
    def hz(self) -> Floats:
        return CENTRES_HZ[self.bands[:, 1]]


def in_minutes(start_s: Floats, bands_db: Decibels) -> Minutes | None:
    """Reduce seconds, (seconds, decidecade bands), which are NaN where they have no level.

    The highest octaves are kept, as they fall off fastest with range. None if there are too few.
    """
    is_reached = ~np.isnan(bands_db[:, _OCTAVES[:, -1]])
    # Where sample rates differ, the octaves are those that a tenth of the seconds reach.
    octaves = np.flatnonzero(is_reached.sum(axis=0) > is_reached[:, 0].sum() / 10)[-_MOST_OCTAVES:]
    if len(octaves) < _FEWEST_OCTAVES:
        return None
    is_usable, bands = is_reached[:, octaves[_FEWEST_OCTAVES - 1]], _OCTAVES[octaves]
    start_s, powers = start_s[is_usable], power_of(bands_db[is_usable][:, bands]).sum(axis=2)
    _, minutes, effort_s = np.unique(start_s // STEP_S, return_inverse=True, return_counts=True)
    table = np.full((len(bands), len(effort_s), STEP_S), np.nan, np.float32)
    table[:, minutes, (start_s % STEP_S).astype(int)] = powers.T
    middles = (~np.isnan(table)).sum(axis=2, keepdims=True) // 2
    medians = np.take_along_axis(np.sort(table), middles, axis=2)[..., 0].astype(float)
    time_s, kept = np.bincount(minutes, start_s + 0.5) / effort_s, effort_s >= _FEWEST_SECONDS
    if not (has_levels := ~np.isnan(medians[:, kept]).all(axis=1)).any():
        return None
    levels_db = 10 * np.log10(medians[has_levels][:, kept])
    return Minutes(time_s[kept], effort_s[kept], bands[has_levels], levels_db)
