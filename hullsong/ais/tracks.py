"""A vessel's reports as unbroken runs, and where it was between them."""

from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats, Places, Position, bearing_deg, direction

# The slowest transponders report every 3 minutes, so this forgives one lost report.
MAX_GAP_S = 420.0
# Moored boats jitter by up to 1 knot.
MOORED_KN = 1.0
# A track's points are rows of these, in order of time. Unknown speeds and courses are NaN.
POINT_COLUMNS = ("time_s", "lat", "lon", "speed_kn", "course_deg")
_FASTEST_KN = 100.0
# Receivers stamp reports a few seconds out, which makes short steps look impossibly fast.
_STEP_SLACK_KM = 0.5
_SPEED_BASELINE_S = 60.0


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


def merge_points(*tracks: Floats) -> Floats:
    """Merge tracks in order of time. Of several reports with one time, the first is kept."""
    points = np.concatenate(tracks)
    return points[np.unique(points[:, 0], return_index=True)[1]]


def split_runs(points: Floats, site: Position) -> list[Run]:
    """Break a track at long silences and impossible jumps, after dropping lone wild fixes."""
    time_s, lat, lon, speed_kn, course_deg = points.T
    place_km = site.to_plane(lat, lon)
    jumps = _jumps(time_s, place_km)
    kept = np.flatnonzero(~(np.append(jumps, False) & np.append(False, jumps)))
    breaks = _jumps(time_s[kept], place_km[kept]) | (np.diff(time_s[kept]) > MAX_GAP_S)
    return [
        _completed(Run(time_s[rows], place_km[rows], speed_kn[rows], course_deg[rows]))
        for rows in np.split(kept, np.flatnonzero(breaks) + 1)
    ]


def _jumps(time_s: Floats, place_km: Places) -> np.typing.NDArray[np.bool_]:
    reach_km = np.diff(time_s) * _FASTEST_KN * KM_PER_S_PER_KNOT + _STEP_SLACK_KM
    return np.abs(np.diff(place_km)) > reach_km


def _completed(run: Run) -> Run:
    """Work out the speeds and courses that were not reported from the positions around them."""
    earlier, later = run.at(run.time_s - _SPEED_BASELINE_S), run.at(run.time_s + _SPEED_BASELINE_S)
    with np.errstate(invalid="ignore"):  # A run of one report has no velocity.
        velocity = (later.place_km - earlier.place_km) / (later.time_s - earlier.time_s)
    return Run(
        run.time_s,
        run.place_km,
        np.where(np.isnan(run.speed_kn), np.abs(velocity) / KM_PER_S_PER_KNOT, run.speed_kn),
        np.where(np.isnan(run.course_deg), bearing_deg(velocity), run.course_deg),
    )
