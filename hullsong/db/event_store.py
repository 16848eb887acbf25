"""Events, to and from the database."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.expressions import among
from hullsong.db.tables import DeliveryRow, EventRow, ReviewRow
from hullsong.names import name_key


def add_event(session: Session, event: EventRow, destination_ids: Iterable[int]) -> None:
    """Its deliveries are stored with it, and are due at once."""
    session.add(event)
    session.flush()
    session.add_all(
        DeliveryRow(event_id=event.id, destination_id=id_, attempts=0, next_try_s=event.created_s)
        for id_ in set(destination_ids)
    )


def events_during(
    session: Session, site_id: int, alert_id: int, from_s: float, to_s: float
) -> Sequence[EventRow]:
    """The alert's events that overlap the span, oldest first."""
    # The sum makes SQLite search by site and time.
    rows = select(EventRow).where(EventRow.site_id == site_id, EventRow.alert_id + 0 == alert_id)
    rows = rows.where(EventRow.end_s >= from_s, EventRow.start_s <= to_s)
    return sorted(session.scalars(rows), key=lambda row: row.id)


def newest_events(
    session: Session, site_id: int | None, name: str | None, limit: int, offset: int
) -> Sequence[EventRow]:
    """None stands for every site, or every alert."""
    rows = select(EventRow).order_by(EventRow.id.desc())
    if site_id is not None:
        rows = rows.where(EventRow.site_id + 0 == site_id)
    if name is not None:
        names = session.scalars(select(EventRow.name).distinct())
        rows = rows.where(EventRow.name.in_([n for n in names if name_key(n) == name_key(name)]))
    return session.scalars(rows.limit(limit).offset(offset)).all()


def load_event(session: Session, event_id: str) -> EventRow | None:
    if not event_id.isprintable():  # PostgreSQL refuses a NUL even in a query.
        return None
    return session.scalar(select(EventRow).filter_by(event_id=event_id))


def deliveries_of(session: Session, events: Sequence[EventRow]) -> Sequence[DeliveryRow]:
    rows = select(DeliveryRow).where(among(DeliveryRow.event_id, [each.id for each in events]))
    return session.scalars(rows.order_by(DeliveryRow.destination_id)).all()


def standing_verdicts(session: Session, events: Sequence[EventRow]) -> dict[int, bool]:
    """Whether each of their reviews says "present", by its id. Undone ones are left out."""
    ids = [each.review_id for each in events if each.review_id is not None]
    rows = select(ReviewRow.id, ReviewRow.present).filter_by(is_undone=False)
    return dict(session.execute(rows.where(among(ReviewRow.id, ids))).all())
