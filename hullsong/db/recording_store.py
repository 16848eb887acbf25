"""Recordings, to and from the database."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, delete, func, select, update
from sqlalchemy.orm import Session, aliased

from hullsong.db import Clause
from hullsong.db.embedding_store import revise_blocks_of
from hullsong.db.expressions import among, as_tuples
from hullsong.db.file_store import release_copies, rename_original
from hullsong.db.outdated_store import mark_clips
from hullsong.db.tables import ClipRow, FileRow, RecordingRow, ReviewRow

_IS_ITS_FILE = (FileRow.path == RecordingRow.path) & (FileRow.sha256 == RecordingRow.sha256)
_STAMPED = select(
    RecordingRow.id,
    RecordingRow.path,
    RecordingRow.site_id,
    FileRow.size_bytes,
    FileRow.modified_ns,
)
# A recording's id, path and site, with the size and time that its file had when it was read.
Stamped = Row[int, str, int, int | None, int | None]


class Settings(NamedTuple):
    """What a new file may inherit from a recording. These load far quicker than whole rows."""

    id: int
    path: str
    site_id: int
    channel: int
    clip_s: float
    skip_s: float
    zone: str
    name_pattern: str | None
    shift_s: float
    start_s: float | None


_SETTINGS = select(*(getattr(RecordingRow, name) for name in Settings._fields))


def load_recording(session: Session, recording_id: int) -> RecordingRow | None:
    return session.get(RecordingRow, recording_id)


def load_recordings(session: Session, ids: list[int]) -> Sequence[RecordingRow]:
    rows = select(RecordingRow).where(among(RecordingRow.id, ids)).order_by(RecordingRow.path)
    return session.scalars(rows).all()


def recording_with(session: Session, sha256: str, channel: int) -> RecordingRow | None:
    return session.scalar(select(RecordingRow).filter_by(sha256=sha256, channel=channel))


def with_digests_from(session: Session, least: str) -> Sequence[RecordingRow]:
    return session.scalars(select(RecordingRow).where(RecordingRow.sha256 >= least)).all()


def contents_among(session: Session, digests: Sequence[str]) -> set[str]:
    return set(session.scalars(select(RecordingRow.sha256).where(RecordingRow.sha256.in_(digests))))


def load_files(session: Session) -> Sequence[Any]:
    """What an annotation needs to know of every recording, in order of path and channel."""
    names = "id path sha256 channel site_id rate_hz duration_s start_s".split()
    rows = session.connection().execute(select(*(getattr(RecordingRow, name) for name in names)))
    return sorted(as_tuples(rows), key=lambda row: (row.path, row.channel))


def recordings_at(session: Session, path: str, channel: int) -> Sequence[RecordingRow]:
    """There are two only while a run has yet to drop one that another was moved onto."""
    return session.scalars(select(RecordingRow).filter_by(path=path, channel=channel)).all()


def load_settings(session: Session) -> list[Settings]:
    """Of every recording, in order of path."""
    return _in_path_order(session, _SETTINGS)


def latest_settings(session: Session, site_id: int, count: int) -> list[Settings]:
    """Of the recordings that the site gained last, in order of path."""
    latest = _SETTINGS.filter_by(site_id=site_id).order_by(RecordingRow.id.desc())
    return _in_path_order(session, latest.limit(count))


def _in_path_order(session: Session, settings: Select[*tuple[Any, ...]]) -> list[Settings]:
    rows = map(Settings._make, session.connection().execute(settings))
    return sorted(rows, key=lambda row: (row.path, row.id))


def settings_of(row: RecordingRow) -> Settings:
    return Settings._make(getattr(row, name) for name in Settings._fields)


def paths_beginning(session: Session, text: str) -> list[tuple[str, int]]:
    """With their recordings' ids, in order of path."""
    rows = session.execute(select(RecordingRow.path, RecordingRow.id).where(_path_begins(text)))
    return sorted((path, id_) for path, id_ in rows)


def _path_begins(text: str) -> Clause:
    """LIKE would ignore case in SQLite, and a range would follow the locale in PostgreSQL."""
    return func.substr(RecordingRow.path, 1, len(text)) == text


def starts_at_site(session: Session, site_id: int) -> Sequence[Row[str, int, float | None]]:
    """The path, channel and start of each of its recordings."""
    columns = select(RecordingRow.path, RecordingRow.channel, RecordingRow.start_s)
    return session.execute(columns.filter_by(site_id=site_id)).all()


def spans_at_site(session: Session, site_id: int) -> Sequence[Any]:
    """The `path`, `channel`, `from_s` and `to_s` of those with a time, apart from a data set's."""
    start_s = RecordingRow.start_s
    columns = select(
        RecordingRow.path,
        RecordingRow.channel,
        (start_s + RecordingRow.skip_s).label("from_s"),
        (start_s + RecordingRow.duration_s).label("to_s"),
    )
    rows = columns.filter_by(site_id=site_id, dataset=None).where(start_s.is_not(None))
    return as_tuples(session.connection().execute(rows))


def zones_at_site(session: Session, site_id: int) -> Sequence[str]:
    return session.scalars(select(RecordingRow.zone).filter_by(site_id=site_id).distinct()).all()


