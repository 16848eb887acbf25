"""A manifest's cells as typed columns, under the same names whatever its header calls them."""

from functools import partial
from pathlib import Path

import pandas as pd

from hullsong.ais.cells import parse_numbers, plain_mmsis
from hullsong.ais.dates import infer_date_order, parse_times
from hullsong.ais.reading import UNKNOWN_KN, DateOrder
from hullsong.errors import HullsongError
from hullsong.headers import find_header, match_columns

_USUAL_NAMES = {
    "path": "path wavpath file filename filepath audio",
    "label": "label class labels type",
    "kind": "kind",
    "label_basis": "labelbasis",
    "vessel": "mmsi vessel vesselname",
    "site": "site",
    "recording": "recording",
    "split": "split",
    "start": "start starttime datetime time date",
    "speed_kn": "speedkn sog speed",
    "course_deg": "coursedeg cog",
    "range_km": "rangekm",
    "lon": "x lon longitude",
    "lat": "y lat latitude",
    "ais_time": "aistimestamp",
}


def read_table(path: Path) -> pd.DataFrame:
    try:
        with path.open(encoding="utf-8-sig") as text:
            header, delimiter = find_header(
                text, lambda names: len(match_columns(names, _USUAL_NAMES)), 2
            )
            columns = match_columns(header, _USUAL_NAMES)
            if "path" not in columns or not columns.keys() & {"label", "kind"}:
                raise HullsongError("it needs a header with the columns path and label")
            cells = pd.read_csv(
                text,
                sep=delimiter,
                names=range(len(header)),
                index_col=False,
                dtype="str",
                skipinitialspace=True,
                keep_default_na=False,
            )
    except UnicodeDecodeError:
        raise HullsongError("it is not UTF-8 text, so save it as CSV UTF-8") from None
    except (OSError, pd.errors.ParserError) as error:
        raise HullsongError(str(error).strip().rstrip(".")) from error
    table = pd.DataFrame({field: cells[at].str.strip() for field, at in columns.items()})
    table = (
        table.mask(table == "").dropna(how="all").reindex(columns=list(_USUAL_NAMES)).astype("str")
    )
    for field in ("speed_kn", "course_deg", "range_km", "lat", "lon"):
        table[field], unread = parse_numbers(table[field])
        _refuse_unread(unread, "a number")
    for field in ("start", "ais_time"):
        written = table[field].where(
            table[field].str.contains(r":|T\d|^\d{9}"), table[field] + " 00:00"
        )
        seconds = pd.Series(parse_times(written, partial(_date_order, written)), table.index)
        _refuse_unread(table[field][seconds.isna()].dropna(), "a time")
        table[field] = seconds
    table["vessel"] = plain_mmsis(table["vessel"]).str.upper()
    # AIS's ways of saying "unknown".
    table["speed_kn"] = table["speed_kn"].where(table["speed_kn"].between(0, UNKNOWN_KN)).round(1)
    table["course_deg"] = (
        table["course_deg"].where(table["course_deg"].between(0, 360, "left")).round(1)
    )
    lat, lon = table["lat"], table["lon"]
    table["has_fix"] = (lat.abs() <= 90) & (lon.abs() <= 180) & ((lat != 0) | (lon != 0))
    return table


def _date_order(written: pd.Series) -> DateOrder:
    return infer_date_order([written], "write dates as 2024-03-01")


def _refuse_unread(unread: pd.Series, what: str) -> None:
    if len(unread):
        raise HullsongError(f"{unread.iloc[0]!r} in its {unread.name} column is not {what}")
