"""Give stored clips what they lack from a model, then make that model the archive's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hullsong.audio.clips import Clip
from hullsong.audio.sound import Samples
from hullsong.bcnn.catalogue import NO_CLASSIFIER
from hullsong.clapp.catalogue import Model
from hullsong.db import Clause, Session, clip_store, level_store, state_store
from hullsong.db.database import Database
from hullsong.db.outdated_store import mark_clips
from hullsong.db.recording_store import load_recording, recordings_with
from hullsong.db.retention_store import HAS_AUDIO
from hullsong.db.tables import RecordingRow
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.derived import refresh
from hullsong.index.files import missing
from hullsong.index.ingest.infer import ThisMachine
from hullsong.index.ingest.models import Embedder, Labeller, Outputs, store_new_states
from hullsong.index.ingest.tasks import InferenceConfig, Task, Workers
from hullsong.index.noise.update import update_noise
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import to_time


@dataclass(frozen=True)
class _Work:
    """What to run on the clips that meet `lacks`, and how to store the outputs."""

    stage: str
    config: InferenceConfig
    lacks: Clause
    states: Callable[[Session, Clause], Mapping[int, Samples]] = lambda *_: {}
    store: Callable[[Session, Outputs], None] = lambda *_: None


@dataclass(frozen=True, kw_only=True)
class _StoredTask(Task):
    recording: RecordingRow
    clip_ids: list[int]
    unflagged_ids: list[int]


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
    can_be_read = lacks & HAS_AUDIO
    with database.reading() as session:
        replaced = model.replaces(session)
        # The model in use has seen all of a recording or none of it, unless there is damage.
        every_clip = every_clip or replaced is not None
        wanted = lacks if every_clip else can_be_read
        waiting = recordings_with(session, wanted, every_clip=every_clip)
    gone: list[RecordingRow] = []
    warnings: list[str] = []
    if waiting:
        model.fill_without_audio(on_progress)
        with database.reading() as session:
            warnings += _go_without_deleted_audio(session, model, replaced)
            waiting = recordings_with(session, can_be_read, every_clip=True)
            gone = missing.missing_among(session, waiting)
    readable = sorted(set(waiting) - set(gone), key=lambda row: row.id)
    if readable and not (gone and replaced):
        work = _Work(model.stage, model.config, lacks, model.states, model.store)
        gone += _infer(database, work, readable, workers, on_progress)
    if gone and replaced:
        raise HullsongError(
            f"The archive stays on the {model.noun} {replaced}, because "
            f"{missing.in_words(gone)}: {missing.REMEDY}."
        )
    with database.writing() as session:
        model.activate(session)
    refresh.catch_up(database, on_progress)
    if not gone:
        return warnings
    return [f"The {model.noun} left some clips out, as {missing.in_words(gone)}: {missing.REMEDY}."]


def _go_without_deleted_audio(
    session: Session, model: Embedder | Labeller, replaced: str | None
) -> list[str]:
    """A clip can do without a prediction, but no search would find it without a vector."""
    if not (deleted := recordings_with(session, model.lacks() & ~HAS_AUDIO, every_clip=True)):
        return []
    cause = missing.deleted_in_words(deleted)
    if replaced in (None, NO_CLASSIFIER):
        return [f"The {model.noun} left some clips out, as {cause}."]
    if isinstance(model, Embedder):
        raise HullsongError(
            f"The archive stays on the model {replaced}, because the new one needs the audio and "
            f"{cause}: choose a model with the same audio tower, or drop the stream's folder with "
            "`hullsong remove` and index what is left in it again."
        )
    return [
        f"The classifier left some clips out, as {cause}: to have their labels again, go back with "
        f"`hullsong index --classifier {replaced}` before the archive is compacted."
    ]


def backfill_flags(
    database: Database,
    recordings: Sequence[RecordingRow],
    workers: Workers,
    on_progress: OnProgress,
) -> None:
    """Measure the quality flags of clips that have none."""
    work = _Work("Measuring", InferenceConfig(None, None, measures=True), clip_store.LACKS_FLAGS)
    _infer(database, work, recordings, workers, on_progress)
    update_noise(database, on_progress)


def backfill_levels(
    database: Database,
    recordings: Sequence[RecordingRow],
    workers: Workers,
    on_progress: OnProgress,
) -> None:
    """Measure each second of the clips that have no such levels. No model is run."""

    def store(session: Session, outputs: Outputs) -> None:
        level_store.store_levels(session, {i: o.levels for i, o in outputs.items() if o.levels})
        mark_clips(session, clips := clip_store.with_ids(list(outputs)))
        recording_ids = {clip.recording_id for clip in clip_store.load_places(session, clips)}
        level_store.note_measured(session, list(recording_ids))

    config = InferenceConfig(None, None, measures=True)
    work = _Work("Measuring levels", config, level_store.LACKS_LEVELS, store=store)
    _infer(database, work, recordings, workers, on_progress)
    with database.writing() as session:  # A file that grew may have had no clip left to measure.
        level_store.note_measured(session, [row.id for row in recordings])
    update_noise(database, on_progress)


def backfill_levels_of(
    database: Database, paths: Sequence[Path], workers: Workers, on_progress: OnProgress
) -> None:
    """Measure those of the files that an older version indexed without each second's levels."""
    given = set(map(str, paths))
    with database.reading() as session:
        rows = [row for row in level_store.unmeasured_recordings(session) if row.path in given]
    if rows:
        backfill_levels(database, rows, workers, on_progress)


