"""Saved alerts, to and from the database."""

import json
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.tables import AlertRow, RecordingRow
from hullsong.names import name_key


def load_alerts(session: Session) -> list[AlertRow]:
    """In order of name."""
    rows: Sequence[AlertRow] = session.scalars(select(AlertRow)).all()
    return sorted(rows, key=lambda row: row.key)


def add_alert(session: Session, row: AlertRow) -> None:
    session.add(row)
    session.flush()


def delete_alert(session: Session, row: AlertRow) -> None:
    """Its events are kept."""
    session.delete(row)


def follow_site_name(session: Session, old: str, new: str) -> None:
    """Have the alerts that name a site go on meaning it once it is renamed or merged."""
    for row in load_alerts(session):
        rule = json.loads(row.rule)
        for field in rule["conditions"].keys() & {"sites", "not_sites"}:
            names = (new if name_key(n) == name_key(old) else n for n in rule["conditions"][field])
            rule["conditions"][field] = list(dict.fromkeys(names))
        row.rule = json.dumps(rule)


def newest_rate_hz(session: Session, site_id: int) -> int | None:
    """The sample rate of the recording that was last added to the site."""
    rates = select(RecordingRow.rate_hz).filter_by(site_id=site_id)
    return session.scalar(rates.order_by(RecordingRow.id.desc()).limit(1))
