"""Open an archive's database, bring its schema up to date, and hand out transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError, IntegrityError, ProgrammingError
from sqlalchemy.orm import Session

from hullsong.errors import HullsongError

_MIGRATIONS = Path(__file__).with_name("migrations")
_BUSY_TIMEOUT_S = 60


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": _BUSY_TIMEOUT_S}
        )
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "begin", _begin)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One snapshot, whatever is written meanwhile."""
        with self._explained(), Session(self._engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Commits all or nothing. Rows stay readable afterwards."""
        engine = self._engine.execution_options(is_writing=True)
        with self._explained(), Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        scripts = ScriptDirectory(str(_MIGRATIONS))
        with self.reading() as session:
            stored = MigrationContext.configure(session.connection()).get_current_revision()
        if stored == scripts.get_current_head():
            return
        if stored and stored not in {script.revision for script in scripts.walk_revisions()}:
            raise HullsongError(
                f"{self._path} was written by a newer Hullsong: upgrade to open it."
            )
        with self.writing() as session:
            command.upgrade(alembic_config(session.connection()), "head")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, ProgrammingError):
            raise  # A bug, not the state of the disk.
        except DatabaseError as error:
            raise HullsongError(
                f"Cannot use the database {self._path} ({error.orig}): check the file, its "
                "permissions and the free space."
            ) from error


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # Left to itself, the driver starts no transaction for reads or for schema changes.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin(connection: Connection) -> None:
    # A transaction that reads first and writes later fails at once if another has written since.
    is_writing = connection.get_execution_options().get("is_writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_writing else "BEGIN")
