"""The default database: a file in the archive's folder, with one indexer at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event

from hullsong.db.backend import Locks

_BUSY_TIMEOUT_S = 60


class Sqlite:
    remedy = "check the file, its permissions and the free space"

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)
        self.reader = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_TIMEOUT_S},
            max_overflow=-1,
        )
        event.listen(self.reader, "connect", _configure)
        event.listen(self.reader, "begin", _begin)
        self.writer: Engine = self.reader.execution_options(is_writing=True)

    def exists(self) -> bool:
        return self._path.is_file()

    @contextmanager
    def locks(self) -> Iterator[Locks]:
        lock = FileLock(self._path.with_name("write.lock"), thread_local=False)
        try:
            yield _OneLock(lock)
        finally:
            lock.release(force=True)

    def damage(self) -> list[str]:
        with self.reader.connect() as connection:
            found = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalars().all()
            orphan = connection.exec_driver_sql("PRAGMA foreign_key_check").first()
        orphans = [f"a row of {orphan[0]} belongs to none of {orphan[2]}"] if orphan else []
        return [" ".join(each.split()) for each in found if each != "ok"] + orphans


class _OneLock:
    """Whoever has taken any name has them all."""

    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def take(self, name: str, *, shared: bool = False) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self, name: str) -> None:
        self._lock.release()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # Left to itself, the driver starts no transaction for reads or for schema changes.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin(connection: Connection) -> None:
    # A transaction that reads first and writes later fails at once if another has written since.
    is_writing = connection.get_execution_options().get("is_writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_writing else "BEGIN")
