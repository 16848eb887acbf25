"""The levels of each clip's seconds, and its spectra, to and from the database."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import delete, exists, func, insert, select, true, update
from sqlalchemy.orm import Session

from hullsong.acoustics.packing import PackedLevels
from hullsong.db import Clause
from hullsong.db.clip_store import Rows
from hullsong.db.expressions import among, as_tuples
from hullsong.db.tables import ClipLevelsRow, ClipRow, RecordingRow

LACKS_LEVELS: Clause = ~exists().where(ClipLevelsRow.clip_id == ClipRow.id)
_SECONDS = (
    select(ClipRow.id, ClipRow.start_s, ClipRow.duration_s, ClipRow.flags, ClipLevelsRow.seconds)
    .add_columns(RecordingRow.channel, RecordingRow.rate_hz, RecordingRow.sha256)
    .join_from(ClipRow, RecordingRow)
    .outerjoin(ClipLevelsRow)
)
_WITH_SPECTRA = _SECONDS.add_columns(ClipLevelsRow.spans, ClipLevelsRow.spectra)


def store_levels(session: Session, levels: Mapping[int, PackedLevels]) -> None:
    """By clip id, in place of any that they have. The caller marks the clips."""
    if levels:
        delete_levels(session, list(levels))
        rows = [{"clip_id": clip_id, **each._asdict()} for clip_id, each in levels.items()]
        session.connection().execute(insert(ClipLevelsRow), rows)


def delete_levels(session: Session, clip_ids: list[int]) -> None:
    session.execute(delete(ClipLevelsRow).where(among(ClipLevelsRow.clip_id, clip_ids)))


def stream_levels(session: Session) -> Iterator[Any]:
    """Yield every clip's id with its `PackedLevels`."""
    yield from session.connection().execute(select(ClipLevelsRow).execution_options(yield_per=500))


def load_clip_levels(session: Session, clips: Clause, *, with_spectra: bool) -> Rows:
    """Each clip's time, flags, recording and packed levels, which are None if it has none."""
    rows = (_WITH_SPECTRA if with_spectra else _SECONDS).where(clips)
    return list(as_tuples(session.connection().execute(rows)))


def has_levels(session: Session, clips: Clause) -> bool:
    ids = select(ClipRow.id).join(RecordingRow).where(clips, ~LACKS_LEVELS)
    return session.scalar(ids.limit(1)) is not None


def count_unmeasured(session: Session) -> int:
    """Count the recordings that an older version indexed without these levels."""
    return session.scalar(select(func.count()).where(RecordingRow.lacks_levels == true())) or 0


def unmeasured_recordings(session: Session) -> Sequence[RecordingRow]:
    rows = select(RecordingRow).where(RecordingRow.lacks_levels == true())
    return session.scalars(rows.order_by(RecordingRow.id)).all()


def note_measured(session: Session, recording_ids: list[int]) -> None:
    """Of these recordings, those whose every clip now has levels no longer count as unmeasured."""
    has_lacking_clip = exists().where(ClipRow.recording_id == RecordingRow.id, LACKS_LEVELS)
    done = update(RecordingRow).where(among(RecordingRow.id, recording_ids), ~has_lacking_clip)
    session.connection().execute(done.values(lacks_levels=False))
