"""Followed feeds, to and from the database."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db.clip_store import Values
from hullsong.db.tables import EarlierFileRow, FeedRow

# A watcher reports on its feeds this often.
REPORT_EVERY_S = 10


def load_feeds(session: Session) -> Sequence[FeedRow]:
    return session.scalars(select(FeedRow).order_by(FeedRow.id)).all()


def find_feed(session: Session, site_id: int, kind: str, address: str) -> FeedRow | None:
    return session.scalar(select(FeedRow).filter_by(site_id=site_id, kind=kind, address=address))


def add_feed(
    session: Session, site_id: int, kind: str, address: str, sizes_bytes: Mapping[str, int]
) -> FeedRow:
    """`sizes_bytes` has the files that are there already and have yet to be indexed, by path."""
    session.add(feed := FeedRow(site_id=site_id, kind=kind, address=address))
    session.flush()
    if rows := [{"path": path, "size_bytes": size} for path, size in sizes_bytes.items()]:
        session.connection().execute(insert(EarlierFileRow).values(feed_id=feed.id), rows)
    return feed


def report_on_feeds(session: Session, reports: Sequence[Values]) -> None:
    """Each has an `id`, and new values for the same columns. Any other feed is not followed."""
    connection = session.connection()
    connection.execute(update(FeedRow).values(reported_s=None, waiting_since_s=None, problem=None))
    for report in reports:
        connection.execute(update(FeedRow).filter_by(id=report["id"]).values(**report))


def earlier_files(session: Session, feed_id: int) -> dict[str, int]:
    rows = select(EarlierFileRow.path, EarlierFileRow.size_bytes).filter_by(feed_id=feed_id)
    return dict(session.execute(rows).all())


def forget_earlier_file(session: Session, feed_id: int, path: str) -> None:
    session.connection().execute(delete(EarlierFileRow).filter_by(feed_id=feed_id, path=path))