def untimed_paths(session: Session) -> Sequence[str]:
    return session.scalars(select(RecordingRow.path).where(RecordingRow.start_s.is_(None))).all()


def highest_rate_hz(session: Session) -> int:
    return session.scalar(select(func.max(RecordingRow.rate_hz))) or 0


def sample_rates_hz(session: Session) -> list[int]:
    """Each one that any recording has, in ascending order."""
    return sorted(session.scalars(select(RecordingRow.rate_hz).distinct()))


def ids_sampled_at_most(session: Session, rate_hz: float) -> Sequence[int]:
    return session.scalars(select(RecordingRow.id).where(RecordingRow.rate_hz <= rate_hz)).all()


def stamped_with_options(
    session: Session, paths: Sequence[str], options: Mapping[str, object]
) -> Sequence[Stamped]:
    """The recordings at the paths that were read with these options, and not skipped since."""
    rows = _STAMPED.select_from(RecordingRow).filter_by(**options).join(FileRow, _IS_ITS_FILE)
    return session.execute(
        rows.where(FileRow.skip_reason.is_(None), RecordingRow.path.in_(paths))
    ).all()


def stamped_among(session: Session, ids: list[int] | None) -> Sequence[Stamped]:
    """With None, every recording. Those whose audio was deleted as asked are left out."""
    rows = _STAMPED.outerjoin(FileRow, _IS_ITS_FILE).where(~RecordingRow.audio_deleted)
    return session.execute(rows if ids is None else rows.where(among(RecordingRow.id, ids))).all()


def sharing_a_path(session: Session, ids: list[int]) -> set[int]:
    """Those of the recordings that have the path and channel of one that is not among them."""
    other = aliased(RecordingRow)
    is_in_its_place = (other.path == RecordingRow.path) & (other.channel == RecordingRow.channel)
    covered = select(RecordingRow.id).join(other, is_in_its_place & ~among(other.id, ids))
    return set(session.scalars(covered.where(among(RecordingRow.id, ids))))


def recordings_with(session: Session, clips: Clause, *, every_clip: bool) -> Sequence[RecordingRow]:
    """Those that have a clip which meets the clause, in order of id.

    Without `every_clip`, only each one's first clip is looked at, which is much quicker.
    """
    recordings = select(ClipRow.recording_id).where(clips)
    if not every_clip:
        first = select(func.min(ClipRow.id)).where(ClipRow.recording_id == RecordingRow.id)
        firsts = select(first.correlate(RecordingRow).scalar_subquery()).select_from(RecordingRow)
        recordings = recordings.where(ClipRow.id.in_(firsts.correlate(None)))
    rows = select(RecordingRow).where(RecordingRow.id.in_(recordings))
    return session.scalars(rows.order_by(RecordingRow.id)).all()


def store_recording(session: Session, row: RecordingRow) -> None:
    """Reviews of its content learn its path."""
    session.add(row)
    session.flush()
    session.execute(update(ReviewRow).filter_by(sha256=row.sha256).values(path=row.path))


def move_recording(session: Session, row: RecordingRow, path: str, *, every_channel: bool) -> None:
    """Its file has been found at that path, so audio that was deleted is back."""
    if path != row.path:
        rename_original(session, row.path, path)
    if every_channel:
        moved = update(RecordingRow).filter_by(sha256=row.sha256, path=row.path)
    else:
        moved = update(RecordingRow).filter_by(id=row.id)
    session.execute(moved.values(path=path, audio_deleted=False))
    session.execute(update(ReviewRow).filter_by(sha256=row.sha256).values(path=path))


def mark_recording(session: Session, row: RecordingRow, *, needs_join: bool = False) -> None:
    """Call this before and after changing its site, its time or its data set."""
    mark_clips(session, ClipRow.recording_id == row.id, needs_join=needs_join)


def ids_at_sites(session: Session, site_ids: list[int]) -> list[int]:
    return sorted(
        session.scalars(select(RecordingRow.id).where(among(RecordingRow.site_id, site_ids)))
    )


def set_site(session: Session, recording_ids: list[int], site_id: int) -> None:
    """Their clips are then joined to that site's AIS."""
    mark_clips(session, clips := among(ClipRow.recording_id, recording_ids))
    moved = update(RecordingRow).where(among(RecordingRow.id, recording_ids))
    session.connection().execute(moved.values(site_id=site_id))
    mark_clips(session, clips, needs_join=True)


def set_clocks(session: Session, recordings: Sequence[Mapping[str, Any]]) -> None:
    """Each has an `id`, and new values for the same columns. The caller re-times the clips."""
    if recordings:
        session.execute(update(RecordingRow), list(recordings))


def release_copies_of(session: Session, recording_ids: list[int]) -> int:
    """Call this before their audio changes or goes. Returns how many copies were left out."""
    return release_copies(session, among(RecordingRow.id, recording_ids))


def delete_recordings(session: Session, recording_ids: list[int]) -> None:
    """With all that derives from them. Reviews are kept."""
    if recording_ids:
        release_copies_of(session, recording_ids)
        mark_clips(session, clips := among(ClipRow.recording_id, recording_ids))
        revise_blocks_of(session, clips)
        session.execute(delete(RecordingRow).where(among(RecordingRow.id, recording_ids)))
