"""Passages, to and from the database."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.clip_store import Values
from hullsong.db.expressions import among
from hullsong.db.outdated_store import mark_passages
from hullsong.db.tables import PassageRow, SiteRow, SourceLevelRow

# Rows that are dropped this soon cost the garbage collector little.
_PAGE = 100
_SILENCE_DB = -math.inf
# SQLite uses the index for a comparison, but not for IS NOT NULL.
DISAGREES: Clause = PassageRow.heard_as >= ""
_PASSAGES = (
    select(PassageRow, SiteRow.name.label("site"))
    .join(SiteRow)
    .order_by(PassageRow.closest_s, PassageRow.mmsi, SiteRow.name)
)
_WITH_LEVELS = _PASSAGES.add_columns(SourceLevelRow).outerjoin(SourceLevelRow)


def at_site(site_id: int) -> Clause:
    return PassageRow.site_id == site_id


def during(from_s: float, to_s: float) -> Clause:
    return (PassageRow.end_s >= from_s) & (PassageRow.start_s <= to_s)


def closest_in(from_s: float, to_s: float) -> Clause:
    return (PassageRow.closest_s >= from_s) & (PassageRow.closest_s < to_s)


def of_vessels(mmsis: list[int]) -> Clause:
    return among(PassageRow.mmsi, mmsis)


def load_passages(
    session: Session,
    *clauses: Clause,
    limit: int | None = None,
    offset: int = 0,
    with_levels: bool = False,
) -> Iterator[dict[str, Any]]:
    """Yield their columns in order of closest approach, each with its site's name as `site`.

    `with_levels` adds the columns of their source levels, which are None until they are measured.
    """
    rows = (_WITH_LEVELS if with_levels else _PASSAGES).where(*clauses)
    result = session.connection().execute(rows.limit(limit).offset(offset))
    names = list(result.keys())
    for page in result.partitions(_PAGE):
        for row in page:
            passage = dict(zip(names, row, strict=True))
            if passage["peak_level_db"] == _SILENCE_DB:
                passage["peak_level_db"] = None
            yield passage


def disagreeing_clip_ids(session: Session, *clauses: Clause) -> list[int]:
    rows = select(PassageRow.disagreeing_clip_ids).where(DISAGREES, *clauses)
    lists = session.connection().scalars(rows)
    return [clip_id for each in lists for clip_id in each or ()]


def store_passages(
    session: Session, added: Sequence[Values], changed: Sequence[Values], gone_ids: list[int]
) -> None:
    if added or changed or gone_ids:
        mark_passages(session)
    if gone_ids:
        session.execute(delete(PassageRow).where(among(PassageRow.id, gone_ids)))
    if changed:
        session.execute(update(PassageRow), list(map(_as_stored, changed)))
    if added:
        session.connection().execute(insert(PassageRow), list(map(_as_stored, added)))


def _as_stored(passage: Values) -> Values:
    is_silent = passage["peak_level_db"] is None
    return {**passage, "peak_level_db": _SILENCE_DB} if is_silent else passage


def first_passage_s(session: Session, site_id: int, from_s: float, to_s: float) -> float | None:
    """The start of the site's first passage that overlaps the span."""
    first = select(func.min(PassageRow.start_s))
    return session.scalar(first.where(at_site(site_id), during(from_s, to_s)))
