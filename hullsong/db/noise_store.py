"""The derived noise tables, and the marks on their outdated blocks.

A row belongs to the block that holds its time, which for a passage is its closest approach. It
depends on nothing that lies over `REACH_S` outside that block. A mark deletes its block's rows, so
those that are stored are never stale.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Executable, bindparam, delete, exists, insert, select
from sqlalchemy.orm import Session

from hullsong.db import Clause, passage_store
from hullsong.db.clip_store import Rows, Values
from hullsong.db.outdated_store import mark_passages
from hullsong.db.tables import (
    LookoutRow,
    OutdatedNoiseRow,
    PassageRow,
    SoundscapeRow,
    SourceLevelRow,
    UnexplainedRow,
)

BLOCK_S = 6 * 3600
REACH_S = 2 * 3600
# Rows that are read in pages this small need little memory, however long the span.
_PAGE = 200
_TIMES: dict[Any, Any] = {
    SoundscapeRow: SoundscapeRow.start_s,
    UnexplainedRow: UnexplainedRow.peak_s,
    LookoutRow: LookoutRow.start_s,
}


def blocks_reached(from_s: float, to_s: float) -> range:
    """The starts of the blocks that depend on anything in the span."""
    return range(int((from_s - REACH_S) // BLOCK_S) * BLOCK_S, int(to_s + REACH_S) + 1, BLOCK_S)


def mark_span(session: Session, site_id: int, from_s: float, to_s: float) -> None:
    """Also marks the blocks of passages that run through the span but come closest elsewhere."""
    is_its = passage_store.at_site(site_id) & passage_store.during(from_s, to_s)
    closest_s = session.connection().scalars(select(PassageRow.closest_s).where(is_its))
    starts_s = {*blocks_reached(from_s, to_s), *(at_s // BLOCK_S * BLOCK_S for at_s in closest_s)}
    mark_blocks(session, site_id, starts_s)


def mark_blocks(session: Session, site_id: int, starts_s: Collection[float]) -> None:
    is_near = OutdatedNoiseRow.start_s.between(min(starts_s), max(starts_s))
    marked = select(OutdatedNoiseRow.start_s).filter_by(site_id=site_id).where(is_near)
    for start_s in sorted(set(starts_s).difference(session.connection().scalars(marked))):
        session.connection().execute(
            insert(OutdatedNoiseRow).values(site_id=site_id, start_s=start_s)
        )
        _delete_block(session, site_id, start_s)


def outdated_blocks(session: Session, only_with_passages: bool = False) -> list[tuple[int, float]]:
    """Each one's site and start, in order."""
    site_id, start_s = key = OutdatedNoiseRow.site_id, OutdatedNoiseRow.start_s
    blocks = select(*key).order_by(*key)
    if only_with_passages:
        blocks = blocks.where(exists().where(_closest_in(site_id, start_s, start_s + BLOCK_S)))
    return [(site_id, start_s) for site_id, start_s in session.execute(blocks)]


def take_mark(session: Session, site_id: int, start_s: float) -> bool:
    """Clear the block for its new rows. Returns False if another process has been quicker."""
    mark = delete(OutdatedNoiseRow).filter_by(site_id=site_id, start_s=start_s)
    if was_marked := bool(session.connection().execute(mark).rowcount):
        _delete_block(session, site_id, start_s)
    return was_marked


def add_rows(session: Session, table: Any, rows: Sequence[Values]) -> None:
    if rows:
        session.connection().execute(insert(table), list(rows))
        if table is SourceLevelRow:
            mark_passages(session)


def load_rows(session: Session, table: Any, site_id: int, from_s: float, to_s: float) -> Rows:
    """Those of the span, in order of time. Source levels come in order of their passages' ids."""
    return list(stream_rows(session, table, site_id, from_s, to_s))


def stream_rows(
    session: Session, table: Any, site_id: int, from_s: float, to_s: float
) -> Iterator[Any]:
    span = {"site_id": site_id, "from_s": from_s, "to_s": to_s}
    yield from session.connection().execute(_select_span(table), span)


def _delete_block(session: Session, site_id: int, start_s: float) -> None:
    span = {"site_id": site_id, "from_s": start_s, "to_s": start_s + BLOCK_S}
    for table in _TIMES:
        session.connection().execute(_delete_span(table), span)
    if session.connection().execute(_delete_span(SourceLevelRow), span).rowcount:
        mark_passages(session)


@cache
def _select_span(table: Any) -> Executable:
    """Each statement is built once, as that takes longer than running it for one block."""
    order = _TIMES.get(table, SourceLevelRow.passage_id)
    return select(table).where(_in_span(table)).order_by(order).execution_options(yield_per=_PAGE)


@cache
def _delete_span(table: Any) -> Executable:
    return delete(table).where(_in_span(table))


def _in_span(table: Any) -> Clause:
    """Its parameters are `site_id`, `from_s` and `to_s`."""
    span: list[Any] = [bindparam(name) for name in ("site_id", "from_s", "to_s")]
    site_id, from_s, to_s = span
    if table is SourceLevelRow:
        return SourceLevelRow.passage_id.in_(select(PassageRow.id).where(_closest_in(*span)))
    return (table.site_id == site_id) & (_TIMES[table] >= from_s) & (_TIMES[table] < to_s)


def _closest_in(site_id: Any, from_s: Any, to_s: Any) -> Clause:
    """The sum makes SQLite search by time."""
    return (PassageRow.site_id + 0 == site_id) & passage_store.closest_in(from_s, to_s)