def backfill_states(
    database: Database, model: Model, clip_ids: list[int], on_progress: OnProgress
) -> None:
    """Store the trunk's output for those of the clips that an older version indexed without it."""
    lacks = clip_store.with_ids(clip_ids) & state_store.lacks_states(model.encoder().trunk_identity)
    with database.reading() as session:
        waiting = recordings_with(session, lacks, every_clip=True)
        gone = missing.missing_among(session, waiting)
    if readable := sorted(set(waiting) - set(gone), key=lambda row: row.id):
        work = _Work("Reading older recordings", InferenceConfig(model, None, False), lacks)
        _infer(database, work, readable, ThisMachine(), on_progress)


def _infer(
    database: Database,
    work: _Work,
    recordings: Sequence[RecordingRow],
    workers: Workers,
    on_progress: OnProgress,
) -> list[RecordingRow]:
    """Returns the recordings that could not be read."""
    done_s, total_s, unread = 0.0, sum(row.duration_s for row in recordings), []

    def advance(seconds: float) -> None:
        nonlocal done_s
        done_s += seconds
        on_progress(Progress(work.stage, done_s, total_s, is_audio=True))

    tasks = _tasks(database, work, recordings)
    with closing(workers.infer(work.config, tasks, advance, total_s)) as outcomes:
        for task, outputs in outcomes:
            with refresh.writing(database, defer_columns=True) as session:
                now = load_recording(session, task.recording.id)
                if now is None or now.sha256 != task.recording.sha256:
                    continue  # Another indexer has replaced it meanwhile.
                if isinstance(outputs, UnusableFileError) or missing.missing_among(session, [now]):
                    unread.append(task.recording)
                else:
                    _store(session, work, task, dict(zip(task.clip_ids, outputs, strict=True)))
    refresh.store_columns(database, on_progress)
    return unread


def _tasks(
    database: Database, work: _Work, recordings: Sequence[RecordingRow]
) -> Iterator[_StoredTask]:
    for row in recordings:
        with database.reading() as session:
            lacking = clip_store.in_recording(row.id) & work.lacks
            clips = sorted(clip_store.load_clips(session, lacking), key=lambda clip: clip.offset_s)
            states = work.states(session, lacking)
        if clips:
            yield _StoredTask(
                Path(row.path),
                row.channel,
                [Clip(clip.offset_s, clip.duration_s, to_time(clip.start_s)) for clip in clips],
                {clip.offset_s: states[clip.id] for clip in clips if clip.id in states},
                recording=row,
                clip_ids=[clip.id for clip in clips],
                unflagged_ids=[clip.id for clip in clips if clip.flags is None],
            )


def _store(session: Session, work: _Work, task: _StoredTask, outputs: Outputs) -> None:
    flagged = [{"id": id_, "flags": outputs[id_].flags} for id_ in task.unflagged_ids]
    clip_store.change_clips(session, [each for each in flagged if each["flags"] is not None])
    store_new_states(session, outputs)
    work.store(session, outputs)
