"""What a file needs: nothing, a new place or time for clips that are stored, or to be heard."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hullsong.audio.clips import cut_clips
from hullsong.audio.clock import Clock
from hullsong.audio.recording import Recording, read_header
from hullsong.db.tables import FileRow, RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.files import digests
from hullsong.index.ingest.infer import Task
from hullsong.index.ingest.options import ReadingOptions, cutting_of


@dataclass(frozen=True, kw_only=True)
class Plan(Task):
    """`same` is the stored recording with this content. `site_id` of None is the default site."""

    digest: digests.Digest
    recording: Recording
    clock: Clock
    site_id: int | None
    same: RecordingRow | None

    @property
    def needs_hearing(self) -> bool:
        return self.same is None or self.cutting != cutting_of(self.same)


class Intake:
    """With `afresh`, every file is heard again."""

    def __init__(self, options: ReadingOptions, site_id: int | None, afresh: bool = False) -> None:
        self.options, self._site_id, self._afresh = options, site_id, afresh
        self._neighbours: dict[Path, RecordingRow | None] = {}

    def current_among(self, session: Session, paths: Sequence[str]) -> dict[str, int]:
        """The files that need nothing, with the ids of their recordings."""
        if self._afresh:
            return {}
        stored = (
            select(RecordingRow.path, RecordingRow.id, FileRow.size_bytes, FileRow.modified_ns)
            .filter_by(**self.options.demands())
            .join(FileRow, digests.IS_ITS_FILE)
            .where(FileRow.skip_reason.is_(None))
            .where(
                RecordingRow.path.in_([path for path in paths if digests.storable(path) == path])
            )
            .add_columns(RecordingRow.site_id)
        )
        # The site is left out of the query, or SQLite would search by it and not by path.
        return {
            path: id_
            for path, id_, size_bytes, modified_ns, site_id in session.execute(stored)
            if self._site_id in (None, site_id)
            and digests.stamp_of(path) == (size_bytes, modified_ns)
        }

    def recording_of(self, session: Session, path: Path, sha256: str) -> RecordingRow | None:
        """The stored recording with this content, unless this file is a second copy of it."""
        row = session.scalar(
            select(RecordingRow).filter_by(sha256=sha256, channel=self.options.channel)
        )
        if row and row.path != str(path) and digests.holds(session, Path(row.path), sha256):
            raise duplicate(path, row.path)
        return row

    def plan(self, session: Session, path: Path, digest: digests.Digest) -> Plan:
        same = self.recording_of(session, path, digest.sha256)
        here = select(RecordingRow).filter_by(path=str(path), channel=self.options.channel)
        like = same or session.scalar(here) or self._neighbour(session, path)
        clock, cutting = self.options.clock(like), self.options.cutting(like)
        cut_clips(recording := read_header(path, clock), cutting)  # Refuses one that has none.
        site_id = self._site_id or (like.site_id if like else None)
        return Plan(
            path,
            cutting,
            digest=digest,
            recording=recording,
            clock=clock,
            site_id=site_id,
            same=None if self._afresh else same,
        )

    def _neighbour(self, session: Session, path: Path) -> RecordingRow | None:
        """What a new file takes its options from: the last one at its site, else in its folder."""
        if self._site_id:
            latest = select(RecordingRow).order_by(RecordingRow.id.desc()).limit(1)
            return session.scalar(latest.filter_by(site_id=self._site_id))
        if path.parent not in self._neighbours:
            folder = str(path.parent).rstrip(os.sep) + os.sep
            name = func.substr(RecordingRow.path, len(folder) + 1)
            is_here = digests.path_begins(folder) & ~name.contains(os.sep, autoescape=True)
            ids = session.scalars(select(RecordingRow.id).where(is_here)).all()
            self._neighbours[path.parent] = session.get(RecordingRow, max(ids)) if ids else None
        return self._neighbours[path.parent]


def duplicate(path: Path, original: Path | str) -> UnusableFileError:
    return UnusableFileError(path, f"a duplicate of {original}")
