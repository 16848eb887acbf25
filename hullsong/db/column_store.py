"""The packed columns that searches read, to and from the database."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Row, String, bindparam, cast, delete, func, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db.expressions import IDS, among
from hullsong.db.outdated_store import COLUMN_BLOCK_IDS, PASSAGES_BLOCK, REVISION_CHARACTERS
from hullsong.db.tables import ClipRow, ColumnBlockRow, ColumnRow

_LATEST = func.substr(ColumnBlockRow.revision, 1, REVISION_CHARACTERS, type_=String)
_HAS_COLUMNS = ColumnBlockRow.number != PASSAGES_BLOCK
# Built once, as every request runs them.
_REVISIONS = select(
    func.aggregate_strings(cast(ColumnBlockRow.number, String) + ":" + _LATEST, " ")
).where(_HAS_COLUMNS)
_PASSAGES_REVISION = select(_LATEST).where(~_HAS_COLUMNS)
_UNSTORED = select(ColumnBlockRow.number).filter_by(is_stored=False).where(_HAS_COLUMNS)
_IS_ITS_COLUMN = (ColumnRow.number == ColumnBlockRow.number) & (ColumnRow.name == bindparam("name"))
_COLUMN = (
    select(ColumnBlockRow.number, ColumnRow.data)
    .outerjoin(ColumnRow, _IS_ITS_COLUMN)
    .where(ColumnBlockRow.is_stored, among(ColumnBlockRow.number))
)


def load_blocks(session: Session) -> Sequence[Row[int, str, bool]]:
    blocks = select(ColumnBlockRow.number, _LATEST, ColumnBlockRow.is_stored).where(_HAS_COLUMNS)
    return session.connection().execute(blocks.order_by(ColumnBlockRow.number)).all()


def block_revisions(session: Session) -> str:
    """Each block's "number:revision", in any order. One text is read much sooner than the rows."""
    return session.connection().scalar(_REVISIONS) or ""


def passages_revision(session: Session) -> str | None:
    """It changes with any passage or source level. None if none has changed since a rebuild."""
    return session.connection().scalar(_PASSAGES_REVISION)


def unstored_blocks(session: Session) -> Sequence[int]:
    return sorted(session.connection().scalars(_UNSTORED))


def blocks_with_clips(session: Session) -> Sequence[int]:
    return session.scalars(select(ClipRow.id // COLUMN_BLOCK_IDS).distinct()).all()


def load_column(session: Session, name: str, numbers: list[int]) -> dict[int, bytes | None]:
    """Its data in each of those blocks that is stored, or None in one that lacks the column."""
    return dict(session.connection().execute(_COLUMN, {"name": name, IDS: str(numbers)}).all())


def load_block(session: Session, number: int) -> dict[str, bytes]:
    """Its columns by name."""
    return dict(
        session.execute(select(ColumnRow.name, ColumnRow.data).filter_by(number=number)).all()
    )


def store_block(session: Session, number: int, columns: Mapping[str, bytes]) -> None:
    """A block with no columns has no clips, and is deleted."""
    if not columns:
        session.execute(delete(ColumnBlockRow).filter_by(number=number))
        return
    session.execute(delete(ColumnRow).filter_by(number=number))
    rows = [{"name": name, "data": data} for name, data in columns.items()]
    session.connection().execute(insert(ColumnRow).values(number=number), rows)
    block = update(ColumnBlockRow).filter_by(number=number)
    session.connection().execute(block.values(is_stored=True, revision=_LATEST))
