"""Clips and their contacts, to and from the database."""

from collections.abc import Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from sqlalchemy import Select, delete, func, insert, select, update
from sqlalchemy.orm import Session

from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db import Clause
from hullsong.db.detection_store import forget_clips
from hullsong.db.embedding_store import revise_blocks_of
from hullsong.db.expressions import among, as_tuples
from hullsong.db.outdated_store import (
    CLIP_END_S,
    COLUMN_BLOCK_IDS,
    at_site,
    mark_clips,
    mark_columns,
)
from hullsong.db.prediction_store import ACTIVE_CLASSIFIER_ID
from hullsong.db.tables import (
    LARGEST_ID,
    BladeRateRow,
    ClipLevelsRow,
    ClipRow,
    ContactRow,
    EmbeddingRow,
    PredictionRow,
    RecordingRow,
    TrunkStateRow,
    VesselRow,
)

# Named tuples of columns, which are many times quicker to load than mapped objects.
Rows = Sequence[Any]
Values = Mapping[str, Any]

LACKS_FLAGS: Clause = ClipRow.flags.is_(None)
HAS_VESSELS: Clause = ClipRow.vessel_count > 0
HAS_AIS_LABELS: Clause = ClipRow.vessel_count.is_not(None)
IS_JOINED_TO_AIS: Clause = RecordingRow.dataset.is_(None)
_OF_RECORDING = [
    *(getattr(RecordingRow, name) for name in "site_id path sha256 channel dataset".split()),
    *(getattr(RecordingRow, name) for name in "simulated utc_offset_s shift_s rate_hz".split()),
    RecordingRow.audio_deleted,
]
_PREDICTED = [column for column in PredictionRow.__table__.c if not column.primary_key]


def _clips(*columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).select_from(ClipRow).join(RecordingRow)


# Built once, as that takes longer than running them for a search.
_WITH_RECORDINGS = _clips(ClipRow, *_OF_RECORDING)
_CONTACTS = _clips(ContactRow, VesselRow.simulated).join(ContactRow).join(VesselRow)
# SQLite reads only one row for each end if it is asked for them apart.
_TIME_SPAN = select(*(select(f(ClipRow.start_s)).scalar_subquery() for f in (func.min, func.max)))


def with_ids(clip_ids: list[int]) -> Clause:
    return among(ClipRow.id, clip_ids)


def in_recording(recording_id: int) -> Clause:
    return ClipRow.recording_id == recording_id


def in_recordings(recording_ids: list[int]) -> Clause:
    return among(ClipRow.recording_id, recording_ids)


def in_column_block(number: int, from_id: int = 0) -> Clause:
    first_id = number * COLUMN_BLOCK_IDS
    return ClipRow.id.between(max(first_id, from_id), first_id + COLUMN_BLOCK_IDS - 1)


def starting_in(site_id: int, from_s: float, to_s: float) -> Clause:
    return at_site(site_id) & (ClipRow.start_s >= from_s) & (ClipRow.start_s < to_s)


def overlapping(site_id: int, from_s: float, to_s: float) -> Clause:
    is_near = ClipRow.start_s.between(from_s - MAX_CLIP_S, to_s)
    return at_site(site_id) & is_near & (from_s < CLIP_END_S)


def load_clip(session: Session, clip_id: int) -> ClipRow | None:
    return session.get(ClipRow, clip_id) if 0 < clip_id <= LARGEST_ID else None


def has_clips(session: Session) -> bool:
    return session.scalar(select(ClipRow.id).limit(1)) is not None


def load_clips(session: Session, clips: Clause) -> Rows:
    """In order of id, each with its recording's site, path, content, channel and origin."""
    return _rows(session, _WITH_RECORDINGS.where(clips), "id")


def load_levels(session: Session, clips: Clause) -> Rows:
    """Only the id, time, levels and flags of each, in order of time."""
    columns = ClipRow.id, ClipRow.start_s, ClipRow.duration_s, ClipRow.band_levels, ClipRow.flags
    return _rows(session, _clips(*columns).where(clips), "start_s", "id")


def load_places(session: Session, clips: Clause) -> Rows:
    """Only the id, recording, site, offset and time of each, in order of id."""
    columns = ClipRow.id, ClipRow.recording_id, RecordingRow.site_id, ClipRow.offset_s
    return _rows(session, _clips(*columns, ClipRow.start_s).where(clips), "id")


def load_vessel_counts(session: Session, clips: Clause) -> dict[int, int | None]:
    return dict(session.execute(select(ClipRow.id, ClipRow.vessel_count).where(clips)).all())


def count_clips(session: Session, clips: Clause) -> int:
    return session.scalar(_clips(func.count()).where(clips)) or 0


def start_ranges_s(session: Session, site_id: int) -> list[tuple[float, float]]:
    """The first and last start among the clips of each recording that has a time, in order."""
    ends = _clips(func.min(ClipRow.start_s), func.max(ClipRow.start_s))
    rows = session.execute(ends.where(RecordingRow.site_id == site_id).group_by(RecordingRow.id))
    return sorted((first_s, last_s) for first_s, last_s in rows if first_s is not None)


def load_predictions(session: Session, clips: Clause, *, brief: bool = False) -> dict[int, Any]:
    """The active classifier's rows by clip id. `brief` loads only what searches go by."""
    return {row.id: row for row in _rows(session, _predictions(brief).where(clips), "id")}


@cache
def _predictions(brief: bool) -> Select[*tuple[Any, ...]]:
    columns: Any = _PREDICTED
    if brief:
        names = ("labels", "groups", "needs_review", "vessel_probability", "uncertainty")
        columns = [getattr(PredictionRow, name) for name in names]
    is_its = (PredictionRow.clip_id == ClipRow.id) & (
        PredictionRow.classifier_id + 0 == ACTIVE_CLASSIFIER_ID
    )
    return _clips(ClipRow.id, *columns).join(PredictionRow, is_its)


