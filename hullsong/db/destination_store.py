"""The addresses that alerts may be sent to, to and from the database."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hullsong.db.tables import DestinationRow


def ensure_destination(session: Session, url: str) -> int:
    """Returns its id."""
    if (row := session.scalar(select(DestinationRow).filter_by(url=url))) is None:
        session.add(row := DestinationRow(url=url))
        session.flush()
    return row.id


def load_destinations(session: Session) -> dict[int, str]:
    """Their whole addresses, by id. Show one only through `shown_destination`."""
    rows = select(DestinationRow.id, DestinationRow.url).order_by(DestinationRow.id)
    return dict(session.execute(rows).all())


def delete_destination(session: Session, destination_id: int) -> None:
    """Its deliveries go with it, whether or not they were made."""
    session.execute(delete(DestinationRow).filter_by(id=destination_id))
