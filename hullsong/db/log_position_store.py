"""How far each followed AIS log has been stored, to and from the database."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from hullsong.db.tables import LogPositionRow


class LogPosition(NamedTuple):
    read_bytes: int
    digest: str


_POSITIONS = select(LogPositionRow.read_bytes, LogPositionRow.digest)


def load_position(session: Session, feed_id: int, path: str) -> LogPosition | None:
    row = session.connection().execute(_POSITIONS.filter_by(feed_id=feed_id, path=path)).first()
    return LogPosition(*row) if row else None


def positions_like(session: Session, feed_id: int, digest_start: str) -> list[LogPosition]:
    """Those of any of the feed's files whose digest starts so, the furthest first."""
    rows = _POSITIONS.filter_by(feed_id=feed_id)
    found = session.execute(rows.where(LogPositionRow.digest.startswith(digest_start)))
    return sorted((LogPosition(*row) for row in found), reverse=True)


def store_position(session: Session, feed_id: int, path: str, position: LogPosition) -> None:
    connection = session.connection()
    connection.execute(delete(LogPositionRow).filter_by(feed_id=feed_id, path=path))
    connection.execute(
        insert(LogPositionRow), {"feed_id": feed_id, "path": path, **position._asdict()}
    )