def load_contacts(session: Session, clips: Clause) -> Rows:
    """In order of clip, and nearest first. `simulated` is the vessel's."""
    rows = as_tuples(session.connection().execute(_CONTACTS.where(clips)))
    return sorted(rows, key=lambda r: (r.clip_id, r.range_km is None, r.range_km or 0, r.mmsi))


def load_declared_types(session: Session, clips: Clause) -> dict[int, list[str | None] | None]:
    """The types of each clip's vessels by its id, with None where nothing is known of them."""
    statement = _clips(ClipRow.id, ClipRow.vessel_count, ContactRow.type).outerjoin(ContactRow)
    declared: dict[int, list[str | None] | None] = {}
    for clip_id, count, vessel_type in session.connection().execute(statement.where(clips)):
        types = declared.setdefault(clip_id, None if count is None else [])
        if count and types is not None:
            types.append(vessel_type)
    return declared


def _rows(session: Session, statement: Select[*tuple[Any, ...]], *order: str) -> Rows:
    """Sorted here, as ORDER BY id tempts SQLite to read the whole table in that order."""
    return sorted(as_tuples(session.connection().execute(statement)), key=attrgetter(*order))


def load_clip_ids(session: Session, clips: Clause) -> list[int]:
    return sorted(session.scalars(_clips(ClipRow.id).where(clips)))


def clip_ids_in_file_order(session: Session) -> Sequence[int]:
    order = RecordingRow.path, RecordingRow.channel, ClipRow.offset_s
    return session.scalars(_clips(ClipRow.id).order_by(*order)).all()


def durations_by_first_clip(session: Session, recording_ids: list[int]) -> dict[int, float]:
    """Each recording's duration in seconds, by the lowest id among its clips."""
    first = select(func.min(ClipRow.id)).where(ClipRow.recording_id == RecordingRow.id)
    statement = select(first.scalar_subquery(), RecordingRow.duration_s)
    return dict(session.execute(statement.where(among(RecordingRow.id, recording_ids))).all())


def first_start_s(session: Session, site_id: int, from_s: float, to_s: float) -> float | None:
    """Of the site's clips that start in the span."""
    starts = _clips(ClipRow.start_s).where(starting_in(site_id, from_s, to_s))
    return session.scalar(starts.order_by(ClipRow.start_s).limit(1))


def time_span_s(session: Session) -> tuple[float, float] | None:
    """The first and the last start of any clip."""
    first_s, last_s = session.connection().execute(_TIME_SPAN).one()
    return None if first_s is None or last_s is None else (first_s, last_s)


def neighbour_ids(session: Session, clip: ClipRow) -> tuple[int | None, int | None]:
    """By time at its site and on its channel. With no time, by place in its file."""
    column: Any
    if clip.start_s is None:
        ids = select(ClipRow.id).filter_by(recording_id=clip.recording_id)
        column, here = ClipRow.offset_s, clip.offset_s
    else:
        recording = clip.recording
        ids = _clips(ClipRow.id).where(
            at_site(recording.site_id), RecordingRow.channel == recording.channel
        )
        column, here = ClipRow.start_s, clip.start_s
    return (
        session.scalar(ids.where(column < here).order_by(column.desc()).limit(1)),
        session.scalar(ids.where(column > here).order_by(column).limit(1)),
    )


def add_clips(session: Session, recording_id: int, clips: Sequence[Values]) -> list[int]:
    """Returns their ids, in the order given."""
    if not clips:
        return []
    session.connection().execute(insert(ClipRow).values(recording_id=recording_id), list(clips))
    newest = select(ClipRow.id).where(in_recording(recording_id)).order_by(ClipRow.id.desc())
    ids = sorted(session.scalars(newest.limit(len(clips))))
    mark_clips(session, with_ids(ids), needs_join=True)
    return ids


def change_clips(session: Session, clips: Sequence[Values]) -> None:
    """Each has an `id`, and new values for the same columns."""
    if clips:
        changed = with_ids([clip["id"] for clip in clips])
        mark_clips(session, changed)
        session.execute(update(ClipRow), list(clips))
        mark_clips(session, changed, needs_join="start_s" in clips[0])


def forget_outputs(session: Session, clip_ids: list[int]) -> None:
    """Delete what every model has made of clips whose audio has changed."""
    if clip_ids:
        revise_blocks_of(session, with_ids(clip_ids))
        forget_clips(session, clip_ids)
        for table in (EmbeddingRow, PredictionRow, TrunkStateRow, ClipLevelsRow, BladeRateRow):
            session.execute(delete(table).where(among(table.clip_id, clip_ids)))


def delete_clips(session: Session, clip_ids: list[int]) -> None:
    if clip_ids:
        mark_clips(session, with_ids(clip_ids))
        revise_blocks_of(session, with_ids(clip_ids))
        session.execute(delete(ClipRow).where(with_ids(clip_ids)))


def store_contacts(session: Session, contacts: Mapping[int, Sequence[Values] | None]) -> None:
    """Replace each clip's contacts. None means that nothing is known of its vessels.

    The caller marks the clips' span, if it is not working off a mark itself.
    """
    if not contacts:
        return
    session.execute(delete(ContactRow).where(among(ContactRow.clip_id, list(contacts))))
    counts = [
        {"id": clip_id, "vessel_count": None if near is None else len(near)}
        for clip_id, near in contacts.items()
    ]
    session.execute(update(ClipRow), counts)
    if rows := [{"clip_id": id_, **each} for id_, near in contacts.items() for each in near or ()]:
        session.connection().execute(insert(ContactRow), rows)
    mark_columns(session, with_ids(list(contacts)))
