"""One AIS file as clean positions, with a count of all that was left out."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from hullsong.ais.files import read_reports
from hullsong.ais.reading import GARBLED, PARTICULARS, SHIP, UNKNOWN_KN, Notes, TableHints
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.taxonomy.vessels import Vessel

_NO_TIME, _IMPOSSIBLE, _NO_MMSI = "no date and time", "impossible position", "no MMSI"
# Radio loses a few lines in a hundred. More suggests that the file is being misread.
_TOLERATED_LOSS = 0.1
_PLAUSIBLE_TIME_S = (631_152_000, 4_102_444_800)  # 1990 to 2100.
_UNKNOWN_LAT, _UNKNOWN_LON, _UNKNOWN_COURSE_DEG = 91, 181, 360


class AisLog:
    """Iterate over `positions` once; the other attributes are then complete."""

    def __init__(self, path: Path, hints: TableHints | None = None) -> None:
        self.path = path
        self.hints = hints or TableHints()
        self.notes = Notes()
        self.position_count = 0
        self.mmsis: set[int] = set()
        self.first_s, self.last_s = np.inf, -np.inf
        self._particulars = pd.DataFrame(columns=["name", "type", "length_m"], dtype=object)

    def positions(self) -> Iterator[pd.DataFrame]:
        """Blocks of usable positions. Those of stations are kept: they show a receiver alive."""
        try:
            for reports in read_reports(self.path, self.hints, self.notes):
                self._note_particulars(reports)
                positions = self._usable(reports[reports["role"] != PARTICULARS])
                ships = positions[positions["is_ship"]]
                if len(ships):
                    self.position_count += len(ships)
                    self.mmsis.update(ships["mmsi"].unique().tolist())
                    self.first_s = min(self.first_s, ships["time_s"].min())
                    self.last_s = max(self.last_s, ships["time_s"].max())
                yield positions
            if not self.position_count:
                raise HullsongError(self._why_empty())
        except HullsongError as error:
            raise UnusableFileError(self.path, str(error)) from error

    def read_through(self) -> Self:
        for _ in self.positions():
            pass
        return self

    @property
    def skipped(self) -> dict[str, int]:
        return dict((+self.notes.skipped).most_common())

    @property
    def warnings(self) -> list[str]:
        doubts = +self.notes.doubts
        for reason in (GARBLED, _IMPOSSIBLE, _NO_MMSI, _NO_TIME):
            if (count := self.notes.skipped[reason]) > _TOLERATED_LOSS * self.position_count:
                doubts[f"lines were passed over ({reason})"] = count
        return [f"In {self.path.name}, {count:,} {doubt}." for doubt, count in doubts.items()]

    def vessels(self) -> dict[int, Vessel]:
        """Each vessel's latest particulars, from wherever in the file they came."""
        known = self._particulars.astype(object).where(self._particulars.notna(), None)
        vessels = {mmsi: Vessel(mmsi) for mmsi in self.mmsis}
        for mmsi, name, kind, length_m in known[["name", "type", "length_m"]].itertuples():
            name = " ".join((name or "").rstrip("@ ").replace("\0", "").split())
            name = unicodedata.normalize("NFC", name)
            vessels[int(mmsi)] = Vessel(int(mmsi), name or None, kind, length_m)
        return vessels

    def _note_particulars(self, reports: pd.DataFrame) -> None:
        given = reports[["mmsi", "name", "type"]].assign(
            name=reports["name"].mask(reports["name"] == ""),
            length_m=reports["length_m"].where(reports["length_m"].between(0.5, 1022)),
        )
        latest = given[_is_mmsi(given["mmsi"])].groupby("mmsi").last().astype(object)
        self._particulars = latest.combine_first(self._particulars)

    def _usable(self, reports: pd.DataFrame) -> pd.DataFrame:
        mmsi, lat, lon = reports["mmsi"], reports["lat"], reports["lon"]
        is_unknown = (lat == _UNKNOWN_LAT) | (lon == _UNKNOWN_LON) | ((lat == 0) & (lon == 0))
        faults = {
            "no position fix": is_unknown | lat.isna() | lon.isna(),
            _IMPOSSIBLE: (lat.abs() > 90) | (lon.abs() > 180),
            _NO_MMSI: ~_is_mmsi(mmsi),
            _NO_TIME: ~reports["time_s"].between(*_PLAUSIBLE_TIME_S),
        }
        is_ship = (reports["role"] == SHIP) & ~_is_station(mmsi)
        self.notes.skipped["not a ship"] += int((~is_ship).sum())
        is_usable = pd.Series(True, index=reports.index)
        for reason, has_fault in faults.items():
            self.notes.skipped[reason] += int((has_fault & is_usable & is_ship).sum())
            is_usable &= ~has_fault
        speed_kn, course_deg = reports["speed_kn"], reports["course_deg"]
        positions = reports[["mmsi", "time_s", "lat", "lon"]].assign(
            speed_kn=speed_kn.where(speed_kn.between(0, UNKNOWN_KN)),
            course_deg=course_deg.where(course_deg.between(0, _UNKNOWN_COURSE_DEG, "left")),
            is_ship=is_ship,
        )
        return positions[is_usable].astype({"mmsi": "int64"})

    def _why_empty(self) -> str:
        if undated := self.skipped.get(_NO_TIME):
            first = self.notes.unread.get("time")
            return (
                f"its {undated:,} positions have no date and time that can be read"
                f"{f' (one says {first})' if first else ''}, so they cannot be joined to audio: "
                "use a log with timestamps such as 2024-03-01T14:30:00Z"
            )
        faults = self.notes.skipped + self.notes.doubts
        counts = "; ".join(f"{reason}: {count:,}" for reason, count in faults.items())
        return f"it holds no vessel positions ({counts or 'there are no rows'})"


def _is_mmsi(mmsi: pd.Series) -> pd.Series:
    return mmsi.between(1, 2**30) & (mmsi % 1 == 0)


def _is_station(mmsi: pd.Series) -> pd.Series:
    """Aircraft (111…), distress beacons (97…) and aids to navigation (99…)."""
    prefix = mmsi // 1_000_000
    return (prefix == 111) | prefix.between(970, 974) | (prefix // 10 == 99)
