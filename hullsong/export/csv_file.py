"""Write a table that is safe to open in a spreadsheet, whole or not at all."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from hullsong.atomic import whole_or_absent
from hullsong.errors import HullsongError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """Returns the number of rows."""
    # This also keeps a slip of the hand from overwriting a recording.
    if path.suffix.lower() not in (".csv", ".txt", "") or path.is_dir():
        raise HullsongError(f"For CSV, name a file ending in .csv, not {path}.")
    with whole_or_absent(path) as draft:
        return write_rows(draft, columns, rows)


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """Write straight to the path, which should be a draft."""
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_cell, columns))
        for row in rows:
            writer.writerow(as_cell(row.get(column)) for column in columns)
            count += 1
    return count


def as_cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case float() if value != value:
            return None
        case datetime():
            precision = "milliseconds" if value.microsecond else "seconds"
            return value.isoformat(timespec=precision).replace("+00:00", "Z")
        case list():
            return as_cell(";".join(map(str, value)))
        case str() if value.startswith(_FORMULA_STARTS):
            return f"'{value}"
    return value
