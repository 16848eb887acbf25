"""A vessel's runs past a site."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import bearing_deg
from hullsong.ais.tracks import Run

# A vessel that stops, or strays out of range, for less than this is on the same passage.
_PAUSE_S = 120.0
_STEP_S = 5.0


@dataclass(frozen=True)
class Approach:
    """A spell under way inside the near radius. Bearing, speed and course are at its closest."""

    start_s: float
    end_s: float
    closest_s: float
    closest_km: float
    bearing_deg: float
    speed_kn: float
    course_deg: float | None


def find_approaches(run: Run, near_km: float) -> Iterator[Approach]:
    track = run.at(np.union1d(np.arange(run.time_s[0], run.time_s[-1], _STEP_S), _turning_s(run)))
    inside = np.flatnonzero(track.is_moving & (track.range_km <= near_km))
    if not len(inside):
        return
    for rows in np.split(inside, np.flatnonzero(np.diff(track.time_s[inside]) > _PAUSE_S) + 1):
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


def _turning_s(run: Run) -> np.typing.NDArray[np.float64]:
    """Every time at which range can be least: the reports, and the nearest point of each leg."""
    origin, leg = run.place_km[:-1], np.diff(run.place_km)
    share = (-(origin * leg.conj()).real / np.maximum(abs(leg) ** 2, 1e-12)).clip(0, 1)
    return np.append(run.time_s, run.time_s[:-1] + share * np.diff(run.time_s))
