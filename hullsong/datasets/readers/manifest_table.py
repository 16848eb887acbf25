"""Read a manifest into typed columns with standard names, whatever its header calls them."""

import csv
from collections.abc import Iterator
from functools import partial
from math import inf
from pathlib import Path
from typing import IO

import pandas as pd

from hullsong.ais.cells import BLANKS, parse_numbers, plain_mmsis
from hullsong.ais.columns import require_units
from hullsong.ais.dates import infer_date_order, parse_times, with_dates
from hullsong.ais.reading import UNKNOWN_KN, DateOrder
from hullsong.errors import HullsongError
from hullsong.headers import find_header, match_columns, require_distinct

MAX_MANIFEST_BYTES = 100_000_000
_USUAL_NAMES = {
    "path": "path wavpath file filename filepath audio",
    "label": "label class labels type",
    "kind": "kind",
    "label_basis": "labelbasis",
    "vessel": "mmsi vessel vesselname",
    "site": "site",
    "recording": "recording",
    "split": "split",
    "start": "start starttime datetime timestamp time starttimeutc timeutc",
    "date": "date startdate dateutc",
    "speed_kn": "speedkn sog speed",
    "course_deg": "coursedeg cog",
    "range_km": "rangekm",
    "lon": "x lon longitude",
    "lat": "y lat latitude",
    "ais_time": "aistimestamp",
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
}
_NO_VESSEL = (
    r"(?i)[-–—?.]+|0+(?:[.,]0*)?|-\d+(?:[.,]0*)?|unk|n\.a\.|not (?:available|known)|missing"
)
_HAS_CLOCK = r":|T\d|^\d{9}|\d[ _-]\d{6}|\d \d\d?\.\d\d"


def read_table(path: Path) -> pd.DataFrame:
    table = _read_cells(path)
    for field in table.columns.difference(["label", "kind"]):
        table[field] = table[field].mask(table[field].str.lower().isin(BLANKS))
    # macOS writes an accent apart from its letter.
    for field in ("label", "kind", "vessel", "site"):
        table[field] = table[field].str.normalize("NFC").str.replace("[\\s\xa0]+", " ", regex=True)
    table["site"] = table["site"].groupby(table["site"].str.lower()).transform("first")
    for field in ("label", "kind"):
        table[field] = table[field].map(_labels, na_action="ignore").astype("str")
    table["split"] = _splits(table["split"])
    table["start"] = with_dates(table["start"], table["date"]).fillna(table["date"])
    for field in ("speed_kn", "course_deg", "range_km", "lat", "lon"):
        table[field], unread = parse_numbers(table[field])
        _refuse_unread(unread, "a number")
    for field in ("start", "ais_time"):
        written = table[field].where(table[field].str.contains(_HAS_CLOCK), table[field] + " 00:00")
        seconds = pd.Series(parse_times(written, partial(_date_order, written)), table.index)
        _refuse_unread(
            table[field][seconds.isna()].dropna(), "a date and time such as 2024-03-01 14:30"
        )
        table[field] = seconds
    table["vessel"] = plain_mmsis(table["vessel"]).str.upper()
    table["vessel"] = table["vessel"].mask(table["vessel"].str.fullmatch(_NO_VESSEL))
    # AIS's ways of saying "unknown".
    table["speed_kn"] = table["speed_kn"].where(table["speed_kn"].between(0, UNKNOWN_KN)).round(1)
    table["course_deg"] = (
        table["course_deg"].where(table["course_deg"].between(0, 360, "left")).round(1)
    )
    table["range_km"] = table["range_km"].where(table["range_km"].between(0, inf, "left"))
    lat, lon = table["lat"], table["lon"]
    table["has_fix"] = (lat.abs() <= 90) & (lon.abs() <= 180) & ((lat != 0) | (lon != 0))
    return table


def _read_cells(path: Path) -> pd.DataFrame:
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise HullsongError(f"it is over {MAX_MANIFEST_BYTES // 10**6} MB, so split it")
        with path.open(encoding="utf-8-sig") as text:
            header, delimiter = find_header(text, _count_needed, 2)
            if _count_needed(header) < 2:
                raise HullsongError("it needs a header with the columns path and label")
            columns = match_columns(header, _USUAL_NAMES)
            require_distinct(header, columns)
            require_units(header, columns)
            rows = [
                [row[at] if at < len(row) else "" for at in columns.values()]
                for row in _rows(text, header, delimiter)
            ]
    except UnicodeDecodeError:
        raise HullsongError("it is not UTF-8 text, so save it as CSV UTF-8") from None
    except csv.Error as error:
        raise HullsongError(
            "a quotation mark is unpaired or out of place, or a cell is over "
            f"{csv.field_size_limit():,} characters, so mend it"
        ) from error
    except OSError as error:
        raise HullsongError(str(error)) from error
    table = pd.DataFrame(rows, columns=list(columns), dtype="str").reindex(columns=[*_USUAL_NAMES])
    return table.mask(table == "").dropna(how="all").astype("str")


def _count_needed(header: list[str]) -> int:
    columns = match_columns(header, _USUAL_NAMES)
    return ("path" in columns) + ("label" in columns or "kind" in columns)


def _rows(text: IO[str], header: list[str], delimiter: str) -> Iterator[list[str]]:
    """Yield the rows, skipping empty ones and any header repeated where tables were joined."""
    names, widths = [name.strip() for name in header], set()
    widest: list[str] = []
    for line in csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True):
        # Fixed-width exports pad with NUL, and a joined file may bring its byte-order mark.
        row = [cell.replace("\0", "").lstrip("\ufeff").strip() for cell in line]
        if any(row[len(header) :]):
            raise _too_wide(row, delimiter)
        if any(row) and row != names:
            widths.add(len(row))
            widest = max(widest, row, key=len)
            yield row
    # Empty cells at the end of every row are harmless. In some rows only, they were pushed there.
    if len(widest) > len(header) and len(widths) > 1:
        raise _too_wide(widest, delimiter)


def _too_wide(row: list[str], delimiter: str) -> HullsongError:
    return HullsongError(
        f"the row {delimiter.join(row)[:200]!r} has more cells than the header, so remove one or "
        f"put quotes around the cell that holds {delimiter!r}"
    )


def _labels(written: str) -> str | None:
    """Drop the blank labels from a cell. "None" and "unknown" stay, as they may be classes."""
    blanks = set(BLANKS) - {"none", "unknown"}
    labels = (label.strip() for label in written.split(";"))
    return ";".join(label for label in labels if label.lower() not in blanks) or None


def _splits(written: pd.Series) -> pd.Series:
    words = written.str.lower().str.replace(r"[\W_]|(?:set|split)$", "", regex=True)
    # "Eval" is the test set, unless there is another.
    evaluation = "validation" if (words.map(_SPLITS) == "test").any() else "test"
    splits = words.map(_SPLITS | dict.fromkeys(("eval", "evaluation"), evaluation))
    _refuse_unread(
        written[splits.isna()].dropna(),
        "train, validation or test, so change it or rename the column",
    )
    return splits


def _date_order(written: pd.Series) -> DateOrder:
    return infer_date_order([written], "write dates as 2024-03-01")


def _refuse_unread(unread: pd.Series, what: str) -> None:
    if len(unread):
        raise HullsongError(f"{unread.iloc[0]!r} in its {unread.name} column is not {what}")
