"""Ways in which the tables can disagree with each other. Each check reads every row concerned."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import Executable, ForeignKey, Row, delete, exists, func, select, update
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.tables import Base, ClipRow, ContactRow, DeploymentRow, RecordingRow, SiteRow

Reference = ForeignKey
_CONTACTS = select(func.count()).where(ContactRow.clip_id == ClipRow.id).scalar_subquery()
MISCOUNTS_VESSELS: Clause = func.coalesce(ClipRow.vessel_count, 0) != _CONTACTS


def broken_references(session: Session, *, owned: bool) -> list[Reference]:
    """SQLite's own shell, among other tools, deletes a row without those that refer to it.

    With `owned`, the keys whose rows should have gone too. Without, the others.
    """
    run = session.connection().execute
    return [key for key, orphan in _first_orphans(owned) if run(orphan).first()]


@cache
def _first_orphans(owned: bool) -> list[tuple[Reference, Executable]]:
    every = (key for table in Base.metadata.sorted_tables for key in table.foreign_keys)
    keys = sorted((k for k in every if bool(k.ondelete) == owned), key=lambda k: str(k.parent))
    return [(key, select(key.parent).where(_is_orphan(key)).limit(1)) for key in keys]


def delete_orphans(session: Session, key: Reference) -> None:
    """Do what the database would have done. A row that outlives its owner only loses the link."""
    table, is_orphan = key.parent.table, _is_orphan(key)
    if key.ondelete == "SET NULL":
        session.execute(update(table).where(is_orphan).values({key.parent.name: None}))
    else:
        session.execute(delete(table).where(is_orphan))


def _is_orphan(key: Reference) -> Clause:
    has_owner = exists().where(key.column == key.parent).correlate(key.parent.table)
    return key.parent.is_not(None) & ~has_owner


def sites_without_deployments(session: Session) -> Sequence[str]:
    has_one = exists().where(DeploymentRow.site_id == SiteRow.id)
    return session.scalars(select(SiteRow.name).where(~has_one)).all()


def with_uncut_audio(session: Session, least_s: float) -> Sequence[Row[RecordingRow, int]]:
    """The recordings with more than `least_s` outside their clips, and how many clips each has."""
    in_clips_s = func.coalesce(func.sum(ClipRow.duration_s), 0)
    return session.execute(
        select(RecordingRow, func.count(ClipRow.id))
        .outerjoin(ClipRow)
        .group_by(RecordingRow.id)
        .having(RecordingRow.duration_s - RecordingRow.skip_s - in_clips_s > least_s)
        .order_by(RecordingRow.path)
    ).all()
