"""Copy every row of an archive's database into another, which may be of the other kind."""

import os
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    Table,
    Text,
    bindparam,
    cast,
    delete,
    func,
    select,
    text,
)
from sqlalchemy.exc import IntegrityError

from hullsong.db.database import Database
from hullsong.db.tables import Base, MethodRow
from hullsong.errors import HullsongError
from hullsong.progress import OnProgress, Progress

# A row may hold a megabyte of track, so batches are small.
_BATCH_ROWS = 250


class Batch(NamedTuple):
    """Some rows of a table. The table's final batch has no rows, and gives its last id."""

    table: Table
    rows: list[dict[str, Any]]
    rows_in_database: int
    last_id: int = 0


def copy_rows(
    source: Database,
    target: Database,
    on_progress: OnProgress,
    moved_folders: Mapping[Path, Path] | None = None,
) -> dict[str, int]:
    """Copy one snapshot in one transaction, keeping ids, and count the rows of each table.

    In every column called `path`, a file inside one of `moved_folders` is given its new place.
    """
    counts: Counter[str] = Counter()
    try:
        with target.writing() as session, closing(_snapshot(source)) as batches:
            connection = session.connection()
            _require_no_archive(connection)
            connection.execute(delete(MethodRow))
            for batch in batches:
                on_progress(Progress("Copying rows", counts.total(), batch.rows_in_database))
                _move_paths(batch, moved_folders or {})
                write_batch(connection, batch)
                counts[batch.table.name] += len(batch.rows)
    except IntegrityError as error:
        cause = str(error.orig).partition("\n")[0]
        raise HullsongError(
            f"The archive's rows disagree with each other ({cause}): run `hullsong check --repair`"
            " and copy it again."
        ) from error
    return dict(counts)


def require_no_archive(database: Database) -> None:
    with database.reading() as session:
        _require_no_archive(session.connection())


def read_batches(connection: Connection, tables: Sequence[Table]) -> Iterator[Batch]:
    """Stream the tables in the order given, and each table in the order of its primary key."""
    total = sum(_row_counts(connection, tables).values())
    for table in tables:
        query = select(*map(_as_read, table.columns)).order_by(*table.primary_key)
        with connection.execute(query.execution_options(yield_per=_BATCH_ROWS)) as result:
            for rows in result.mappings().partitions():
                yield Batch(table, [dict(row) for row in rows], total)
        yield Batch(table, [], total, _last_id(connection, table))


def write_batch(connection: Connection, batch: Batch) -> None:
    if batch.rows:
        values = {column.name: _as_written(connection, column) for column in batch.table.columns}
        connection.execute(batch.table.insert().values(values), batch.rows)
    if batch.last_id:
        _use_up_ids(connection, batch.table, batch.last_id)


def _snapshot(source: Database) -> Generator[Batch, None, None]:
    """As a generator, this blames the source for its own errors and for none of the target's."""
    with source.reading() as session:
        yield from read_batches(session.connection(), Base.metadata.sorted_tables)


def _require_no_archive(connection: Connection) -> None:
    counts = _row_counts(connection, Base.metadata.sorted_tables)
    del counts[MethodRow.__tablename__]  # Even a database that has only been opened has this row.
    if counts.total():
        raise HullsongError(
            "There is already an archive where the copy would go: choose a new folder or an empty "
            "database."
        )


def _row_counts(connection: Connection, tables: Sequence[Table]) -> Counter[str]:
    count = select(func.count())
    return Counter({t.name: connection.execute(count.select_from(t)).scalar_one() for t in tables})


def _move_paths(batch: Batch, moved_folders: Mapping[Path, Path]) -> None:
    if "path" not in batch.table.columns:
        return
    for row in batch.rows:
        for old, new in moved_folders.items():
            if (row["path"] or "").startswith(f"{old}{os.sep}"):
                row["path"] = str(new / Path(row["path"]).relative_to(old))
                break


def _as_read(column: Column[Any]) -> ColumnElement[Any]:
    """JSON travels as text, which is quicker and keeps SQL's NULL apart from JSON's null."""
    return cast(column, Text).label(column.name) if isinstance(column.type, JSON) else column


def _as_written(connection: Connection, column: Column[Any]) -> ColumnElement[Any]:
    if not isinstance(column.type, JSON):
        return bindparam(column.name, type_=column.type)
    as_text = bindparam(column.name, type_=Text())
    # SQLite stores JSON as text, and would take a cast to JSON for a cast to a number.
    return as_text if _is_sqlite(connection) else cast(as_text, column.type)


def _last_id(connection: Connection, table: Table) -> int:
    """Return the highest id that the table has handed out, even to a row that is now deleted."""
    if (column := table.autoincrement_column) is None:
        return 0
    if _is_sqlite(connection):
        counter = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        counter = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, :column))"
    counted = connection.scalar(text(counter), {"table": table.name, "column": column.name})
    return max(counted or 0, connection.scalar(select(func.max(column))) or 0)


def _use_up_ids(connection: Connection, table: Table, last_id: int) -> None:
    """Make the table's later ids greater than `last_id`, if the table has a counter."""
    if (column := table.autoincrement_column) is None:
        return
    last_id = max(last_id, _last_id(connection, table))
    values = {"table": table.name, "column": column.name, "id": last_id}
    if not _is_sqlite(connection):
        connection.execute(
            text("SELECT setval(pg_get_serial_sequence(:table, :column), :id)"), values
        )
    elif table.dialect_options["sqlite"]["autoincrement"]:
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :id)"), values)


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"
