"""Turn the cells of a table into reports, whatever kind of file held them."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from hullsong.ais.cells import BLANKS, not_blank, parse_numbers, plain_mmsis
from hullsong.ais.columns import declares_raw_units, is_danish, is_mmsi_header, require_utc
from hullsong.ais.coordinates import on_side, parse_degrees, read_points
from hullsong.ais.dates import (
    DATE_ORDER_REMEDY,
    infer_date_order,
    parse_times,
    seconds_since_epoch,
    with_dates,
    with_zones,
)
from hullsong.ais.geodesy import Floats
from hullsong.ais.identities import COAST_STATIONS, LARGEST_MMSI, stand_in
from hullsong.ais.reading import (
    DAY_S,
    PARTICULARS,
    SHIP,
    STATION,
    Conventions,
    DateOrder,
    Notes,
    TableHints,
)
from hullsong.ais.scales import Scales
from hullsong.ais.units import MEASURED_FIELDS, unit_size
from hullsong.taxonomy.vessels import type_from_text

# This yields blocks of cells as written, in columns named by field. `attrs` has the table's whole
# "header", and each field's own in "headers".
Blocks = Callable[[Notes], Iterator[pd.DataFrame]]

_STATIONS = re.compile(
    r"(?i)^(?!.*(?:class ?[ab]\b|ship station|tender|vessel|laying|layer)).*"
    r"(?:station|\baton\b|airborne|aircraft(?! carrier)|transponder|device|epirb|\bsart\b|buoy"
    r"|beacon|navigation(?:al)? aid|aids? ?to ?nav|^base$|^gear$|fishing gear)"
)
_STATION_MESSAGES = re.compile(
    r"(?i)\s*(?:(?:0?[49]|21)(?:[.,]0*)?\s*$|.*(?:base|aids?to|aircraft))"
)
_STATIC_MESSAGES = re.compile(r"(?i)\s*(?:(?:0?5|24[ab]?)(?:[.,]0*)?\s*$|.*static)")
_NO_TYPE = re.compile(
    r"(?i)[\W\d]*$|.*(?:not avail|unspec|reserved|spare|default|unknown|class [ab])"
)
_IMO = re.compile(r"(?i)\s*(?:imo\W*)?0*(\d)\W?(\d{3})\W?(\d{3})(?:[.,]0+)?\s*")
_OWN_UNIT = {"speed_kn": "knots?|kts?|kn", "course_deg": "°|deg", "length_m": "m", "draught_m": "m"}


def read_blocks(
    blocks: Blocks, hints: TableHints, notes: Notes, conventions: Conventions | None = None
) -> Iterator[pd.DataFrame]:
    """`conventions` are those of the same table's earlier rows, and gain what these show."""
    shown = conventions or Conventions()

    @cache
    def date_order(is_day_first: bool) -> DateOrder:
        if hints.date_order or is_day_first:
            return hints.date_order or "dmy"
        written = map(_written_times, blocks(Notes()))
        return infer_date_order(written, DATE_ORDER_REMEDY, shown.date_orders)

    scales = None
    for cells in blocks(notes):
        header, headers = cells.attrs["header"], cells.attrs["headers"]
        cells.attrs = {}  # pandas would copy them at every step.
        if scales is None:
            scales = Scales(notes, declares_raw_units(header), shown)
            first_row = _row_of_units(cells)
            shown.units = shown.units if shown.is_settled else first_row
            if first_row and first_row == shown.units:
                cells = cells.iloc[1:]
        headers = {field: name + shown.units.get(field, "") for field, name in headers.items()}
        require_utc(headers)
        if "geometry" in cells:
            cells["lat"], cells["lon"] = read_points(cells["geometry"])
        sizes = {field: unit_size(field, headers.get(field, "")) for field in MEASURED_FIELDS}
        reports = pd.DataFrame(index=cells.index)
        reports["time_s"] = _times_s(cells, partial(date_order, is_danish(header)), notes)
        reports["mmsi"] = _mmsis(cells["mmsi"], hints.columns.get("mmsi"), notes)
        for field, size in sizes.items():
            reports[field] = _measures(cells, field, notes) * size
        for field in ("lat", "lon"):
            degrees, sides = reports[field].to_numpy(), cells.get(f"{field}_side")
            reports[field] = on_side(degrees, field, headers.get(field, ""), sides)
        reports["role"] = _roles(cells, reports)
        scales.apply(reports, converted={field for field, size in sizes.items() if size != 1})
        yield _with_particulars(reports, cells, notes)


def _row_of_units(cells: pd.DataFrame) -> dict[str, str]:
    """Return what a row of units under the header adds to each field's name, if there is one."""
    first = {
        str(field): str(cell) for field, cell in cells[:1].stack().dropna().droplevel(0).items()
    }
    has_values = any(re.search(r"\d{3}", first.get(field, "")) for field in ("mmsi", "time"))
    if has_values or any(
        re.fullmatch(r"[\d.,\s-]*\d\s*", first.get(f, "")) for f in ("lat", "lon")
    ):
        return {}
    return {field: f" ({cell.strip('()[] ')})" for field, cell in first.items()}


