"""Find the stretches of a vessel's track in which it passed a site."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hullsong.ais.geodesy import Floats, bearing_deg
from hullsong.ais.reading import DAY_S
from hullsong.ais.tracks import Run

# A vessel that stops, or strays out of range, for less than this is on the same passage.
PAUSE_S = 120.0
_STEP_S = 5.0


@dataclass(frozen=True)
class Approach:
    """A time for which a vessel was under way inside the near radius.

    The bearing, speed and course are those at its closest point of approach.
    """

    start_s: float
    end_s: float
    closest_s: float
    closest_km: float
    bearing_deg: float
    speed_kn: float
    course_deg: float | None


def find_approaches(run: Run, near_km: float) -> Iterator[Approach]:
    if not run.is_moving.any():
        return
    turning_s = _turning_s(run)
    if abs(np.interp(turning_s, run.time_s, run.place_km)).min() > near_km:
        return
    track = run.at(np.union1d(_grid_s(run), turning_s))
    inside = np.flatnonzero(track.is_moving & (track.range_km <= near_km))
    if not len(inside):
        return
    for rows in np.split(inside, np.flatnonzero(np.diff(track.time_s[inside]) > PAUSE_S) + 1):
        closest = rows[np.argmin(abs(track.place_km[rows]))]
        course_deg = float(track.course_deg[closest])
        yield Approach(
            start_s=float(track.time_s[rows[0]]),
            end_s=float(track.time_s[rows[-1]]),
            closest_s=float(track.time_s[closest]),
            closest_km=round(float(abs(track.place_km[closest])), 4),
            bearing_deg=round(float(bearing_deg(track.place_km[[closest]])[0]), 1) % 360,
            speed_kn=round(float(track.speed_kn[closest]), 1),
            course_deg=None if np.isnan(course_deg) else round(course_deg, 1) % 360,
        )


def _grid_s(run: Run) -> Floats:
    """Step through the run, starting afresh at its first report of each UTC day.

    A passage then gets the same figures however many earlier days of the run were loaded.
    """
    anchors_s = run.time_s[np.unique(run.time_s // DAY_S, return_index=True)[1]]
    spans_s = pairwise([*anchors_s, run.time_s[-1]])
    return np.concatenate([np.arange(from_s, to_s, _STEP_S) for from_s, to_s in spans_s])


def _turning_s(run: Run) -> Floats:
    """List the times at which range can be least: each report, and each leg's nearest point."""
    origin, leg = run.place_km[:-1], np.diff(run.place_km)
    share = (-(origin * leg.conj()).real / np.maximum(abs(leg) ** 2, 1e-12)).clip(0, 1)
    return np.append(run.time_s, run.time_s[:-1] + share * np.diff(run.time_s))
