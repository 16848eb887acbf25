"""From files to stored clips. A recording and all that derives from it commit together."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from hullsong.audio.clips import Clip, cut_clips
from hullsong.audio.clock import Clock
from hullsong.audio.recording import Recording, read_header
from hullsong.db.database import Database
from hullsong.db.embedding_store import store_embeddings
from hullsong.db.review_store import link_reviews
from hullsong.db.tables import ClipRow, FileRow, RecordingRow, SiteRow
from hullsong.errors import UnusableFileError
from hullsong.index import files, missing
from hullsong.index.embedder import Embedder
from hullsong.index.joining import Joiner
from hullsong.index.labeller import Labeller
from hullsong.index.levels import packed_levels
from hullsong.index.options import ReadingOptions, clock_of, cutting_of
from hullsong.index.results import Skipped, TimeRead, to_time
from hullsong.index.sites import DEFAULT_SITE, site_named
from hullsong.progress import OnProgress, Progress


@dataclass
class Tally:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    times_read: list[TimeRead] = field(default_factory=list)
    # For each site that gained or changed recordings, the earliest of their starts.
    earliest_s: dict[int, float] = field(default_factory=dict)

    def caution(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


class RecordingIndexer:
    def __init__(
        self,
        database: Database,
        embedder: Embedder,
        labeller: Labeller | None,
        options: ReadingOptions,
        site_id: int | None,
        on_progress: OnProgress,
    ) -> None:
        self._database = database
        self._embedder = embedder
        self._labeller = labeller
        self._options = options
        self._site_id = site_id
        self._on_progress = on_progress
        self._joiner = Joiner()
        self._tally = Tally()
        self._done_s = self._total_s = 0.0

    def run(self, paths: Sequence[Path]) -> Tally:
        """Headers are read first, so that the time left is known from the start."""
        pending: dict[Path, float] = {}
        for number, path in enumerate(paths):
            self._on_progress(Progress("Looking at files", number, len(paths)))
            try:
                if self._needs_work(path):
                    pending[path] = read_header(path).duration_s
            except UnusableFileError as error:
                self._skip(path, error.reason)
        self._total_s = sum(pending.values())
        for path, duration_s in pending.items():
            before_s = self._done_s
            try:
                self._index(path)
            except UnusableFileError as error:
                self._skip(path, error.reason)
            # What needed no embedding leaves the total, or it would flatter the rate.
            self._total_s -= duration_s - (self._done_s - before_s)
        self._forget_overwritten(pending)
        return self._tally

    def _forget_overwritten(self, paths: Iterable[Path]) -> None:
        """Where one indexed file was moved onto another. Last, as two may have swapped names."""
        with self._database.writing() as session:
            for path in paths:
                rows = session.scalars(select(RecordingRow).filter_by(path=str(path))).all()
                if len(gone := missing.missing_among(session, rows)) < len(rows):
                    missing.forget(session, gone)

    def _needs_work(self, path: Path) -> bool:
        if files.storable(path) != str(path):
            raise UnusableFileError(path, "its name is not valid UTF-8, so rename it")
        with self._database.reading() as session:
            sha256 = files.remembered_sha256(session, path)
            row = self._recording_of(session, path, sha256) if sha256 else None
            is_current = (
                row is not None
                and row.path == str(path)
                and self._site_id in (None, row.site_id)
                and self._options.clock(row) == clock_of(row)
                and self._options.cutting(row) == cutting_of(row)
                and session.get_one(FileRow, str(path)).skip_reason is None
            )
        self._tally.unchanged += is_current
        return not is_current

    def _recording_of(self, session: Session, path: Path, sha256: str) -> RecordingRow | None:
        """The stored recording with this content, unless this file is a second copy of it."""
        row = session.scalar(
            select(RecordingRow).filter_by(sha256=sha256, channel=self._options.channel)
        )
        if row and row.path != str(path) and files.holds(session, Path(row.path), sha256):
            raise UnusableFileError(path, f"a duplicate of {row.path}")
        return row

    def _index(self, path: Path) -> None:
        stamp = files.stamp_of(path)
        with self._database.reading() as session:
            sha256 = files.remembered_sha256(session, path) or files.read_sha256(path)
        if stamp:
            with self._database.writing() as session:
                files.remember_file(session, path, stamp, sha256)
        with self._database.reading() as session:
            same = self._recording_of(session, path, sha256)
            here = select(RecordingRow).filter_by(path=str(path), channel=self._options.channel)
            earlier = same or session.scalar(here)
            like = earlier or self._neighbour(session, path)
        clock, cutting = self._options.clock(like), self._options.cutting(like)
        recording = read_header(path, clock)
        clips = cut_clips(recording, cutting)
        if same and same.dataset and (clock, cutting) != (clock_of(same), cutting_of(same)):
            self._tally.caution(f"Index {same.dataset} again with --dataset to restore its labels.")
        if same and cutting == cutting_of(same):
            self._update(same, recording, clips, clock)
            return
        heard = self._embedder.listen(path, clips, cutting.channel, self._advance, self._labeller)
        if files.stamp_of(path) != stamp:
            raise UnusableFileError(path, "it is still being written, so index it again later")
        model_id = self._embedder.model_id
        with self._database.writing() as session:
            session.execute(delete(RecordingRow).filter_by(id=earlier.id if earlier else None))
            row = RecordingRow(
                site_id=self._site_id or (like.site_id if like else self._default_site(session)),
                sha256=sha256,
                rate_hz=recording.rate_hz,
                duration_s=recording.duration_s,
                simulated=recording.simulated,
                **vars(cutting),
            )
            self._place(session, row, recording, clock)
            clip_rows = [
                ClipRow(
                    recording_id=row.id,
                    offset_s=clip.offset_s,
                    duration_s=clip.duration_s,
                    start_s=clip.start.timestamp() if clip.start else None,
                    shipping_level_dbfs=each.shipping_level_dbfs,
                    band_levels=packed_levels(each.band_levels_dbfs),
                )
                for clip, each in zip(clips, heard, strict=True)
            ]
            session.add_all(clip_rows)
            session.flush()
            store_embeddings(
                session, model_id, [c.id for c in clip_rows], (h.vector for h in heard)
            )
            link_reviews(session, sha256, cutting.channel)
            if self._labeller:
                pairs = zip(clip_rows, heard, strict=True)
                self._labeller.store(session, {c.id: h.labelled for c, h in pairs if h.labelled})
            self._joiner.join(session, row.id, session.get_one(SiteRow, row.site_id))
        self._tally.added += 1

    def _neighbour(self, session: Session, path: Path) -> RecordingRow | None:
        """What a new file takes its options from: the last one at its site, else in its folder."""
        latest = select(RecordingRow).order_by(RecordingRow.id.desc()).limit(1)
        if self._site_id:
            return session.scalar(latest.filter_by(site_id=self._site_id))
        folder = f"{path.parent}{os.sep}"
        name = func.substr(RecordingRow.path, len(folder) + 1)
        return session.scalar(
            latest.where(func.substr(RecordingRow.path, 1, len(folder)) == folder).where(
                ~name.contains(os.sep, autoescape=True)
            )
        )

    def _default_site(self, session: Session) -> int:
        if other := session.scalar(select(SiteRow.name).where(SiteRow.lat.is_not(None))):
            self._tally.caution(
                f'New recordings went to the site "{DEFAULT_SITE}", which has no AIS: if they are '
                f'from "{other}", index them again with --site.'
            )
        return site_named(session).id

    def _update(
        self, row: RecordingRow, recording: Recording, clips: list[Clip], clock: Clock
    ) -> None:
        """The same audio under another name, clock or site: nothing is embedded."""
        with self._database.writing() as session:
            row = session.merge(row)
            row.site_id = self._site_id or row.site_id
            if recording.start is None and clock == clock_of(row):
                row.path = str(recording.path)  # A new name with no time in it keeps the old time.
            else:
                self._place(session, row, recording, clock)
                ids = select(ClipRow.id).filter_by(recording_id=row.id).order_by(ClipRow.offset_s)
                times = [
                    {"id": clip_id, "start_s": clip.start.timestamp() if clip.start else None}
                    for clip_id, clip in zip(session.scalars(ids), clips, strict=True)
                ]
                session.execute(update(ClipRow), times)
            self._joiner.join(session, row.id, session.get_one(SiteRow, row.site_id))
        self._tally.updated += 1

    def _place(
        self, session: Session, row: RecordingRow, recording: Recording, clock: Clock
    ) -> None:
        start = recording.start
        row.path = str(recording.path)
        row.zone, row.name_pattern, row.shift_s = clock.zone, clock.name_pattern, clock.shift_s
        row.start_s = start.timestamp() if start else None
        row.utc_offset_s = offset.total_seconds() if start and (offset := start.utcoffset()) else 0
        session.add(row)
        session.flush()
        self._tally.warnings += recording.warnings
        self._tally.times_read.append(TimeRead(path=row.path, start=to_time(row.start_s)))
        if row.start_s is not None:
            earliest_s = self._tally.earliest_s
            earliest_s[row.site_id] = min(earliest_s.get(row.site_id, row.start_s), row.start_s)

    def _skip(self, path: Path, reason: str) -> None:
        with self._database.writing() as session:
            files.remember_skip(session, path, reason)
        self._tally.skipped.append(Skipped(path=files.storable(path), reason=reason))

    def _advance(self, seconds: float) -> None:
        self._done_s += seconds
        self._on_progress(Progress("Indexing", self._done_s, self._total_s, is_audio=True))
