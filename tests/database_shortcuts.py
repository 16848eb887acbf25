"""Spare each of a thousand new databases the work that the first one has already done."""

import sqlite3
from contextlib import suppress
from functools import partial

from alembic import command
from sqlalchemy import Engine, event, inspect

_READS = ("SELECT", "PRAGMA")


def take_shortcuts(monkeypatch):
    """They apply to this process only, so a program that a test starts does all the work."""
    monkeypatch.setattr(command, "upgrade", partial(_upgrade_or_replay, command.upgrade, {}))
    event.listen(Engine, "connect", _spare_the_disk)
    share_compiled_statements()


def share_compiled_statements():
    compiled = _CompiledStatements()
    event.listen(
        Engine,
        "engine_connect",
        lambda connection: connection.execution_options(compiled_cache=compiled),
    )


class _CompiledStatements(dict):
    """SQLAlchemy starts each key with one engine's dialect, for which its name stands here."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def _upgrade_or_replay(upgrade, scripts, config, revision):
    """An empty database is sent statements that make it what Alembic made of the first one."""
    connection = config.attributes["connection"]
    key = connection.dialect.name, revision
    if inspect(connection).get_table_names():
        upgrade(config, revision)
    elif key in scripts:
        for statement, parameters in scripts[key]:
            connection.exec_driver_sql(statement, parameters)
    elif connection.dialect.name == "sqlite":
        upgrade(config, revision)
        scripts[key] = _dump_of(connection)
    else:
        scripts[key] = _writes_of(partial(upgrade, config, revision), connection)


def _dump_of(connection):
    """These statements make the same tables at once, where the migrations alter them many times."""
    _begin, *statements, _commit = connection.connection.driver_connection.iterdump()
    return [(statement, ()) for statement in statements]


def _writes_of(work, connection):
    writes = []

    def note(_connection, _cursor, statement, parameters, *_):
        if not statement.lstrip().startswith(_READS):
            writes.append((statement, parameters))

    event.listen(connection, "before_cursor_execute", note)
    try:
        work()
    finally:
        event.remove(connection, "before_cursor_execute", note)
    return writes


def _spare_the_disk(connection, _):
    """SQLite waits for the disk to survive a power cut. A killed process needs no such wait."""
    if isinstance(connection, sqlite3.Connection):
        with suppress(sqlite3.DatabaseError):  # It is for Hullsong to find that a file is damaged.
            connection.execute("PRAGMA synchronous = OFF")
