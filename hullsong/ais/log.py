"""Read one AIS file as clean positions and particulars, and count all that is left out."""

import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hullsong.ais.files import read_reports
from hullsong.ais.geodesy import Floats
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
_NUMBERS = "role mmsi time_s lat lon speed_kn course_deg length_m draught_m imo".split()
_Columns = Mapping[str, Floats]
_Mask = NDArray[np.bool_]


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
                # Arrays are used from here on, as pandas is slow with the small blocks of a feed.
                columns = {name: reports[name].to_numpy(float) for name in _NUMBERS}
                particulars, is_of_ship = _plausible_particulars(reports, columns)
                self._note_latest(particulars)
                yield Block(self._usable(columns, reports.index), particulars[is_of_ship])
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

    def _usable(self, reports: _Columns, index: pd.Index) -> pd.DataFrame:
        mmsi, lat, lon, time_s = (reports[name] for name in ("mmsi", "lat", "lon", "time_s"))
        faults = {
            "no position fix": _has_no_fix(reports),
            _IMPOSSIBLE: (abs(lat) > 90) | (abs(lon) > 180),
            _NO_MMSI: ~is_identity(mmsi),
            NO_TIME: np.isnan(_within(time_s, *_PLAUSIBLE_TIME_S)),
        }
        is_usable = reports["role"] != PARTICULARS
        is_ship = (reports["role"] == SHIP) & ~is_station(mmsi)
        self.notes.skipped["not a ship"] += int((is_usable & ~is_ship).sum())
        for reason, has_fault in faults.items():
            self.notes.skipped[reason] += int((has_fault & is_usable & is_ship).sum())
            is_usable &= ~has_fault
        self._count(mmsi[is_usable & is_ship], time_s[is_usable & is_ship])
        positions = {
            "time_s": time_s,
            "lat": lat,
            "lon": lon,
            "speed_kn": _within(reports["speed_kn"], 0, UNKNOWN_KN),
            "course_deg": _within(reports["course_deg"], 0, np.nextafter(_UNKNOWN_COURSE_DEG, 0)),
            "is_ship": is_ship,
        }
        return _table(mmsi, positions, index, is_usable)

    def _count(self, mmsi: Floats, time_s: Floats) -> None:
        self.position_count += len(mmsi)
        self.mmsis.update(np.unique(mmsi).astype(int).tolist())
        self.first_s = time_s.min(initial=self.first_s)
        self.last_s = time_s.max(initial=self.last_s)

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


def _plausible_particulars(reports: pd.DataFrame, columns: _Columns) -> tuple[pd.DataFrame, _Mask]:
    """Keep the reports that give any particulars, with implausible values made unknown.

    The mask leaves out stations, and positions with a faulty time, which may be from anywhere.
    """
    mmsi, name = columns["mmsi"], reports["name"].to_numpy(object)
    given = {
        "type": reports["type"].to_numpy(object),
        "time_s": _within(columns["time_s"], *_PLAUSIBLE_TIME_S),
        "name": np.where(name == "", np.nan, name),
        # Rounding makes a value from a float32 table equal to the same value from text.
        "length_m": _within(columns["length_m"].round(2), *_PLAUSIBLE_LENGTH_M),
        "draught_m": _within(columns["draught_m"].round(2), *_PLAUSIBLE_DRAUGHT_M),
        "imo": _within(columns["imo"], *_PLAUSIBLE_IMO),
    }
    has_any = np.any([pd.notna(given[field]) for field in STATED_FIELDS], axis=0)
    is_kept = has_any & is_identity(mmsi)
    is_misdated = ~_has_no_fix(columns) & np.isnan(given["time_s"])
    is_unwanted = (columns["role"] == STATION) | is_station(mmsi) | is_misdated
    return _table(mmsi, given, reports.index, is_kept), ~is_unwanted[is_kept]


def _table(
    mmsi: Floats, columns: Mapping[str, NDArray[Any]], index: pd.Index, rows: _Mask
) -> pd.DataFrame:
    kept = {name: values[rows] for name, values in columns.items()}
    return pd.DataFrame({"mmsi": mmsi[rows].astype(np.int64), **kept}, index[rows])


def _within(values: Floats, least: float, most: float) -> Floats:
    """Values outside the bounds become unknown."""
    return np.where((least <= values) & (values <= most), values, np.nan)


def _has_no_fix(reports: _Columns) -> _Mask:
    lat, lon = reports["lat"], reports["lon"]
    is_unknown = (lat == _UNKNOWN_LAT) | (lon == _UNKNOWN_LON) | ((lat == 0) & (lon == 0))
    return is_unknown | np.isnan(lat) | np.isnan(lon)
