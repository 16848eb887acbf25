"""Turn a log's particulars into statements, by finding where each vessel was when it gave them."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hullsong.ais.log import tidy_name
from hullsong.ais.particulars import Statement, merge_statements
from hullsong.ais.reading import DAY_S, STATED_FIELDS

Records = NDArray[np.void]

_CHUNK_RECORDS = 1_000_000
_FIX = np.dtype([("mmsi", "i4"), ("time_s", "f8"), ("zone", "i1")])
_MESSAGE = np.dtype([("mmsi", "i4"), ("time_s", "f8"), ("values_id", "i4")])


class Zone(IntEnum):
    """Where a vessel was. Of two positions that are equally near in time, the lower zone wins."""

    UNKNOWN = -1
    NEAR = 0
    REGION = 1
    BEYOND = 2


class StatementCollector:
    """Takes a log block by block, and then gives its statements.

    A static message is placed by the vessel's position that is nearest in time, which may be
    anywhere in an unsorted log. Both wait in scratch files, so that memory stays bounded.
    """

    def __init__(self, fix_file: IO[bytes], message_file: IO[bytes]) -> None:
        self._fix_file, self._message_file = fix_file, message_file
        # A vessel repeats the same particulars all day, so each set of them is numbered.
        self._values_ids: dict[tuple[Any, ...], int] = {}
        self._undated: set[tuple[int, int]] = set()
        self._statements: dict[tuple[int, int], list[Statement]] = defaultdict(list)

    def add(self, fixes: pd.DataFrame, particulars: pd.DataFrame) -> None:
        """Take one block. `fixes` has mmsi, time_s and zone, and shares the block's index."""
        self._fix_file.write(_packed(fixes, _FIX))
        zone = fixes["zone"].reindex(particulars.index, fill_value=Zone.UNKNOWN)
        reports = particulars.assign(zone=zone)[zone != Zone.BEYOND]
        reports = reports.assign(values_id=self._numbered(reports))
        is_placed, is_dated = reports["zone"] != Zone.UNKNOWN, reports["time_s"].notna()
        self._state(_daily_spans(reports[is_placed], ["mmsi", "zone", "values_id"]))
        self._message_file.write(_packed(reports[~is_placed & is_dated], _MESSAGE))
        undated = reports[~is_dated]
        self._undated.update(zip(undated["mmsi"], undated["values_id"], strict=True))

    def finish(self) -> dict[tuple[int, int], list[Statement]]:
        """Return the statements by MMSI and day number."""
        for messages in _chunks(self._message_file, _MESSAGE):
            placed = pd.DataFrame(messages).assign(zone=self._nearest_zones(messages))
            self._state(_daily_spans(placed, ["mmsi", "zone", "values_id"]))
        if self._undated and self._fix_file.tell():
            self._state(self._undated_spans())
        return {key: found for key, found in sorted(self._statements.items()) if found}

    def _numbered(self, reports: pd.DataFrame) -> NDArray[np.intp]:
        groups = reports.groupby(list(STATED_FIELDS), dropna=False, sort=False).ngroup()
        _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        distinct = reports.iloc[firsts][list(STATED_FIELDS)].astype(object)
        rows = distinct.where(distinct.notna(), None).itertuples(index=False, name=None)
        ids = [self._values_ids.setdefault(row, len(self._values_ids)) for row in rows]
        return np.array(ids, np.intp)[group_of_row]

    def _nearest_zones(self, messages: Records) -> NDArray[np.intp]:
        zones = Zone.NEAR, Zone.REGION, Zone.BEYOND
        gaps_s = np.full((len(zones), len(messages)), np.inf)
        for fixes in _chunks(self._fix_file, _FIX):
            fixes = fixes[np.isin(fixes["mmsi"], messages["mmsi"])]
            for zone in zones:
                in_zone = fixes[fixes["zone"] == zone]
                gaps_s[zone] = np.minimum(gaps_s[zone], _time_to_nearest_s(messages, in_zone))
        return np.where(np.isinf(gaps_s).all(axis=0), Zone.UNKNOWN, gaps_s.argmin(axis=0))

    def _undated_spans(self) -> pd.DataFrame:
        """Give an undated message its vessel's times, or the log's if the vessel has none."""
        undated = pd.DataFrame(sorted(self._undated), columns=["mmsi", "values_id"])
        of_vessels, of_log = [], []
        for chunk in _chunks(self._fix_file, _FIX):
            fixes = pd.DataFrame(chunk)
            wanted = fixes[fixes["mmsi"].isin(undated["mmsi"])]
            of_vessels.append(_daily_spans(wanted, ["mmsi", "zone"]))
            of_log.append(_daily_spans(fixes.assign(zone=Zone.UNKNOWN), ["zone"]))
        tracked = undated.merge(pd.concat(of_vessels), on="mmsi")
        untracked = undated[~undated["mmsi"].isin(tracked["mmsi"])]
        return pd.concat([tracked, untracked.merge(pd.concat(of_log), how="cross")])

    def _state(self, spans: pd.DataFrame) -> None:
        values_by_id = list(self._values_ids)
        columns = ["mmsi", "day", "zone", "values_id", "first_s", "last_s"]
        in_region = spans.loc[spans["zone"] != Zone.BEYOND, columns]
        for mmsi, day, zone, values_id, first_s, last_s in in_region.itertuples(index=False):
            values = dict(zip(STATED_FIELDS, values_by_id[values_id], strict=True))
            values["name"] = tidy_name(values["name"])
            given = (
                Statement(field, value, zone == Zone.NEAR, first_s, last_s)
                for field, value in values.items()
                if value is not None
            )
            key = mmsi, int(day)
            self._statements[key] = merge_statements(self._statements[key], given)


def _daily_spans(reports: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Find the first and last time of each group of reports on each UTC day."""
    groups = reports.assign(day=reports["time_s"] // DAY_S).groupby([*by, "day"])
    return groups["time_s"].agg(first_s="min", last_s="max").reset_index()


def _time_to_nearest_s(messages: Records, fixes: Records) -> NDArray[np.float64]:
    """Find how far each message is in time from a fix of its vessel, or infinity for no fix."""
    # NumPy orders complex numbers by their real part and then by their imaginary part.
    wanted = messages["mmsi"] + 1j * messages["time_s"]
    known = np.concatenate([[-np.inf], np.sort(fixes["mmsi"] + 1j * fixes["time_s"]), [np.inf]])
    after = np.searchsorted(known, wanted)
    steps = known[np.stack([after - 1, after])] - wanted
    return np.asarray(np.where(steps.real == 0, abs(steps.imag), np.inf).min(axis=0))


def _packed(table: pd.DataFrame, dtype: np.dtype[np.void]) -> bytes:
    records = np.empty(len(table), dtype)
    for name in dtype.names or ():
        records[name] = table[name]
    return records.tobytes()


def _chunks(file: IO[bytes], dtype: np.dtype[np.void]) -> Iterator[Records]:
    file.seek(0)
    while data := file.read(_CHUNK_RECORDS * dtype.itemsize):
        yield np.frombuffer(data, dtype)
