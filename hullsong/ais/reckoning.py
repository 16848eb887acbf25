"""Where each vessel probably was, also before, between and after its reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats, Places, direction
from hullsong.ais.tracks import Run
from hullsong.ais.traffic import LONGEST_DOUBT_S, Traffic


@dataclass(frozen=True)
class Visit:
    """One vessel's runs, in order, from when it came until it left."""

    mmsi: int
    runs: list[Run]

    @cached_property
    def reports(self) -> Run:
        columns = zip(*(vars(run).values() for run in self.runs), strict=True)
        return Run(*map(np.concatenate, columns))

    @property
    def closest_s(self) -> float:
        return float(self.reports.time_s[self.reports.range_km.argmin()])

    def at(self, time_s: Floats) -> Run:
        """A gap is bridged by a straight line. Beyond its ends, the vessel holds its course."""
        reports = self.reports
        then = reports.at(time_s)
        place_km = np.where(time_s < then.time_s, _reckoned_km(reports, 0, time_s), then.place_km)
        place_km = np.where(time_s > then.time_s, _reckoned_km(reports, -1, time_s), place_km)
        is_lost = abs(time_s - then.time_s) > LONGEST_DOUBT_S
        speed_kn = np.where(is_lost, 0, np.nan_to_num(then.speed_kn))
        return Run(time_s, place_km, speed_kn, then.course_deg)

    def is_unheard_within(self, radius_km: float, time_s: Floats) -> NDArray[np.bool_]:
        """Tell when it sent no position, and may have been under way inside the radius."""
        then = self.at(time_s)
        is_unheard = np.ones(len(time_s), bool)
        for run in self.runs:
            is_unheard &= (time_s < run.time_s[0]) | (time_s > run.time_s[-1])
        is_near = then.range_km <= radius_km
        for earlier, later in pairwise(self.runs):
            # It may have held its course for a while, and then turned back.
            in_gap = (earlier.time_s[-1] < time_s) & (time_s < later.time_s[0])
            for run, end in ((earlier, -1), (later, 0)):
                is_near |= in_gap & (abs(_reckoned_km(run, end, time_s)) <= radius_km)
        return is_unheard & is_near & then.is_moving


def visits_during(traffic: Traffic, from_s: float, to_s: float) -> Iterator[Visit]:
    """Yield the visits under way that the reports of this span show, in order of MMSI."""
    radius_km = traffic.waters.clear_km
    for mmsi, track in sorted(traffic.tracks.items()):
        chains: list[list[Run]] = []
        for whole in track.runs:
            rows = slice(*whole.time_s.searchsorted([from_s, to_s]))
            if rows.start == rows.stop:
                continue
            run = Run(*(column[rows] for column in vars(whole).values()))
            if going_on := [runs for runs in chains if _goes_on(runs[-1], run, radius_km)]:
                going_on[-1].append(run)
            else:
                chains.append([run])
        visits = (Visit(mmsi, runs) for runs in chains)
        yield from (visit for visit in visits if visit.reports.is_moving.any())


def _goes_on(earlier: Run, later: Run, radius_km: float) -> bool:
    """Runs that overlap are of two vessels. One that sailed away comes back on a new visit."""
    came_back = _heads_away(earlier, -1, radius_km) and _heads_away(later, 0, radius_km)
    return bool(0 < later.time_s[0] - earlier.time_s[-1] <= LONGEST_DOUBT_S) and not came_back


def _heads_away(run: Run, end: int, radius_km: float) -> bool:
    """Whether this end of the run lies outside the radius, and points away from it."""
    beyond_s = run.time_s[end] + np.array([0, 1 if end else -1])
    range_km, next_km = abs(_reckoned_km(run, end, beyond_s))
    return bool(radius_km < range_km < next_km)


def _reckoned_km(run: Run, end: int, time_s: Floats) -> Places:
    """Dead reckoning from the first or the last report. With no course, the vessel stays there."""
    velocity = direction(run.course_deg[end]) * run.speed_kn[end] * KM_PER_S_PER_KNOT
    moved_km = np.nan_to_num(velocity) * run.is_moving[end] * (time_s - run.time_s[end])
    return run.place_km[end] + moved_km
