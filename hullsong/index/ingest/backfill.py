"""Give stored clips what they lack from a model, then make that model the archive's."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from hullsong.db.database import Database
from hullsong.db.tables import ClipRow, RecordingRow
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.files import missing
from hullsong.index.ingest.embedder import Embedder
from hullsong.index.ingest.infer import Task, Workers
from hullsong.index.ingest.labeller import Labeller
from hullsong.index.ingest.options import cutting_of
from hullsong.progress import OnProgress, Progress


@dataclass(frozen=True, kw_only=True)
class _Stored(Task):
    recording: RecordingRow


def backfill(
    database: Database,
    model: Embedder | Labeller,
    workers: Workers,
    on_progress: OnProgress,
    *,
    every_clip: bool = False,
) -> list[str]:
    """The old model serves until this ends, and a stopped run goes on. Returns any warnings."""
    lacks = model.lacks()
    with database.reading() as session:
        waiting = lacking(session, lacks, every_clip=every_clip)
        gone, replaced = missing.missing_among(session, waiting), model.replaces(session)
    if not (gone and replaced):
        readable = sorted(set(waiting) - set(gone), key=lambda row: row.id)
        gone += _hear(database, model, readable, workers, on_progress) if readable else []
    if gone and replaced:
        raise HullsongError(
            f"The archive stays on the {model.noun} {replaced}, because "
            f"{missing.in_words(gone)}: {missing.REMEDY}."
        )
    with database.writing() as session:
        model.activate(session)
    if not gone:
        return []
    return [f"The {model.noun} left some clips out, as {missing.in_words(gone)}: {missing.REMEDY}."]


def lacking(
    session: Session, lacks: ColumnElement[bool], *, every_clip: bool
) -> Sequence[RecordingRow]:
    """A recording's clips commit together, so its first tells of all unless there is damage."""
    recordings = select(ClipRow.recording_id).where(lacks)
    if not every_clip:
        first = select(func.min(ClipRow.id)).where(ClipRow.recording_id == RecordingRow.id)
        firsts = select(first.correlate(RecordingRow).scalar_subquery()).select_from(RecordingRow)
        recordings = recordings.where(ClipRow.id.in_(firsts.correlate(None)))
    rows = select(RecordingRow).where(RecordingRow.id.in_(recordings))
    return session.scalars(rows.order_by(RecordingRow.id)).all()


def clip_ids_of(session: Session, recording_id: int) -> list[int]:
    """In the order of the file."""
    ids = select(ClipRow.id).filter_by(recording_id=recording_id).order_by(ClipRow.offset_s)
    return list(session.scalars(ids))


def _hear(
    database: Database,
    model: Embedder | Labeller,
    recordings: Sequence[RecordingRow],
    workers: Workers,
    on_progress: OnProgress,
) -> list[RecordingRow]:
    """Returns those that could not be read."""
    done_s, total_s, unread = 0.0, sum(row.duration_s for row in recordings), []

    def advance(seconds: float) -> None:
        nonlocal done_s
        done_s += seconds
        on_progress(Progress(model.stage, done_s, total_s, is_audio=True))

    def tasks() -> Iterator[_Stored]:
        for row in recordings:
            with database.reading() as session:
                states = model.states(session, clip_ids_of(session, row.id))
            yield _Stored(Path(row.path), cutting_of(row), states, recording=row)

    with closing(workers.listen(model.ears, tasks(), advance)) as outcomes:
        for task, heard in outcomes:
            with database.writing() as session:
                clip_ids = clip_ids_of(session, task.recording.id)
                has_changed = missing.missing_among(session, [task.recording])
                if (
                    isinstance(heard, UnusableFileError)
                    or has_changed
                    or len(heard) != len(clip_ids)
                ):
                    # Another indexer may have replaced it meanwhile.
                    unread += [task.recording] * bool(clip_ids)
                else:
                    model.store(session, clip_ids, heard)
    return unread
