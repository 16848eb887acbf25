"""Distributions of levels, which can be added up where percentiles cannot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.packing import STEP_DB, packed_integers, unpacked_integers
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import Decibels


@dataclass(frozen=True)
class Histograms:
    """For each of several series, how many levels round to each multiple of `STEP_DB`."""

    first_step: int
    counts: NDArray[np.integer]  # (series, steps)

    @classmethod
    def of(cls, levels_db: Decibels) -> "Histograms":
        """From (times, series), in which NaN is no level."""
        has_level, series_count = ~np.isnan(levels_db), levels_db.shape[1]
        steps = np.rint(levels_db[has_level] / STEP_DB).astype(int)
        first, last = (int(steps.min()), int(steps.max())) if len(steps) else (0, -1)
        width = last - first + 1
        cells = np.nonzero(has_level)[1] * width + steps - first
        counts = np.bincount(cells, minlength=series_count * width)
        return cls(first, counts.reshape(series_count, width))

    @property
    def levels_db(self) -> Floats:
        """The level at each step."""
        return (self.first_step + np.arange(self.counts.shape[1], dtype=float)) * STEP_DB

    def __add__(self, other: "Histograms") -> "Histograms":
        """The sum has as many series as the longer of the two."""
        filled = [each for each in (self, other) if each.counts.size] or [self]
        first = min(each.first_step for each in filled)
        end = max(each.first_step + each.counts.shape[1] for each in filled)
        counts = np.zeros((max(len(self.counts), len(other.counts)), end - first), np.int32)
        for each in filled:
            series, width = each.counts.shape
            counts[:series, each.first_step - first :][:, :width] += each.counts
        return Histograms(first, counts)

    def percentiles_db(self, percents: Sequence[float]) -> Floats:
        """(series, percents): the level that so many percent are below. NaN for an empty series.

        Levels are taken to be spread evenly within their step.
        """
        found_db = np.full((len(self.counts), len(percents)), np.nan)
        for series in np.flatnonzero(self.counts.any(axis=1)):
            steps = np.flatnonzero(self.counts[series])
            counts = self.counts[series, steps]
            totals = np.cumsum(counts)
            wanted = np.asarray(percents) / 100 * totals[-1]
            at = totals.searchsorted(wanted)
            within = 0.5 - (totals[at] - wanted) / counts[at]
            found_db[series] = (self.first_step + steps[at] + within) * STEP_DB
        return found_db

    def packed(self) -> bytes:
        """Counts must be under 32,768, as an hour's seconds are."""
        firsts = np.full((len(self.counts), 1), self.first_step)
        return packed_integers(np.hstack([firsts, self.counts]))

    @classmethod
    def unpacked(cls, packed: bytes) -> "Histograms":
        rows = unpacked_integers(packed)
        return cls(int(rows[0, 0]), rows[:, 1:])
