"""Events, to and from the database."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from hullsong.db.tables import DeliveryRow, EventRow


def add_event(session: Session, event: EventRow, destination_ids: Iterable[int]) -> None:
    """Its deliveries are stored with it, and are due at once."""
    session.add(event)
    session.flush()
    session.add_all(
        DeliveryRow(event_id=event.id, destination_id=id_, attempts=0, next_try_s=event.created_s)
        for id_ in set(destination_ids)
    )
