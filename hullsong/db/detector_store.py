"""Detectors' versions, and the questions that people answer about them."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from hullsong.db.detection_store import delete_results
from hullsong.db.tables import DetectorRow, QuestionRow
from hullsong.names import name_key


def load_versions(session: Session, name: str) -> Sequence[DetectorRow]:
    """Oldest first."""
    if not name.isprintable():  # PostgreSQL refuses a NUL even in a query.
        return []
    rows = select(DetectorRow).filter_by(key=name_key(name)).order_by(DetectorRow.version)
    return session.scalars(rows).all()


def latest_versions(session: Session) -> list[DetectorRow]:
    """One for each name, in order of name."""
    latest = {row.key: row for row in session.scalars(select(DetectorRow).order_by(DetectorRow.id))}
    return [latest[key] for key in sorted(latest)]


def detector_names(session: Session) -> list[str]:
    return sorted(session.scalars(select(DetectorRow.name).distinct()))


def is_latest(session: Session, row: DetectorRow) -> bool:
    return [each.id for each in load_versions(session, row.name)][-1:] == [row.id]


def add_version(session: Session, row: DetectorRow) -> None:
    """Earlier versions lose what they found, and the questions that nobody answered."""
    for earlier in load_versions(session, row.name)[-1:]:
        delete_results(session, earlier.id)
        session.execute(delete(QuestionRow).filter_by(detector_id=earlier.id, answer=None))
    session.add(row)
    session.flush()


def delete_detector(session: Session, name: str) -> None:
    session.execute(delete(DetectorRow).filter_by(key=name_key(name)))


def store_threshold(session: Session, detector_id: int, threshold: float) -> None:
    session.execute(update(DetectorRow).filter_by(id=detector_id).values(threshold=threshold))


def load_questions(session: Session, name: str) -> Sequence[QuestionRow]:
    """Those of every version, in the order in which they are asked."""
    rows = select(QuestionRow).join(DetectorRow).where(DetectorRow.key == name_key(name))
    return session.scalars(rows.order_by(QuestionRow.id)).all()


def replace_questions(
    session: Session, old: Sequence[QuestionRow], new: Sequence[QuestionRow]
) -> None:
    for row in old:
        session.delete(row)
    session.flush()
    session.add_all(new)
    session.flush()
