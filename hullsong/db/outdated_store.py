"""Marks on the derived data that a write has outdated.

Every function in this package that changes a clip, its labels or its site leaves a mark.
hullsong.index.derived.refresh works the marks off.
"""

from collections.abc import Iterable, Mapping, Sequence
from uuid import uuid4

from sqlalchemy import (
    ColumnElement,
    Integer,
    String,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
    true,
    update,
)
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.tables import (
    FOREVER_S,
    ClipRow,
    ColumnBlockRow,
    MethodRow,
    OutdatedRow,
    RecordingRow,
    SiteRow,
)

# Stored columns are numbered by this, so changing it takes a new method.
COLUMN_BLOCK_IDS = 4_096
# The block of this number has no clips. Its revision is that of the passages and their levels.
PASSAGES_BLOCK = -1
# A revision is 24 random hexadecimal digits, and 8 for the lowest clip id that it changed. Until a
# block is stored, its earlier revisions follow its latest, so that a reader can tell what is new.
REVISION_CHARACTERS, _RANDOM_CHARACTERS, _KEPT_REVISIONS = 32, 24, 64
# Built once, as storing one recording uses them several times.
CLIP_END_S = ClipRow.start_s + ClipRow.duration_s
_ADD_MARK = insert(OutdatedRow)
_LAST_MARK_ID = select(func.max(OutdatedRow.id))
_REVISE = (
    update(ColumnBlockRow)
    .filter_by(number=bindparam("block"))
    .values(
        is_stored=False,
        revision=func.substr(
            bindparam("latest", type_=String) + ColumnBlockRow.revision,
            1,
            _KEPT_REVISIONS * REVISION_CHARACTERS,
        ),
    )
)


def at_site(site_id: int) -> Clause:
    """The sum keeps SQLite from searching by site, where a search by time reads far less."""
    return RecordingRow.site_id + 0 == site_id


def mark_clips(
    session: Session, clips: Clause, *, needs_join: bool = False, only_labels: bool = False
) -> None:
    """Call this before the clips leave a time or a site, and after they arrive at one."""
    session.flush()
    number = _block_number()
    columns = RecordingRow.site_id, number, func.min(ClipRow.start_s), func.max(CLIP_END_S)
    statement = select(*columns, func.min(ClipRow.id)).join_from(ClipRow, RecordingRow).where(clips)
    spans = session.connection().execute(statement.group_by(RecordingRow.id, number)).all()
    kind = {"needs_join": needs_join, "only_labels": only_labels}
    marks = [
        {"site_id": site_id, "from_s": from_s, "to_s": to_s, **kind}
        for site_id, _, from_s, to_s, _ in spans
        if from_s is not None
    ]
    if marks:
        session.connection().execute(_ADD_MARK, marks)
    highest_first = sorted(((row[1], row[-1]) for row in spans), reverse=True)
    _revise(session, dict(highest_first))


def mark_span(
    session: Session, site_id: int, from_s: float, to_s: float, *, needs_join: bool = False
) -> None:
    session.add(OutdatedRow(site_id=site_id, from_s=from_s, to_s=to_s, needs_join=needs_join))
    mark_columns(session, at_site(site_id) & ClipRow.start_s.between(from_s, to_s))


def mark_everything(session: Session, *, only_labels: bool = False) -> None:
    all_time = {"from_s": -FOREVER_S, "to_s": FOREVER_S}
    for site_id in session.scalars(select(SiteRow.id).order_by(SiteRow.id)).all():
        session.add(
            OutdatedRow(site_id=site_id, needs_join=False, only_labels=only_labels, **all_time)
        )
    session.execute(delete(ColumnBlockRow))
    mark_columns(session, true())


def mark_columns(session: Session, clips: Clause) -> None:
    number = _block_number()
    lowest = select(number, func.min(ClipRow.id)).join_from(ClipRow, RecordingRow).where(clips)
    _revise(session, dict(session.connection().execute(lowest.group_by(number)).all()))


def _block_number() -> ColumnElement[int]:
    """The size is written into the SQL, as PostgreSQL cannot group by a parameter."""
    return ClipRow.id // literal_column(str(COLUMN_BLOCK_IDS), Integer)


def mark_passages(session: Session) -> None:
    """Call this whenever a passage or its source level changes, as searches hold them in memory."""
    mark_blocks(session, [PASSAGES_BLOCK])


def mark_blocks(session: Session, numbers: Iterable[int]) -> None:
    _revise(session, dict.fromkeys(numbers, 0))


def _revise(session: Session, lowest_ids: Mapping[int, int]) -> None:
    """The keys are the blocks' numbers."""
    connection = session.connection()
    for number, lowest_id in sorted(lowest_ids.items()):
        latest = f"{uuid4().hex[:_RANDOM_CHARACTERS]}{lowest_id:08x}"
        if not connection.execute(_REVISE, {"block": number, "latest": latest}).rowcount:
            new = {"number": number, "revision": latest, "is_stored": False}
            connection.execute(insert(ColumnBlockRow), new)


def lowest_changed_id(session: Session, number: int, since: str) -> int:
    """Clips of the block with lower ids are as they were at that revision. 0 if that is unknown."""
    kept = session.scalar(select(ColumnBlockRow.revision).filter_by(number=number)) or ""
    size = REVISION_CHARACTERS
    revisions = [kept[at : at + size] for at in range(0, len(kept), size)]
    later = revisions[: revisions.index(since)] if since in revisions else []
    return min((int(each[_RANDOM_CHARACTERS:], 16) for each in later), default=0)


def last_mark_id(session: Session) -> int:
    """0 if there are no marks."""
    return session.connection().scalar(_LAST_MARK_ID) or 0


def take_marks(session: Session, after_id: int) -> Sequence[OutdatedRow]:
    """Remove and return the later marks, in order of site and time."""
    rows = select(OutdatedRow).where(OutdatedRow.id > after_id)
    marks = session.scalars(rows.order_by(OutdatedRow.site_id, OutdatedRow.from_s)).all()
    if marks:
        session.execute(delete(OutdatedRow).where(OutdatedRow.id > after_id))
    return marks


def first_mark(session: Session) -> OutdatedRow | None:
    return session.scalar(select(OutdatedRow).order_by(OutdatedRow.id).limit(1))


def shorten_mark(session: Session, mark: OutdatedRow, done_to_s: float) -> None:
    if done_to_s > mark.to_s:
        session.delete(mark)
    else:
        mark.from_s = done_to_s


def stored_method(session: Session) -> str | None:
    return session.scalar(select(MethodRow.name))


def store_method(session: Session, name: str) -> None:
    session.execute(delete(MethodRow))
    session.add(MethodRow(name=name))
