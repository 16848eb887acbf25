"""A passage as AIS shows it: the window in which it is measured, and how steadily it sailed."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hullsong.acoustics.source_levels import half_window_s
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats
from hullsong.ais.tracks import Run
from hullsong.db import passage_store
from hullsong.index.noise import reasons
from hullsong.index.noise.block import Block
from hullsong.taxonomy.vessels import Vessel

# Many logs keep one report a minute, so this forgives one lost report.
_LONGEST_AIS_GAP_S = 150
_WIDEST_TURN_DEG = 20
# The larger of these. A tenth of the speed is worth 2.5 dB.
_LARGEST_CHANGE_KN, _LARGEST_CHANGE_SHARE = 1.0, 0.1
# A window of a few seconds holds too few reports to show a manoeuvre.
_SHORTEST_HALF_WATCH_S = 30


@dataclass(frozen=True)
class Passing:
    passage_id: int
    clip_id: int
    vessel: Vessel
    closest_s: float
    closest_m: float
    speed_kn: float
    hydrophone_depth_m: float  # Zero if it is not known.
    run: Run | None  # The unbroken reports around its closest approach.

    @property
    def slant_range_m(self) -> float:
        return math.hypot(self.closest_m, self.hydrophone_depth_m)

    @cached_property
    def window_s(self) -> tuple[float, float]:
        half_s = half_window_s(self.slant_range_m, self.speed_kn)
        return self.closest_s - half_s, self.closest_s + half_s

    def range_m(self, time_s: Floats) -> Floats:
        """Along the surface. Where AIS does not reach, the ship is taken to have held its way."""
        along_km = (time_s - self.closest_s) * self.speed_kn * KM_PER_S_PER_KNOT
        reckoned_m = np.hypot(self.closest_m, 1000 * along_km)
        if self.run is None:
            return reckoned_m
        then = self.run.at(time_s)
        return np.where(then.time_s == time_s, 1000 * then.range_km, reckoned_m)

    def track_faults(self, from_s: float, to_s: float) -> list[str]:
        """The reasons, if any, why the span was not a straight run at a steady speed."""
        if self.run is None:
            return [reasons.AIS_GAP]
        reported_s = np.concatenate([[-np.inf], self.run.time_s, [np.inf]])
        first, last = reported_s.searchsorted(from_s, "right") - 1, reported_s.searchsorted(to_s)
        from_s = min(from_s, self.closest_s - _SHORTEST_HALF_WATCH_S)
        to_s = max(to_s, self.closest_s + _SHORTEST_HALF_WATCH_S)
        then = self.run.at(np.linspace(from_s, to_s, 41))
        course_deg = np.unwrap(then.course_deg[np.isfinite(then.course_deg)], period=360)
        largest_kn = max(_LARGEST_CHANGE_KN, _LARGEST_CHANGE_SHARE * self.speed_kn)
        faults = {
            reasons.AIS_GAP: np.diff(reported_s[first : last + 1]).max() > _LONGEST_AIS_GAP_S,
            reasons.TURNED: len(course_deg) and np.ptp(course_deg) > _WIDEST_TURN_DEG,
            reasons.CHANGED_SPEED: np.ptp(then.speed_kn) > largest_kn,
        }
        return [reason for reason, applies in faults.items() if applies]


def load_passings(block: Block, margin_s: float = 0) -> list[Passing]:
    """Those that come closest in the block, or within the margin and the same deployment."""
    from_s = max(block.from_s - margin_s, block.deployment.start_s)
    to_s = min(block.to_s + margin_s, block.deployment.end_s)
    clauses = passage_store.at_site(block.site.id), passage_store.closest_in(from_s, to_s)
    return [
        Passing(
            row["id"],
            row["clip_id"],
            Vessel(row["mmsi"], row["name"], row["type"], row["length_m"], row["draught_m"]),
            row["closest_s"],
            1000 * row["closest_km"],
            row["speed_kn"],
            block.deployment.depth_m or 0,
            _run_of(block, row["mmsi"], row["closest_s"], row["closest_km"]),
        )
        for row in list(passage_store.load_passages(block.session, *clauses))
    ]


def _run_of(block: Block, mmsi: int, closest_s: float, closest_km: float) -> Run | None:
    """Two vessels that share an MMSI each have a run at that time. Stored times are rounded."""
    track = block.traffic.tracks.get(mmsi) if block.traffic else None
    runs = track.runs if track else []
    return min(
        (run for run in runs if run.time_s[0] - 1 <= closest_s <= run.time_s[-1] + 1),
        key=lambda run: abs(run.at(np.array([closest_s])).range_km[0] - closest_km),
        default=None,
    )
