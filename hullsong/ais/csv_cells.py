"""Split the text of an AIS table into cells, a block at a time."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hullsong.ais.cells import with_headers
from hullsong.ais.columns import find_columns, require_columns
from hullsong.ais.reading import GARBLED, NotAisError, Notes
from hullsong.errors import HullsongError
from hullsong.headers import find_header, split_line

_BLOCK_CHARACTERS = 1 << 24
_FIELDS_IN_A_HEADER = 4
_LINES_FOR_WIDTH = 50


def read_cells(text: IO[str], named: Mapping[str, str], notes: Notes) -> Iterator[pd.DataFrame]:
    """Yield blocks of cells, in columns named by field."""
    header, delimiter = read_header(text, named)
    if len(find_columns(header, named)) < 2:
        raise NotAisError(
            "it has neither NMEA sentences nor a header that names mmsi, time, lat and lon: "
            "name the columns with --column, or give --encoding if the text is not UTF-8"
        )
    columns = require_columns(header, named)
    while block := text.read(_BLOCK_CHARACTERS):
        block = _without_headers(block + text.readline(), header, delimiter, named)
        if '"' in block:
            block = "\n".join(_closed_lines(block.split("\n"), delimiter, notes))
        cells = _split_cells(block, delimiter, _width(block, header, delimiter), columns, notes)
        yield with_headers(cells.dropna(how="all"), header, columns)


def read_header(text: IO[str], named: Mapping[str, str]) -> tuple[list[str], str]:
    """Read past the header, and return its names and their delimiter."""
    return find_header(text, lambda names: len(find_columns(names, named)), _FIELDS_IN_A_HEADER)


def _width(block: str, header: list[str], delimiter: str) -> int:
    """Count a row's cells. Either every row or the header alone may end in an empty one."""
    lines = block.split("\n", _LINES_FOR_WIDTH)[:_LINES_FOR_WIDTH]
    rows = [row for line in lines if any(row := split_line(line, delimiter))]
    if len(widths := set(map(len, rows))) != 1:
        return len(header)
    shared = min(width := widths.pop(), len(header))
    has_more = any(cell.strip() for row in (header, *rows) for cell in row[shared:])
    return len(header) if has_more else width


def _without_headers(
    block: str, header: list[str], delimiter: str, named: Mapping[str, str]
) -> str:
    """Remove the headers that joined files repeat, and refuse one whose columns differ.

    NOAA's tables from 2025 have as many columns as the earlier ones, but put longitude first.
    """
    columns = find_columns(header, named)
    word = header[columns["mmsi"]].strip().lower()
    if word not in block.lower():
        return block
    lines = block.split("\n")
    for number, line in enumerate(lines):
        names = split_line(line, delimiter) if word in line.lower() else []
        if names and len(found := find_columns(names, named)) >= _FIELDS_IN_A_HEADER:
            if (found, len(names)) != (columns, len(header)):
                raise HullsongError(
                    f"its columns change part of the way down, at {line[:80]!r}: give each "
                    "table as a file of its own"
                )
            lines[number] = ""
    return "\n".join(lines)


def _closed_lines(lines: list[str], delimiter: str, notes: Notes) -> Iterator[str]:
    """Join a quoted cell that goes on in the next line, and drop a line whose quote never closes.

    The CSV parser would take the good lines after an open quote for part of that cell.
    """
    opens = re.compile(rf'(?:^|{re.escape(delimiter)})"(?:[^"]|"")*+$')
    closes = re.compile(rf'(?:[^"]|"")*+"(?:{re.escape(delimiter)}|$)')
    opened = None
    for line in [*lines, ""]:
        is_odd = line.count('"') % 2
        if opened is not None:
            first, opened = opened, None
            if is_odd and closes.match(line):
                yield f"{first} {line}"
                continue
            notes.skipped[GARBLED] += 1
        if is_odd and opens.search(line):
            opened = line
        else:
            yield line


def _split_cells(
    block: str, delimiter: str, width: int, columns: Mapping[str, int], notes: Notes
) -> pd.DataFrame:
    def count_garbled(row: pyarrow.csv.InvalidRow) -> str:
        notes.skipped[GARBLED] += bool(row.text.strip(f" \t{delimiter}"))
        return "skip"

    data, wanted = (block + "\n").encode(), sorted(set(map(str, columns.values())))
    table = pyarrow.csv.read_csv(
        io.BytesIO(data),
        pyarrow.csv.ReadOptions(
            column_names=[str(at) for at in range(width)], block_size=len(data), use_threads=False
        ),
        pyarrow.csv.ParseOptions(delimiter=delimiter, invalid_row_handler=count_garbled),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return pd.DataFrame({field: table[str(at)].to_pandas() for field, at in columns.items()})
