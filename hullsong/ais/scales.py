"""Find the units that a table's headers do not name, from its values and its tracks."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats, rough_distance_km
from hullsong.ais.identities import is_station
from hullsong.ais.reading import SHIP, Conventions, Notes
from hullsong.ais.units import KNOTS_PER_UNIT, RAW_POSITION_DEG

_UNKNOWN_SPEEDS = (102.3, 1023)
# The long-range message has a value of its own.
_UNKNOWN_FAR = 63
_UNKNOWN_HEADING = 511
_DEEPEST_DRAUGHT_M = 25.5
# A leg must be long enough for its speed to be measured, and short enough to be straight.
_LEG_S, _SHORTEST_LEG_KM = (30, 1800), 0.05
_UNDER_WAY_KN, _FASTEST_KN = 2.0, 60.0
_AGREEING_SHARE = 0.7
# Each unit has its size in knots, how closely the legs must agree with it, and how many must.
_SPEED_UNITS = {
    "tenths of a knot": (0.1, 0.35, 1),
    "hundredths of a knot": (0.01, 0.35, 1),
    "km/h": (KNOTS_PER_UNIT["km/h"], 0.12, 1),
    "m/s": (KNOTS_PER_UNIT["m/s"], 0.12, 1),
    "miles an hour": (KNOTS_PER_UNIT["mph"], 0.03, 10),
}
_CONTRADICTING_FACTOR, _FEWEST_CONTRADICTIONS = 1.5, 3
_CHECKED_REPORTS = 50_000


class Scales:
    """Converts one table, block by block. What one block has shown holds for the later ones."""

    def __init__(self, notes: Notes, declares_raw: bool, shown: Conventions) -> None:
        self._notes, self._declares_raw = notes, declares_raw
        self._shown = shown

    def apply(self, reports: pd.DataFrame, converted: set[str]) -> None:
        """Change the reports in place. The `converted` fields had a unit in their headers."""
        if not self._shown.is_settled:
            self._find_raw_units(reports, converted)
        if "lat" not in converted:
            self._positions(reports)
        for field in {"speed_kn", "course_deg", "draught_m"} - converted:
            if self._is_in_tenths(field, reports[field], "speed_kn" in converted):
                reports[field] /= 10
        if reports["speed_kn"].count():
            self._speeds(reports)

    def _find_raw_units(self, reports: pd.DataFrame, converted: set[str]) -> None:
        lat, lon = reports["lat"], reports["lon"]
        if "course_deg" not in converted:
            self._shown.has_tenths_of_degrees |= _exceeds_a_circle(reports["course_deg"])
        if "lat" in converted:
            self._shown.is_raw |= (
                _is_whole(lat / RAW_POSITION_DEG) and self._shown.has_tenths_of_degrees
            )
        elif ((lat.abs() > 1000) | (lon.abs() > 1000)).sum() > lat.count() / 2:
            self._shown.is_raw |= _is_whole(lat) and _is_whole(lon)

    def _positions(self, reports: pd.DataFrame) -> None:
        lat, lon = reports["lat"], reports["lon"]
        if self._shown.is_raw:
            reports[["lat", "lon"]] = (reports[["lat", "lon"]] * RAW_POSITION_DEG).round(7)
            if not (self._declares_raw or self._shown.has_tenths_of_degrees):
                self._notes.warnings[
                    "positions are whole numbers, and were read in AIS's own unit of 1/10,000 "
                    "minute: if they have another, put it in the header, as in lat (1e-6 deg)"
                ] += int(lat.count())
        elif (
            lon.min() >= 0
            and (is_west := lon.between(180, 360, "right") & (lon != 181)).mean() > 0.1
        ):
            reports["lon"] = lon.mask(is_west, lon - 360)

    def _is_in_tenths(self, field: str, values: pd.Series, has_speed_unit: bool) -> bool:
        is_shown = self._shown.is_raw
        if field == "course_deg":
            is_shown |= self._shown.has_tenths_of_degrees
        elif field == "draught_m" and (has_speed_unit or self._shown.has_tenths_of_degrees):
            is_shown |= bool(values.median() > _DEEPEST_DRAUGHT_M) if values.count() else False
        return is_shown and _is_whole(values)

    def _speeds(self, reports: pd.DataFrame) -> None:
        said, made_kn = _legs(reports)
        is_measured = made_kn <= _FASTEST_KN
        is_under_way = is_measured & (made_kn >= _UNDER_WAY_KN)
        if not (self._shown.is_settled or self._shown.speed_unit):
            self._shown.speed_unit = _agreeing_unit(said[is_under_way], made_kn[is_under_way])
        count = int(reports["speed_kn"].count())
        if self._shown.speed_unit:
            is_known = ~reports["speed_kn"].round(1).isin(_UNKNOWN_SPEEDS)
            reports["speed_kn"] = (
                reports["speed_kn"].where(is_known) * _SPEED_UNITS[self._shown.speed_unit][0]
            )
            self._notes.warnings[
                f"speeds were read as {self._shown.speed_unit}, because the tracks contradict "
                "knots: check them with `hullsong ais --positions`"
            ] += count
        elif _is_contradicted(said, made_kn):
            self._notes.warnings[
                "speeds are contradicted by the tracks: check the times and the units, or remove "
                "the column to have speeds worked out from the positions"
            ] += count
        elif not len(said) and (too_fast := _count_too_fast(reports)):
            self._notes.warnings[
                f"speeds are over {_FASTEST_KN:.0f} knots: if they are in tenths of a knot, say so "
                "in the header, as in SOG x10"
            ] += too_fast


def _count_too_fast(reports: pd.DataFrame) -> int:
    """Count the speeds that no ship makes, unless they are few enough to be stray faults."""
    speed = reports["speed_kn"][(reports["role"] == SHIP) & ~is_station(reports["mmsi"])]
    moving = speed[
        (speed >= _UNDER_WAY_KN) & ~speed.round(1).isin([*_UNKNOWN_SPEEDS, _UNKNOWN_FAR])
    ]
    count = int((moving > _FASTEST_KN).sum())
    return count if count > len(moving) / 4 and _is_whole(moving) else 0


def _is_whole(values: pd.Series) -> bool:
    return not ((values - values.round()).abs() > 1e-3).any()


def _exceeds_a_circle(course: pd.Series) -> bool:
    is_over = course.between(360, 3600, "right") & (course != _UNKNOWN_HEADING)
    return bool(is_over.sum() > course.count() / 4) and _is_whole(course)


def _legs(reports: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return the speed that was reported over each leg of a track, and the knots made good."""
    speed = reports["speed_kn"]
    has_fix = (reports["lat"].abs() <= 90) & (reports["lon"].abs() <= 180) & (reports["lat"] != 0)
    is_usable = has_fix & (reports["role"] == SHIP) & (speed >= 0)
    is_usable &= ~speed.round(1).isin(_UNKNOWN_SPEEDS)
    columns = reports.loc[is_usable, ["mmsi", "time_s", "lat", "lon", "speed_kn"]].dropna()
    rows = columns.to_numpy(float)[:_CHECKED_REPORTS]
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    # Reports a few seconds apart are thinned to one a minute.
    minutes = np.column_stack([rows[:, 0], rows[:, 1] // 60])
    mmsi, time_s, lat, lon, said = rows[np.diff(minutes, axis=0, prepend=np.nan).any(axis=1)].T
    gap_s, leg_km = np.diff(time_s), rough_distance_km(lat[:-1], lon[:-1], lat[1:], lon[1:])
    is_leg = (np.diff(mmsi) == 0) & (_LEG_S[0] <= gap_s) & (gap_s <= _LEG_S[1])
    made_kn = np.where(leg_km < _SHORTEST_LEG_KM, 0, leg_km)[is_leg] / gap_s[is_leg]
    return (said[:-1] + said[1:])[is_leg] / 2, made_kn / KM_PER_S_PER_KNOT


def _agreeing_unit(said: Floats, made_kn: Floats) -> str | None:
    for unit, (size_kn, tolerance, fewest_legs) in _SPEED_UNITS.items():
        if _is_mostly(abs(said * size_kn / made_kn - 1) <= tolerance, fewest_legs):
            return unit
    return None


def _is_contradicted(said: Floats, made_kn: Floats) -> bool:
    """Legs at an impossible speed are wild fixes, and those of moored vessels show nothing."""
    faster, slower = np.maximum(said, made_kn), np.minimum(said, made_kn)
    is_telling = (faster >= _UNDER_WAY_KN) & (made_kn <= _FASTEST_KN)
    is_off = (faster > _CONTRADICTING_FACTOR * slower) & (faster - slower > _UNDER_WAY_KN)
    return _is_mostly(is_off[is_telling], _FEWEST_CONTRADICTIONS)


def _is_mostly(truths: NDArray[np.bool_], fewest: int) -> bool:
    return len(truths) >= fewest and bool(truths.mean() >= _AGREEING_SHARE)
