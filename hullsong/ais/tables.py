"""Read AIS from CSV, Parquet or a spreadsheet, a block at a time."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from hullsong.ais.cells import with_headers
from hullsong.ais.columns import require_columns
from hullsong.ais.csv_cells import read_cells
from hullsong.ais.reading import Conventions, Notes, TableHints
from hullsong.ais.reports import read_blocks
from hullsong.ais.unpacking import OpenText, require_plausible_size

_BLOCK_ROWS = 200_000
# A row holds at least an MMSI, a time and a position.
_ROW_BYTES = 20
_FULL_SHEET_ROWS = (2**16, 2**20)


def read_csv(
    open_text: OpenText, hints: TableHints, notes: Notes, conventions: Conventions | None = None
) -> Iterator[pd.DataFrame]:
    def blocks(notes: Notes) -> Iterator[pd.DataFrame]:
        with open_text() as text:
            yield from read_cells(text, hints.columns, notes)

    return read_blocks(blocks, hints, notes, conventions)


def sheet_as_text(rows: list[list[str]], notes: Notes) -> OpenText:
    """A sheet is read as the CSV that it would be saved as. One column holds its lines whole."""
    if len(rows) in _FULL_SHEET_ROWS:
        notes.warnings["rows fill a sheet, so the spreadsheet has probably cut the log"] = len(rows)
    text = io.StringIO()
    if all(len(row) == 1 for row in rows):
        text.writelines(f"{cell}\n" for (cell,) in rows)
    else:
        csv.writer(text, lineterminator="\n").writerows(rows)
    return lambda: io.StringIO(text.getvalue())


def read_parquet(path: Path, hints: TableHints, notes: Notes) -> Iterator[pd.DataFrame]:
    return read_blocks(lambda _: _parquet_blocks(path, hints.columns), hints, notes)


def _parquet_blocks(path: Path, named: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    with pyarrow.parquet.ParquetFile(path) as file:
        require_plausible_size(_ROW_BYTES * file.metadata.num_rows, path.stat().st_size)
        header = file.schema_arrow.names
        found = require_columns(header, named)
        columns = {field: header[at] for field, at in found.items()}
        for batch in file.iter_batches(_BLOCK_ROWS, columns=list(columns.values())):
            cells = {field: batch[name].to_pandas() for field, name in columns.items()}
            yield with_headers(pd.DataFrame(cells), header, found)
