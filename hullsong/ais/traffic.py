"""Join AIS to clips: find the vessels in range of each, and the clips that had none."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats, Position, bearing_deg
from hullsong.ais.tracks import MAX_GAP_S, MOORED_KN, Run, Track

NEAR_KM, CLEAR_KM = 4.0, 8.0
# A vessel that falls silent inside the clear radius is assumed to stay for at most this long.
LONGEST_DOUBT_S = 3 * 3600.0
# How far in time a report can bear on a clip.
REACH_S = LONGEST_DOUBT_S + 600
_SHARED_REACH_S = 3600.0


@dataclass(frozen=True)
class Waters:
    """A site's position and its labelling rules."""

    position: Position
    near_km: float = NEAR_KM
    clear_km: float = CLEAR_KM
    ignore_moored: bool = False


@dataclass(frozen=True)
class Contact:
    """A moving vessel in range, at the middle of a clip."""

    mmsi: int
    range_km: float
    bearing_deg: float
    speed_kn: float
    course_deg: float | None


@dataclass(frozen=True)
class Traffic:
    """All that AIS knows around a site for a stretch of time.

    `heard_s` holds times at which the receiver reported anything from the region, in order.
    """

    waters: Waters
    tracks: Mapping[int, Track]
    heard_s: Floats

    @classmethod
    def from_points(
        cls, waters: Waters, points: Mapping[int, Floats], heard_s: Floats
    ) -> "Traffic":
        tracks = {mmsi: Track.from_points(own, waters.position) for mmsi, own in points.items()}
        return cls(waters, tracks, heard_s)

    def join(self, start_s: Floats, end_s: Floats) -> list[list[Contact] | None]:
        """List each clip's contacts, nearest first: none for "no ship", None if AIS cannot say."""
        contacts: list[dict[int, Contact]] = [{} for _ in start_s]
        for clip, contact in self._contacts(start_s, end_s):
            rival = contacts[clip].get(contact.mmsi)
            if rival is None or contact.range_km <= rival.range_km:
                contacts[clip][contact.mmsi] = contact
        is_clear = self.is_alive(start_s, end_s) & ~self._is_occupied(start_s, end_s)
        return [
            sorted(found.values(), key=lambda c: c.range_km) if found or clear else None
            for found, clear in zip(contacts, is_clear, strict=True)
        ]

    def is_shared(self, mmsi: int, at_s: float) -> bool:
        """Tell whether two vessels were using the MMSI at about this time."""
        return any(
            from_s - _SHARED_REACH_S <= at_s <= to_s + _SHARED_REACH_S
            for from_s, to_s in self.tracks[mmsi].shared_spans_s
        )

    def is_alive(self, start_s: Floats, end_s: Floats) -> NDArray[np.bool_]:
        """Tell whether AIS was received before and after each clip, with no long gap between."""
        heard_s = np.concatenate([[-np.inf], self.heard_s, [np.inf]])
        silences = np.append(0, np.cumsum(np.diff(heard_s) > MAX_GAP_S))
        before = np.searchsorted(heard_s, start_s, side="right") - 1
        return silences[before] == silences[np.searchsorted(heard_s, end_s)]

    def runs_during(
        self, start_s: Floats, end_s: Floats
    ) -> Iterator[tuple[int, Run, NDArray[np.intp]]]:
        """Yield each run that overlaps any clip, with its MMSI and the indices of those clips."""
        first_s, last_s = start_s.min(), end_s.max()
        for mmsi, track in self.tracks.items():
            for run in track.runs:
                if run.time_s[0] < last_s and run.time_s[-1] >= first_s:
                    overlaps = (start_s <= run.time_s[-1]) & (end_s > run.time_s[0])
                    yield mmsi, run, np.flatnonzero(overlaps)

    def _contacts(self, start_s: Floats, end_s: Floats) -> Iterator[tuple[int, Contact]]:
        for mmsi, run, clips in self.runs_during(start_s, end_s):
            then = run.at((start_s[clips] + end_s[clips]) / 2)
            range_km, bearings_deg = then.range_km, bearing_deg(then.place_km)
            for row in np.flatnonzero(then.is_moving & (range_km <= self.waters.near_km)):
                course_deg = float(then.course_deg[row])
                contact = Contact(
                    mmsi,
                    range_km=round(float(range_km[row]), 3),
                    bearing_deg=round(float(bearings_deg[row]), 1) % 360,
                    speed_kn=round(float(then.speed_kn[row]), 1),
                    course_deg=None if np.isnan(course_deg) else round(course_deg, 1) % 360,
                )
                yield int(clips[row]), contact

    def _is_occupied(self, start_s: Floats, end_s: Floats) -> NDArray[np.bool_]:
        """Tell for each clip whether a vessel was, or may have been, inside the clear radius."""
        occupied = np.zeros(len(start_s), bool)
        for _, run, clips in self.runs_during(start_s, end_s):
            for time_s in (start_s[clips], (start_s[clips] + end_s[clips]) / 2, end_s[clips]):
                then = run.at(time_s)
                counts = then.is_moving | np.isnan(then.speed_kn) | (not self.waters.ignore_moored)
                occupied[clips] |= counts & (then.range_km <= self.waters.clear_km)
        for track in self.tracks.values():
            for from_s, to_s in chain(self._unheard_spans(track.runs), self._confused_spans(track)):
                occupied |= (start_s < to_s) & (end_s > from_s)
        return occupied

    def _confused_spans(self, track: Track) -> Iterator[tuple[float, float]]:
        """Yield the spans around two reports in the clear radius that have a leap between them.

        The reports from elsewhere may be another vessel's, so they do not show that this one left.
        """
        fixes = track.fixes
        if not fixes.leaps.any():
            return
        is_ignored = (fixes.speed_kn <= MOORED_KN) & self.waters.ignore_moored
        inside = np.flatnonzero((abs(fixes.place_km) <= self.waters.clear_km) & ~is_ignored)
        leaps_so_far = np.append(0, np.cumsum(fixes.leaps))[inside]
        time_s, gaps_s = fixes.time_s[inside], np.diff(fixes.time_s[inside])
        for at in np.flatnonzero((np.diff(leaps_so_far) > 0) & (gaps_s <= LONGEST_DOUBT_S)):
            margin_s = min(gaps_s[at], MAX_GAP_S)
            yield time_s[at] - margin_s, time_s[at + 1] + margin_s

    def _unheard_spans(self, runs: list[Run]) -> Iterator[tuple[float, float]]:
        """Yield the spans outside a vessel's runs when it may have been in the clear radius."""
        clear_km = self.waters.clear_km
        for run in runs:
            # A vessel that is under way at a run's end gets time to cross the rest of the circle.
            for end, sign in ((0, -1), (-1, 1)):
                range_km, speed_kn = abs(run.place_km[end]), run.speed_kn[end]
                if range_km <= clear_km and run.is_moving[end]:
                    crossing_s = (clear_km + range_km) / (speed_kn * KM_PER_S_PER_KNOT)
                    bounds_s = run.time_s[end] + np.array(
                        [0, sign * min(crossing_s, LONGEST_DOUBT_S)]
                    )
                    yield bounds_s.min(), bounds_s.max()
        for earlier, later in pairwise(runs):
            # A silence counts if the line between the fixes around it passes through the circle.
            line_km = np.linspace(earlier.place_km[-1], later.place_km[0], 50)
            from_s, to_s = earlier.time_s[-1], later.time_s[0]
            stayed = abs(line_km[-1] - line_km[0]) < 0.1 and self.waters.ignore_moored
            is_silence = 0 <= to_s - from_s <= LONGEST_DOUBT_S
            if is_silence and abs(line_km).min() <= clear_km and not stayed:
                yield from_s, to_s


def thinned(time_s: Floats) -> Floats:
    """Keep the first and last time of each minute, in order, so that long silences stay exact."""
    time_s = np.unique(time_s)
    steps = np.diff(time_s // 60) > 0
    return time_s[np.append(True, steps) | np.append(steps, True)] if len(time_s) else time_s
