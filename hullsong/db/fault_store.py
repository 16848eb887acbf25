"""The events of built-in alerts, to and from the database."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.tables import AlertRow, EventRow, SiteRow


def open_faults(session: Session, site_id: int) -> Sequence[EventRow]:
    """Oldest first. Two share a name only after two sites were merged."""
    rows = select(EventRow).filter_by(site_id=site_id, end_s=None, kind="fault")
    return sorted(session.scalars(rows), key=lambda row: row.id)


def destinations_of_alerts(session: Session) -> set[int]:
    return {id_ for ids in session.scalars(select(AlertRow.destination_ids)) for id_ in ids}


def site_name(session: Session, site_id: int) -> str | None:
    return session.scalar(select(SiteRow.name).filter_by(id=site_id))
