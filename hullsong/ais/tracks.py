"""A vessel's reports as unbroken runs, and where it was between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hullsong.ais.geodesy import (
    KM_PER_S_PER_KNOT,
    Floats,
    Places,
    Position,
    bearing_deg,
    direction,
    rough_distance_km,
)
from hullsong.ais.strands import MAX_GAP_S as MAX_GAP_S
from hullsong.ais.strands import Fixes, Rows

# Moored boats jitter by up to 1 knot.
MOORED_KN = 1.0
# A track's points are rows of these, in order of time. Unknown speeds and courses are NaN.
POINT_COLUMNS = ("time_s", "lat", "lon", "speed_kn", "course_deg")
# A table may give times to the minute, in which a fast vessel goes this far.
_SAME_PLACE_KM = 1.5
# Reports that differ by more are taken for those of two vessels, and both are kept.
_LARGEST_CORRECTION_KM = 3.0
_FEWEST_CORRECTED = 3
SPEED_BASELINE_S = 60.0


@dataclass(frozen=True)
class Run:
    """A series of one vessel's reports, close enough in time to interpolate between."""

    time_s: Floats
    place_km: Places
    speed_kn: Floats
    course_deg: Floats

    def at(self, time_s: Floats) -> "Run":
        """Interpolate the run at these times. A time outside it gives the nearer end."""
        heading = np.interp(time_s, self.time_s, direction(self.course_deg))
        return Run(
            time_s.clip(self.time_s[0], self.time_s[-1]),
            np.interp(time_s, self.time_s, self.place_km),
            np.interp(time_s, self.time_s, self.speed_kn),
            bearing_deg(heading),
        )

    @property
    def range_km(self) -> Floats:
        return np.abs(self.place_km)

    @property
    def is_moving(self) -> np.typing.NDArray[np.bool_]:
        return self.speed_kn > MOORED_KN


@dataclass(frozen=True)
class Track:
    """All that one MMSI reported. Its runs overlap in time where two vessels share the MMSI."""

    fixes: Fixes
    runs: list[Run]
    strays: Rows

    @classmethod
    def from_points(cls, points: Floats, site: Position) -> "Track":
        time_s, lat, lon, speed_kn, course_deg = points.T
        fixes = Fixes(time_s, site.to_plane(lat, lon), speed_kn)
        strands, strays = fixes.strands()
        runs = [
            _completed(Run(time_s[rows], fixes.place_km[rows], speed_kn[rows], course_deg[rows]))
            for rows in strands
        ]
        return cls(fixes, runs, strays)

    @cached_property
    def shared_spans_s(self) -> list[tuple[float, float]]:
        """List the spans in which two runs were going on at once."""
        spans_s, until_s = [], -np.inf
        for run in self.runs:
            if run.time_s[0] < (to_s := min(until_s, run.time_s[-1])):
                spans_s.append((float(run.time_s[0]), float(to_s)))
            until_s = max(until_s, run.time_s[-1])
        return spans_s


def merge_points(*tracks: Floats) -> Floats:
    """Merge tracks in order of time. Of several reports with one time and place, keep the first."""
    points, kept = np.concatenate(tracks), [np.empty((0, len(POINT_COLUMNS)))]
    if (np.diff(points[:, 0]) > 0).all():
        return points
    while len(points):
        _, firsts, first_of_row = np.unique(points[:, 0], return_index=True, return_inverse=True)
        kept.append(points[firsts])
        points = points[_apart_km(points, points[firsts][first_of_row]) > _SAME_PLACE_KM]
    merged = np.concatenate(kept)
    return merged[np.lexsort(merged.T[2::-1])]


def without_corrected(older: Floats, newer: Floats) -> Floats:
    """Drop the older reports if the newer ones repeat their very times, at places not far off."""
    if not (len(older) and len(newer)):
        return older
    from_s, to_s = max(older[0, 0], newer[0, 0]), min(older[-1, 0], newer[-1, 0])
    in_older, in_newer = ((from_s <= each[:, 0]) & (each[:, 0] <= to_s) for each in (older, newer))
    is_correction = (
        in_older.sum() >= _FEWEST_CORRECTED
        and np.array_equal(older[in_older, 0], newer[in_newer, 0])
        and _apart_km(older[in_older], newer[in_newer]).max() <= _LARGEST_CORRECTION_KM
    )
    return older[~in_older] if is_correction else older


def split_runs(points: Floats, site: Position) -> list[Run]:
    """Break a track at long silences and between vessels, and drop lone wild fixes."""
    return Track.from_points(points, site).runs


def _apart_km(points: Floats, others: Floats) -> Floats:
    return rough_distance_km(points[:, 1], points[:, 2], others[:, 1], others[:, 2])


def _completed(run: Run) -> Run:
    """Work out the speeds and courses that were not reported from the positions around them."""
    if not (np.isnan(run.speed_kn).any() or np.isnan(run.course_deg).any()):
        return run
    earlier, later = run.at(run.time_s - SPEED_BASELINE_S), run.at(run.time_s + SPEED_BASELINE_S)
    with np.errstate(invalid="ignore"):  # A run of one report has no velocity.
        velocity = (later.place_km - earlier.place_km) / (later.time_s - earlier.time_s)
    return Run(
        run.time_s,
        run.place_km,
        np.where(np.isnan(run.speed_kn), np.abs(velocity) / KM_PER_S_PER_KNOT, run.speed_kn),
        np.where(np.isnan(run.course_deg), bearing_deg(velocity), run.course_deg),
    )
