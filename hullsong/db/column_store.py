"""The packed columns that searches read, to and from the database."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Row, bindparam, delete, insert, select, update
from sqlalchemy.orm import Session

from hullsong.db.outdated_store import COLUMN_BLOCK_IDS
from hullsong.db.tables import ClipRow, ColumnBlockRow, ColumnRow

# Built once, as every request runs them.
_BLOCKS = select(ColumnBlockRow.number, ColumnBlockRow.revision, ColumnBlockRow.is_stored)
_COLUMN = select(ColumnRow.number, ColumnRow.data).filter_by(name=bindparam("name"))


def load_blocks(session: Session) -> Sequence[Row[int, str, bool]]:
    return session.connection().execute(_BLOCKS.order_by(ColumnBlockRow.number)).all()


def unstored_blocks(session: Session) -> Sequence[int]:
    numbers = select(ColumnBlockRow.number).filter_by(is_stored=False)
    return session.scalars(numbers.order_by(ColumnBlockRow.number)).all()


def blocks_with_clips(session: Session) -> Sequence[int]:
    return session.scalars(select(ClipRow.id // COLUMN_BLOCK_IDS).distinct()).all()


def load_column(session: Session, name: str) -> dict[int, bytes]:
    """Its data in each block, by the block's number."""
    return dict(session.connection().execute(_COLUMN, {"name": name}).all())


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
    session.execute(update(ColumnBlockRow).filter_by(number=number).values(is_stored=True))
