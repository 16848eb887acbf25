"""A table as Parquet, a block of rows at a time."""

from datetime import datetime
from itertools import islice
from pathlib import Path
from types import UnionType
from typing import get_args

import pyarrow as pa
import pyarrow.parquet

from hullsong.export.rows import Rows

_BLOCK_ROWS = 10_000
_TYPES: dict[object, pa.DataType] = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    datetime: pa.timestamp("ms", "UTC"),
    list[int]: pa.list_(pa.int64()),
    list[float]: pa.list_(pa.float32()),
    list[str]: pa.list_(pa.string()),
}


def write_parquet(path: Path, table: Rows) -> int:
    schema = pa.schema(
        (name, _TYPES[get_args(kind)[0] if isinstance(kind, UnionType) else kind])
        for name, kind in table.columns.items()
    )
    count = 0
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while block := list(islice(table.rows, _BLOCK_ROWS)):
            writer.write_table(pa.Table.from_pylist(block, schema))
            count += len(block)
    return count
