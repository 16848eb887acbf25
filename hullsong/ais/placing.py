"""Turn a log's particulars into statements, by finding where each vessel was when it gave them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hullsong.ais.geodesy import Floats
from hullsong.ais.log import Block, tidy_name
from hullsong.ais.particulars import Statement, merge_statements
from hullsong.ais.reading import DAY_S, STATED_FIELDS

Records = NDArray[np.void]

_CHUNK_RECORDS = 1_000_000
_FIX = np.dtype([("mmsi", "i4"), ("time_s", "f8"), ("zone", "i1")])
_MESSAGE = np.dtype([("mmsi", "i4"), ("time_s", "f8"), ("values_id", "i4")])
_SPAN_COLUMNS = ["mmsi", "day", "zone", "values_id", "first_s", "last_s"]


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

    def add(self, block: Block, zone: NDArray[np.intp]) -> None:
        """Take one block, with the zone of each of its positions."""
        positions, particulars = block
        zone = np.where(positions["is_ship"], zone, Zone.UNKNOWN)
        fixes = _records(_FIX, positions["mmsi"], positions["time_s"], zone)
        self._fix_file.write(fixes[zone != Zone.UNKNOWN].tobytes())
        # A report that gave no position has the row -1.
        zone = np.append(zone, Zone.UNKNOWN)[positions.index.get_indexer(particulars.index)]
        if not (is_kept := zone != Zone.BEYOND).any():
            return
        reports, zone = particulars[is_kept], zone[is_kept]
        messages = _records(_MESSAGE, reports["mmsi"], reports["time_s"], self._numbered(reports))
        is_placed, is_dated = zone != Zone.UNKNOWN, ~np.isnan(messages["time_s"])
        self._state_placed(messages[is_placed], zone[is_placed])
        self._message_file.write(messages[~is_placed & is_dated].tobytes())
        self._undated.update(messages[~is_dated][["mmsi", "values_id"]].tolist())

    def finish(self) -> dict[tuple[int, int], list[Statement]]:
        """Return the statements by MMSI and day number."""
        for messages in _chunks(self._message_file, _MESSAGE):
            self._state_placed(messages, self._nearest_zones(messages))
        if self._undated and self._fix_file.tell():
            spans = self._undated_spans()
            self._state(spans[_SPAN_COLUMNS].itertuples(index=False))
        return {key: found for key, found in sorted(self._statements.items()) if found}

    def _numbered(self, reports: pd.DataFrame) -> NDArray[np.intp]:
        columns, groups = [reports[field].array for field in STATED_FIELDS], np.zeros(1, np.intp)
        for column in columns:
            codes, distinct = column.factorize()
            groups = pd.factorize(groups * (len(distinct) + 1) + codes + 1)[0]
        _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        values = (column[firsts].to_numpy(object) for column in columns)
        rows = zip(*(np.where(pd.isna(each), np.array(None), each) for each in values), strict=True)
        ids = [self._values_ids.setdefault(row, len(self._values_ids)) for row in rows]
        return np.array(ids, np.intp)[group_of_row]

    def _state_placed(self, messages: Records, zone: NDArray[np.intp]) -> None:
        keys = {"mmsi": messages["mmsi"], "zone": zone, "values_id": messages["values_id"]}
        spans = _daily_spans(keys, messages["time_s"])
        self._state(zip(*(spans[name].tolist() for name in _SPAN_COLUMNS), strict=True))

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
            own, nowhere = (
                chunk[np.isin(chunk["mmsi"], undated["mmsi"])],
                np.full(len(chunk), Zone.UNKNOWN),
            )
            keys = {"mmsi": own["mmsi"], "zone": own["zone"]}
            of_vessels.append(pd.DataFrame(_daily_spans(keys, own["time_s"])))
            of_log.append(pd.DataFrame(_daily_spans({"zone": nowhere}, chunk["time_s"])))
        tracked = undated.merge(pd.concat(of_vessels), on="mmsi")
        untracked = undated[~undated["mmsi"].isin(tracked["mmsi"])]
        return pd.concat([tracked, untracked.merge(pd.concat(of_log), how="cross")])

    def _state(self, spans: Iterable[tuple[Any, ...]]) -> None:
        """Each span has the values of `_SPAN_COLUMNS`."""
        values_by_id = list(self._values_ids)
        for mmsi, day, zone, values_id, first_s, last_s in spans:
            if zone == Zone.BEYOND:
                continue
            values = dict(zip(STATED_FIELDS, values_by_id[values_id], strict=True))
            values["name"] = tidy_name(values["name"])
            given = (
                Statement(field, value, zone == Zone.NEAR, first_s, last_s)
                for field, value in values.items()
                if value is not None
            )
            key = mmsi, int(day)
            self._statements[key] = merge_statements(self._statements[key], given)


def _daily_spans(keys: Mapping[str, NDArray[Any]], time_s: Floats) -> dict[str, NDArray[Any]]:
    """Find the first and last time of each group of reports on each UTC day."""
    keys = {**keys, "day": time_s // DAY_S}
    order = np.lexsort([time_s, *keys.values()])
    is_edge = np.ones(len(order) + 1, bool)
    is_edge[1:-1] = np.any([np.diff(key[order]) != 0 for key in keys.values()], axis=0)
    firsts, lasts = order[is_edge[:-1]], order[is_edge[1:]]
    spans = {name: key[firsts] for name, key in keys.items()}
    return spans | {"first_s": time_s[firsts], "last_s": time_s[lasts]}


def _time_to_nearest_s(messages: Records, fixes: Records) -> NDArray[np.float64]:
    """Find how far each message is in time from a fix of its vessel, or infinity for no fix."""
    # NumPy orders complex numbers by their real part and then by their imaginary part.
    wanted = messages["mmsi"] + 1j * messages["time_s"]
    known = np.concatenate([[-np.inf], np.sort(fixes["mmsi"] + 1j * fixes["time_s"]), [np.inf]])
    after = np.searchsorted(known, wanted)
    steps = known[np.stack([after - 1, after])] - wanted
    return np.asarray(np.where(steps.real == 0, abs(steps.imag), np.inf).min(axis=0))


def _records(dtype: np.dtype[np.void], *columns: pd.Series | NDArray[Any]) -> Records:
    records = np.empty(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        records[name] = np.asarray(column)
    return records


def _chunks(file: IO[bytes], dtype: np.dtype[np.void]) -> Iterator[Records]:
    file.seek(0)
    while data := file.read(_CHUNK_RECORDS * dtype.itemsize):
        yield np.frombuffer(data, dtype)
