"""The vessels that have passages."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.tables import PassageRow


def passing_vessels(session: Session) -> list[tuple[int, str | None]]:
    """Each MMSI with each name under which it passed, in order of MMSI."""
    pairs = select(PassageRow.mmsi, PassageRow.name).distinct().order_by(PassageRow.mmsi)
    return [(mmsi, name) for mmsi, name in session.connection().execute(pairs)]
