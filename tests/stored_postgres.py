"""Put a stored archive into PostgreSQL in its old format, and read or alter it there."""

from contextlib import contextmanager

from alembic import command
from sqlalchemy import MetaData, text

from hullsong.db.copying import read_batches, write_batch
from hullsong.db.database import alembic_config
from hullsong.db.postgres import Postgres
from hullsong.db.sqlite import Sqlite
from tests.stored import settled, unpack

_COLUMNS = """
SELECT relname, attname, atttypid FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0 ORDER BY 1, 2
"""
_reflected = {}


@contextmanager
def _transaction(backend):
    try:
        with backend.writer.begin() as connection:
            yield connection
    finally:
        backend.reader.dispose()


def _reflected_tables(connection):
    """Reflecting takes long, so it is done once for each set of columns."""
    columns = tuple(connection.exec_driver_sql(_COLUMNS))
    if columns not in _reflected:
        (schema := MetaData()).reflect(connection)
        _reflected[columns] = schema.sorted_tables
    return _reflected[columns]


def unpack_into_postgres(packed, folder, url):
    """Move the archive's rows to `url` without migrating them, and return its folder."""
    file = unpack(packed, folder) / "archive.sqlite"
    with _transaction(Sqlite(file)) as source, _transaction(Postgres(url)) as target:
        revision = source.scalar(text("SELECT version_num FROM alembic_version"))
        command.upgrade(alembic_config(target), revision)
        tables = _reflected_tables(target)
        for table in reversed(tables):
            target.execute(table.delete())
        for batch in read_batches(source, tables):
            write_batch(target, batch)
    file.unlink()
    return file.parent


def execute_at(url, script):
    with _transaction(Postgres(url)) as connection:
        connection.exec_driver_sql(script)


def rows_at(url):
    """Return each table's rows, as `tests.stored.rows_in` does for SQLite."""
    with _transaction(Postgres(url)) as connection:
        tables = {
            table.name: connection.execute(table.select()).mappings().all()
            for table in _reflected_tables(connection)
        }
    return settled(tables)
