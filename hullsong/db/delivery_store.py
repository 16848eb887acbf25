"""The deliveries that have yet to be made, to and from the database."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from hullsong.db.tables import DeliveryRow, EventRow

_IS_WAITING = DeliveryRow.next_try_s.is_not(None)


@dataclass(frozen=True)
class Outcome:
    """A delivery's columns after an attempt."""

    attempts: int
    next_try_s: float | None
    delivered_s: float | None
    error: str | None


def waiting_deliveries(session: Session) -> dict[int, dict[int, int]]:
    """The attempts made so far, by destination and then by the id of the event's row."""
    rows = select(DeliveryRow.destination_id, DeliveryRow.event_id, DeliveryRow.attempts)
    waiting: dict[int, dict[int, int]] = {}
    # SQLite uses the index for a range, but not for "is not null".
    for destination_id, id_, attempts in session.execute(rows.where(DeliveryRow.next_try_s >= 0)):
        waiting.setdefault(destination_id, {})[id_] = attempts
    return waiting


def waiting_event(session: Session, destination_id: int, id_: int) -> EventRow | None:
    """None if it has been delivered or removed."""
    events = select(EventRow).join(DeliveryRow, DeliveryRow.event_id == EventRow.id)
    return session.scalar(
        events.where(EventRow.id == id_, DeliveryRow.destination_id == destination_id, _IS_WAITING)
    )


def save_outcomes(
    session: Session, destination_id: int, outcomes: Iterable[tuple[int, Outcome]]
) -> None:
    for id_, outcome in outcomes:
        row = update(DeliveryRow).filter_by(event_id=id_, destination_id=destination_id)
        session.connection().execute(row.where(_IS_WAITING).values(**asdict(outcome)))