def _written_times(cells: pd.DataFrame) -> pd.Series:
    times = cells["time"].astype("str")
    times = with_dates(times, cells["date"]) if "date" in cells else times
    return with_zones(times, cells["zone"]) if "zone" in cells else times


def _times_s(cells: pd.DataFrame, order: Callable[[], DateOrder], notes: Notes) -> Floats:
    if pd.api.types.is_datetime64_any_dtype(cells["time"]) and "zone" not in cells:
        time_s = seconds_since_epoch(cells["time"])
    else:
        time_s = parse_times(written := _written_times(cells), order)
        notes.note_unread("time", not_blank(written[np.isnan(time_s)]))
        if len(written) > 2 and written[:100].str.fullmatch(r"\d{5}(?:[.,]\d{1,3})?").all():
            notes.warnings["times are spreadsheet days with too few decimals to be exact"] += len(
                written
            )
    if len(time_s) > 1 and not (time_s % DAY_S).any():
        notes.warnings["times are all midnight, so the time of day may be lost"] += len(time_s)
    return time_s


def _mmsis(cells: pd.Series, named_as: str | None, notes: Notes) -> Floats:
    """A column that the user named may hold ids of any kind, which make anonymous vessels."""
    written = plain_mmsis(cells)
    mmsis, unread = parse_numbers(written)
    if named_as is None:
        notes.note_unread("mmsi", unread)
        return np.where(mmsis > 0, mmsis, np.nan)
    is_mmsi = (mmsis >= 0) & (mmsis <= LARGEST_MMSI) & (mmsis == mmsis.round())
    if not is_mmsi_header(named_as):  # There, seven digits need not be a coast station's.
        is_mmsi &= (mmsis < COAST_STATIONS[0]) | (written.str.len() >= 9).to_numpy()
    ids = not_blank(written[~is_mmsi]).str.replace(r"[.,]0+$", "", regex=True)
    stand_ins = pd.Series(_each_distinct(ids, stand_in), ids.index, float)
    return pd.Series(mmsis, cells.index).where(is_mmsi).fillna(stand_ins).to_numpy()


def _measures(cells: pd.DataFrame, field: str, notes: Notes) -> Floats:
    if field not in cells:
        return np.full(len(cells), np.nan)
    if field in ("lat", "lon"):
        values, unread = parse_degrees(cells[field], field)
    else:
        values, unread = parse_numbers(cells[field])
        if len(unread) and (unit := _OWN_UNIT.get(field)):
            bare = cells[field].astype("str").str.replace(rf"(?i)\s*(?:{unit})\s*$", "", regex=True)
            values, unread = parse_numbers(bare)
    notes.note_unread(field, unread)
    if field == "speed_kn":  # This means "unknown" whatever the unit.
        return np.where(values.round(1) == 102.3, np.nan, values)
    return values


def _roles(cells: pd.DataFrame, reports: pd.DataFrame) -> np.ndarray:
    def matches(field: str, pattern: re.Pattern[str]) -> np.ndarray:
        if field not in cells:
            return np.zeros(len(cells), bool)
        return _each_distinct(cells[field], pattern.match).astype(bool)

    is_station = matches("mobile", _STATIONS) | matches("type", _STATIONS)
    is_station |= matches("message", _STATION_MESSAGES)
    is_static = matches("message", _STATIC_MESSAGES) & reports["lat"].isna()
    return np.select([is_station, is_static], [STATION, PARTICULARS], SHIP)


def _with_particulars(reports: pd.DataFrame, cells: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    def each(field: str, read: Callable[[str], object]) -> np.ndarray | None:
        return _each_distinct(cells[field], read) if field in cells else None

    bow_to_stern_m = reports.pop("to_bow_m") + reports.pop("to_stern_m")
    return reports.assign(
        name=each("name", partial(_name, notes=notes)),
        type=each("type", partial(_type, notes=notes)),
        imo=np.array(each("imo", _imo), float),
        length_m=reports["length_m"].where(reports["length_m"] > 0, bow_to_stern_m),
    )


def _name(written: str, notes: Notes) -> str | None:
    if "\N{REPLACEMENT CHARACTER}" in written:
        notes.warnings["names have unreadable letters: give --encoding, such as cp1252"] += 1
    return None if written.strip().lower() in BLANKS else written


def _type(written: str, notes: Notes) -> str | None:
    kind = type_from_text(written)
    is_none = (
        written.strip().lower() in BLANKS or _NO_TYPE.match(written) or _STATIONS.match(written)
    )
    if not (kind or is_none):
        first = notes.unread.setdefault("type", repr(written.strip()[:40]))
        notes.warnings[
            f'vessel types are not known, such as {first}, and count as "other vessel"'
        ] += 1
    return kind


def _imo(written: str) -> int | None:
    return int("".join(number.groups())) if (number := _IMO.fullmatch(written)) else None


def _each_distinct(cells: pd.Series, read: Callable[[str], object]) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    return np.array([*(read(str(cell)) for cell in distinct), None], dtype=object)[codes]
