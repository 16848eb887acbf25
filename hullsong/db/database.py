"""Open an archive's database, bring its schema up to date, and hand out transactions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, event, inspect, text
from sqlalchemy.exc import DatabaseError, DataError, IntegrityError
from sqlalchemy.orm import Session

from hullsong.cancellation import stop_if_cancelled
from hullsong.db.backend import Backend
from hullsong.db.snapshot import snapshot_session
from hullsong.errors import HullsongError

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATIONS = Path(__file__).with_name("migrations")


class Database:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        if not event.contains(backend.reader, "before_cursor_execute", _before_statement):
            event.listen(backend.reader, "before_cursor_execute", _before_statement)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One snapshot, whatever is written meanwhile."""
        with (
            self._backend.in_use(),
            explained(self._backend),
            snapshot_session(self._backend.reader) as session,
        ):
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One at a time, and all or nothing. Rows stay readable afterwards."""
        with self._backend.in_use(), explained(self._backend):
            with Session(self._backend.writer, expire_on_commit=False) as session, session.begin():
                yield session
                self._backend.check_same()
            self._backend.check_same()  # A commit takes long enough for a move to overtake it.

    def shrink(self) -> None:
        """Give the room of deleted rows back to the disk."""
        with explained(self._backend):
            self._backend.shrink()

    def _migrate(self) -> None:
        with self.reading() as session:
            stored = _stored_revision(session.connection())
        if stored == (known := revisions())[-1]:
            return
        if stored and stored not in known:
            raise HullsongError(
                f"{self._backend.name} was written by a newer Hullsong: upgrade to open it."
            )
        from alembic import command  # It is slow to import, and seldom needed.

        with self.writing() as session:
            command.upgrade(alembic_config(session.connection()), "head")


def revisions() -> list[str]:
    """The schema's revisions, oldest first. Each migration's file name starts with its own."""
    return sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))


def _stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def before_commit(session: Session, last_step: Callable[[], object]) -> None:
    """Have it run after all else in the transaction. If it raises, nothing is committed."""
    event.listen(session, "before_commit", lambda _: last_step())


def _before_statement(*_: object) -> None:
    stop_if_cancelled()


@contextmanager
def explained(backend: Backend) -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise  # A bug, not the state of the database.
    except (DataError, UnicodeEncodeError) as error:
        raise HullsongError(
            "A name or a number is not one that the database can hold: use plain text and smaller "
            "numbers."
        ) from error
    except DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        raise HullsongError(
            f"Cannot use the database {backend.name} ({cause}): {backend.remedy}."
        ) from error


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config
