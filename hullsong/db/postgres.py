"""A PostgreSQL database, which several indexers and servers may share."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from sqlalchemy import BigInteger, Connection, create_engine, event, func, inspect, literal, select
from sqlalchemy.engine import Engine, make_url
from sqlalchemy.exc import ArgumentError

from hullsong.db.backend import Locks
from hullsong.errors import HullsongError

# A machine that loses power or its network closes no connection. By default its peer waits for two
# hours, with every lock still held. With these, in libpq's names, both ends give up in a minute.
_KEEPALIVES = {
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}


class Postgres:
    remedy = "check its address (HULLSONG_DB), and that the server is running and has room"

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
            raise HullsongError(
                "The database given, or in HULLSONG_DB, is not a PostgreSQL address: write it as "
                "postgresql://USER:PASSWORD@HOST/DATABASE, or give none to use SQLite."
            )
        self.name = url.set(query={}).render_as_string(hide_password=True)
        keepalives = {name: url.query.get(name, usual) for name, usual in _KEEPALIVES.items()}
        self.writer: Engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 10, "client_encoding": "utf8", **keepalives},
            pool_size=8,
            max_overflow=40,
            pool_pre_ping=True,
        ).execution_options(is_writing=True)
        event.listen(self.writer, "connect", partial(_set_servers_keepalives, keepalives))
        event.listen(self.writer, "begin", _begin)
        self.reader: Engine = self.writer.execution_options(
            is_writing=False, isolation_level="REPEATABLE READ"
        )

    def exists(self) -> bool:
        return inspect(self.reader).has_table("alembic_version")

    def in_use(self) -> AbstractContextManager[int]:
        return nullcontext(0)

    def check_same(self) -> None:
        """The server drops no database that has connections, so none outlives its database."""

    @contextmanager
    def locks(self) -> Iterator[Locks]:
        options = {"is_writing": False, "isolation_level": "AUTOCOMMIT"}
        with self.writer.execution_options(**options).connect() as connection:
            connection.detach()  # So that closing it ends the server's session, and its locks.
            yield _AdvisoryLocks(connection)

    def damage(self) -> list[str]:
        """The server enforces its constraints, and its files are its keeper's to check."""
        return []

    def shrink(self) -> None:
        """The room is kept for new rows. VACUUM FULL would return it, but stops all searches."""
        options = {"is_writing": False, "isolation_level": "AUTOCOMMIT"}
        with self.writer.execution_options(**options).connect() as connection:
            connection.exec_driver_sql("VACUUM embeddings, predictions, trunk_states")


class _AdvisoryLocks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def take(self, name: str, *, shared: bool = False) -> bool:
        attempt = func.pg_try_advisory_lock_shared if shared else func.pg_try_advisory_lock
        return bool(self._connection.scalar(select(attempt(literal(_key(name), BigInteger)))))

    def release(self, name: str) -> None:
        self._connection.execute(select(func.pg_advisory_unlock(literal(_key(name), BigInteger))))


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], signed=True)


def _set_servers_keepalives(keepalives: Mapping[str, object], connection: Any, _: object) -> None:
    """They are not sent as start-up options, which a pooler may refuse."""
    for name, value in keepalives.items():
        setting = "tcp_" + name.removeprefix("tcp_")
        connection.execute("SELECT set_config(%s, %s, false)", (setting, value))
    connection.commit()


def _begin(connection: Connection) -> None:
    """Writers take turns as in SQLite, so each sees all that the one before it derived."""
    if connection.get_execution_options().get("is_writing"):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_key('transaction')})")
