"""What a file needs: nothing, a new place or time for clips that are stored, or to be heard."""

import os
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hullsong.audio.clips import cut_clips
from hullsong.audio.clock import Clock
from hullsong.audio.recording import Recording, read_header
from hullsong.db.tables import FileRow, RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index import files
from hullsong.index.listening import Task
from hullsong.index.options import ReadingOptions, clock_of, cutting_of


@dataclass(frozen=True, kw_only=True)
class Plan(Task):
    """`same` is the stored recording with this content. `site_id` of None is the default site."""

    digest: files.Digest
    recording: Recording
    clock: Clock
    site_id: int | None
    same: RecordingRow | None

    @property
    def needs_hearing(self) -> bool:
        return self.same is None or self.cutting != cutting_of(self.same)


@dataclass(frozen=True)
class Intake:
    options: ReadingOptions
    site_id: int | None

    def is_current(self, session: Session, path: Path) -> bool:
        files.require_storable(path)
        digest = files.remembered_digest(session, path)
        row = self.recording_of(session, path, digest.sha256) if digest else None
        return (
            row is not None
            and row.path == str(path)
            and self.site_id in (None, row.site_id)
            and self.options.clock(row) == clock_of(row)
            and self.options.cutting(row) == cutting_of(row)
            and session.get_one(FileRow, str(path)).skip_reason is None
        )

    def recording_of(self, session: Session, path: Path, sha256: str) -> RecordingRow | None:
        """The stored recording with this content, unless this file is a second copy of it."""
        row = session.scalar(
            select(RecordingRow).filter_by(sha256=sha256, channel=self.options.channel)
        )
        if row and row.path != str(path) and files.holds(session, Path(row.path), sha256):
            raise duplicate(path, row.path)
        return row

    def plan(self, session: Session, path: Path, digest: files.Digest) -> Plan:
        same = self.recording_of(session, path, digest.sha256)
        here = select(RecordingRow).filter_by(path=str(path), channel=self.options.channel)
        like = same or session.scalar(here) or self._neighbour(session, path)
        clock, cutting = self.options.clock(like), self.options.cutting(like)
        cut_clips(recording := read_header(path, clock), cutting)  # Refuses one that has none.
        site_id = self.site_id or (like.site_id if like else None)
        return Plan(
            path,
            cutting,
            digest=digest,
            recording=recording,
            clock=clock,
            site_id=site_id,
            same=same,
        )

    def _neighbour(self, session: Session, path: Path) -> RecordingRow | None:
        """What a new file takes its options from: the last one at its site, else in its folder."""
        latest = select(RecordingRow).order_by(RecordingRow.id.desc()).limit(1)
        if self.site_id:
            return session.scalar(latest.filter_by(site_id=self.site_id))
        folder = f"{path.parent}{os.sep}"
        name = func.substr(RecordingRow.path, len(folder) + 1)
        return session.scalar(
            latest.where(func.substr(RecordingRow.path, 1, len(folder)) == folder).where(
                ~name.contains(os.sep, autoescape=True)
            )
        )


def duplicate(path: Path, original: Path | str) -> UnusableFileError:
    return UnusableFileError(path, f"a duplicate of {original}")
