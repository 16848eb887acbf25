"""The default database: a file in the archive's folder, with one indexer at a time."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic_core import from_json
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from hullsong.db.backend import Locks
from hullsong.db.sqlite_file import SqliteFile
from hullsong.errors import HullsongError

JOBS_LOCK, WATCH_LOCK = "jobs", "watch"
_BUSY_TIMEOUT_S = 60
# Python sees no Ctrl-C while SQLite waits or works, so it is given a turn this often.
_WAIT_MS, _WORK_STEPS = 250, 2_000_000
_KEPT_LOG_BYTES = 64 << 20
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another program is writing to it, so try again when that is done",
    sqlite3.SQLITE_FULL: "make room, then run the same command to go on",
    **dict.fromkeys(_DAMAGED, "restore it from a backup"),
    **dict.fromkeys(
        (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
        "even a search writes beside it, so keep the archive where you may write",
    ),
}


class Sqlite:
    remedy = "check that it is on a local disk with room, then run the same command to go on"

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)
        self.reader = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_TIMEOUT_S},
            max_overflow=-1,
            json_deserializer=from_json,  # Several times quicker than the standard library's.
        )
        event.listen(self.reader, "connect", _configure)
        event.listen(self.reader, "begin", _begin)
        event.listen(self.reader, "handle_error", self._explain)
        self.writer: Engine = self.reader.execution_options(is_writing=True)
        self._file = SqliteFile(path, self.reader.dispose)

    def exists(self) -> bool:
        return self._path.is_file()

    def in_use(self) -> AbstractContextManager[int]:
        return self._file.in_use()

    def check_same(self) -> None:
        self._file.check_same()

    @contextmanager
    def locks(self) -> Iterator[Locks]:
        with self.in_use(), closing(_FileLocks(self._path.parent)) as locks:
            yield locks

    def damage(self) -> list[str]:
        with self.in_use(), closing(self.reader.raw_connection()) as connection:
            try:
                (cursor := connection.cursor()).execute("PRAGMA integrity_check(1)")
                found = [words for (words,) in cursor.fetchall() if words != "ok"]
            except sqlite3.DatabaseError as error:
                if _code(error) not in _DAMAGED:
                    raise self._explained(error) from error
                found = [str(error)]
        return [" ".join(words.split()) for words in found]

    def shrink(self) -> None:
        with self.in_use(), closing(self.reader.raw_connection()) as connection:
            try:
                connection.cursor().execute("VACUUM")
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from error

    def _explain(self, context: ExceptionContext) -> None:
        if _code(error := context.original_exception) in (*_REMEDIES, sqlite3.SQLITE_INTERRUPT):
            raise self._explained(error) from error

    def _explained(self, error: BaseException) -> BaseException:
        if _code(error) == sqlite3.SQLITE_INTERRUPT:
            return KeyboardInterrupt()  # The driver has swallowed the first.
        remedy = _REMEDIES.get(_code(error), self.remedy)
        return HullsongError(f"Cannot use the database {self.name} ({error}): {remedy}.")


class _FileLocks:
    """Whoever has taken any name has them all, but for the two that are held across runs."""

    def __init__(self, folder: Path) -> None:
        self._run = FileLock(folder / "write.lock", thread_local=False)
        self._lasting = {
            name: FileLock(folder / f"{name}.lock", thread_local=False)
            for name in (JOBS_LOCK, WATCH_LOCK)
        }

    def take(self, name: str, *, shared: bool = False) -> bool:
        try:
            self._lock_for(name).acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self, name: str) -> None:
        self._lock_for(name).release()

    def close(self) -> None:
        for lock in (self._run, *self._lasting.values()):
            lock.release(force=True)

    def _lock_for(self, name: str) -> FileLock:
        return self._lasting.get(name, self._run)


def _code(error: BaseException) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # Left to itself, the driver starts no transaction for reads or for schema changes.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # For new files. With the usual 4,096 bytes, a quarter of each page of vectors stays empty.
    connection.execute("PRAGMA page_size = 8192")
    connection.set_progress_handler(lambda: None, _WORK_STEPS)


def _begin(connection: Connection) -> None:
    if not connection.get_execution_options().get("is_writing"):
        connection.exec_driver_sql("BEGIN")
        return
    deadline_s = time.monotonic() + _BUSY_TIMEOUT_S
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_MS}")
    try:
        while not _begin_writing(connection, is_last_try=time.monotonic() > deadline_s):
            time.sleep(0.01)
    finally:
        if not connection.invalidated:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _BUSY_TIMEOUT_S}")


def _begin_writing(connection: Connection, is_last_try: bool) -> bool:
    try:
        # Only now, because this alters the file, which may be read-only or a newer version's.
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
        connection.exec_driver_sql(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}").close()
        # A transaction that reads first and writes later fails if another has written since.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    except HullsongError as error:
        if is_last_try or _code(error.__cause__ or error) != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
