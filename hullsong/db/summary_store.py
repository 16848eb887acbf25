"""Hourly and daily summaries, to and from the database."""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, func, insert, select
from sqlalchemy.orm import Session

from hullsong.db.clip_store import Rows, Values
from hullsong.db.tables import SummaryRow

# Built once, as every write runs them.
_IN_SPAN = (
    SummaryRow.site_id == bindparam("site"),
    SummaryRow.period_s == bindparam("period"),
    SummaryRow.start_s >= bindparam("from_s"),
    SummaryRow.start_s < bindparam("to_s"),
)
_EFFORTS = (
    select(SummaryRow.start_s, SummaryRow.effort_s).where(*_IN_SPAN).order_by(SummaryRow.start_s)
)
_SUMMARIES = _EFFORTS.add_columns(SummaryRow.levels)
_FIRST_START = select(func.min(SummaryRow.start_s)).where(*_IN_SPAN)
_DELETE = delete(SummaryRow).where(*_IN_SPAN)


def load_summaries(
    session: Session, site_id: int, period_s: int, from_s: float, to_s: float
) -> Rows:
    """Those that start in the span, in order."""
    return session.connection().execute(_SUMMARIES, _span(site_id, period_s, from_s, to_s)).all()


def load_efforts(
    session: Session, site_id: int, period_s: int, from_s: float, to_s: float
) -> list[tuple[float, float]]:
    """The start and the effort of each period that starts in the span, in order."""
    rows = session.connection().execute(_EFFORTS, _span(site_id, period_s, from_s, to_s))
    return [(start_s, effort_s) for start_s, effort_s in rows]


def store_summaries(
    session: Session,
    site_id: int,
    period_s: int,
    span_s: tuple[float, float],
    rows: Sequence[Values],
) -> None:
    """In place of all that start in the span."""
    session.connection().execute(_DELETE, _span(site_id, period_s, *span_s))
    if rows:
        added = insert(SummaryRow).values(site_id=site_id, period_s=period_s)
        session.connection().execute(added, list(rows))


def first_summary_s(
    session: Session, site_id: int, period_s: int, from_s: float, to_s: float
) -> float | None:
    return session.connection().scalar(_FIRST_START, _span(site_id, period_s, from_s, to_s))


def total_effort_s(session: Session, site_id: int, period_s: int) -> float:
    total = select(func.sum(SummaryRow.effort_s)).filter_by(site_id=site_id, period_s=period_s)
    return session.scalar(total) or 0.0


def _span(site_id: int, period_s: int, from_s: float, to_s: float) -> Values:
    """The parameters of `_IN_SPAN`."""
    return {"site": site_id, "period": period_s, "from_s": from_s, "to_s": to_s}
