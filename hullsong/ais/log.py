"""Read one AIS file as clean positions and particulars, and count all that is left out."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hullsong.ais.files import read_reports
from hullsong.ais.identities import is_identity, is_station
from hullsong.ais.reading import (
    GARBLED,
    PARTICULAR_FIELDS,
    PARTICULARS,
    SHIP,
    STATED_FIELDS,
    STATION,
    UNKNOWN_KN,
    Notes,
    TableHints,
)
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.taxonomy.vessels import Vessel

NO_TIME, _IMPOSSIBLE, _NO_MMSI = "no date and time", "impossible position", "no MMSI"
# Radio loses a few lines in a hundred. More suggests that the file is being misread.
_TOLERATED_LOSS = 0.1
_PLAUSIBLE_TIME_S = (631_152_000, 4_102_444_800)  # 1990 to 2100.
_UNKNOWN_LAT, _UNKNOWN_LON, _UNKNOWN_COURSE_DEG = 91, 181, 360
_PLAUSIBLE_LENGTH_M = (0.5, 1022)
# AIS sends 0 for an unknown draught. Its largest value, 25.5, is deeper than any ship.
_PLAUSIBLE_DRAUGHT_M = (0.1, 25.4)
# The check digit is not tested, as many vessels send a national number of seven digits instead.
_PLAUSIBLE_IMO = (1_000_000, 9_999_999)


class Block(NamedTuple):
    """Part of a log. A report that gave a position and particulars has the same index in both.

    The positions include those of stations, because they show that the receiver was working.
    The particulars have `mmsi`, `time_s` (NaN if undated) and the `STATED_FIELDS`.
    """

    positions: pd.DataFrame
    particulars: pd.DataFrame


class AisLog:
    """A log to be read once, by `blocks` or `positions`. Its counts are complete after that."""

    def __init__(
        self, path: Path, hints: TableHints | None = None, *, may_be_empty: bool = False
    ) -> None:
        self.path, self._may_be_empty = path, may_be_empty
        self.hints = hints or TableHints()
        self.notes = Notes()
        self.position_count = 0
        self.mmsis: set[int] = set()
        self.first_s, self.last_s = np.inf, -np.inf
        self._particulars = pd.DataFrame(columns=PARTICULAR_FIELDS, dtype=object)

    def positions(self) -> Iterator[pd.DataFrame]:
        return (block.positions for block in self.blocks())

    def blocks(self) -> Iterator[Block]:
        try:
            for reports in self._reports():
                particulars = _plausible_particulars(reports)
                self._note_latest(particulars)
                positions = self._usable(reports[reports["role"] != PARTICULARS])
                ships = positions[positions["is_ship"]]
                if len(ships):
                    self.position_count += len(ships)
                    self.mmsis.update(ships["mmsi"].unique().tolist())
                    self.first_s = min(self.first_s, ships["time_s"].min())
                    self.last_s = max(self.last_s, ships["time_s"].max())
                yield Block(positions, _of_ships(particulars, reports))
            if not (self.position_count or self._may_be_empty):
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
        counts = +self.notes.warnings
        for reason in (GARBLED, _IMPOSSIBLE, _NO_MMSI, NO_TIME):
            if (count := self.notes.skipped[reason]) > _TOLERATED_LOSS * self.position_count:
                counts[f"lines were passed over ({reason})"] = count
        return [f"In {self.path.name}, {count:,} {what}." for what, count in counts.items()]

    def vessels(self) -> dict[int, Vessel]:
        """Return the particulars that each vessel gave last in the file, wherever it was."""
        known = self._particulars.astype(object).where(self._particulars.notna(), None)
        vessels = {mmsi: Vessel(mmsi) for mmsi in self.mmsis}
        for mmsi, name, kind, length_m, draught_m in known[list(PARTICULAR_FIELDS)].itertuples():
            vessels[int(mmsi)] = Vessel(int(mmsi), tidy_name(name), kind, length_m, draught_m)
        return vessels

    def _reports(self) -> Iterator[pd.DataFrame]:
        return read_reports(self.path, self.hints, self.notes)

    def _note_latest(self, particulars: pd.DataFrame) -> None:
        latest = particulars.groupby("mmsi")[list(PARTICULAR_FIELDS)].last().astype(object)
        self._particulars = latest.combine_first(self._particulars)

    def _usable(self, reports: pd.DataFrame) -> pd.DataFrame:
        mmsi, lat, lon = reports["mmsi"], reports["lat"], reports["lon"]
        faults = {
            "no position fix": _has_no_fix(reports),
            _IMPOSSIBLE: (lat.abs() > 90) | (lon.abs() > 180),
            _NO_MMSI: ~is_identity(mmsi),
            NO_TIME: ~reports["time_s"].between(*_PLAUSIBLE_TIME_S),
        }
        is_ship = (reports["role"] == SHIP) & ~is_station(mmsi)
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
        if undated := self.skipped.get(NO_TIME):
            first = self.notes.unread.get("time")
            return (
                f"its {undated:,} positions have no date and time that can be read"
                f"{f' (one says {first})' if first else ''}, so they cannot be joined to audio: "
                "use a log with timestamps such as 2024-03-01T14:30:00Z"
            )
        if unnamed := self.skipped.get(_NO_MMSI):
            return (
                f"its {unnamed:,} positions have no MMSI: if the vessels have ids of another kind, "
                "name that column with --column mmsi=HEADER"
            )
        faults = self.notes.skipped + self.notes.warnings
        counts = "; ".join(f"{reason}: {count:,}" for reason, count in faults.items())
        return f"it holds no vessel positions ({counts or 'there are no rows'})"


def tidy_name(name: str | None) -> str | None:
    """Remove the "@" with which AIS pads a name, and any stray spaces."""
    words = (name or "").rstrip("@ ").replace("\0", "").split()
    return unicodedata.normalize("NFC", " ".join(words)) or None


def _plausible_particulars(reports: pd.DataFrame) -> pd.DataFrame:
    """Keep the reports that give any particulars, with implausible values made unknown."""
    # Rounding makes a value from a float32 table equal to the same value from text.
    length_m, draught_m = reports["length_m"].round(2), reports["draught_m"].round(2)
    given = reports[["mmsi", "type"]].assign(
        time_s=reports["time_s"].where(reports["time_s"].between(*_PLAUSIBLE_TIME_S)),
        name=reports["name"].mask(reports["name"] == ""),
        length_m=length_m.where(length_m.between(*_PLAUSIBLE_LENGTH_M)),
        draught_m=draught_m.where(draught_m.between(*_PLAUSIBLE_DRAUGHT_M)),
        imo=reports["imo"].where(reports["imo"].between(*_PLAUSIBLE_IMO)),
    )
    has_any = given[list(STATED_FIELDS)].notna().any(axis="columns")
    return given[has_any & is_identity(given["mmsi"])].astype({"mmsi": "int64"})


def _of_ships(particulars: pd.DataFrame, reports: pd.DataFrame) -> pd.DataFrame:
    """Leave out stations, and position reports with a faulty time, which may be from anywhere."""
    is_misdated = ~_has_no_fix(reports) & ~reports["time_s"].between(*_PLAUSIBLE_TIME_S)
    is_unwanted = (reports["role"] == STATION) | is_station(reports["mmsi"]) | is_misdated
    return particulars[~is_unwanted[particulars.index]]


def _has_no_fix(reports: pd.DataFrame) -> pd.Series:
    lat, lon = reports["lat"], reports["lon"]
    is_unknown = (lat == _UNKNOWN_LAT) | (lon == _UNKNOWN_LON) | ((lat == 0) & (lon == 0))
    return is_unknown | lat.isna() | lon.isna()
