"""Decide what each file needs: nothing, a new place or time for its clips, or inference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hullsong.audio.clips import Cutting, cut_clips
from hullsong.audio.clock import Clock
from hullsong.audio.recording import Header, Recording, read_undated_header
from hullsong.db import Session, clip_store, recording_store
from hullsong.db.database import Database
from hullsong.db.tables import RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.clips.levels import unpacked_levels
from hullsong.index.files import digests
from hullsong.index.ingest.infer import StoredClip, Task
from hullsong.index.ingest.options import ReadingOptions, cutting_of
from hullsong.progress import OnProgress, Progress

# Paths to a query: under the fewest parameters that any build of SQLite takes.
_PAGE = 900


@dataclass(frozen=True)
class PendingFile:
    """A file that needs something. `stamp` was taken before its header was read."""

    header: Header
    stamp: digests.Stamp | None


@dataclass
class Survey:
    """The files of one run, sorted by a look at their headers."""

    pending: dict[Path, PendingFile] = field(default_factory=dict)
    # The ids of the recordings that need nothing, by path.
    current: dict[str, int] = field(default_factory=dict)
    unusable: dict[Path, UnusableFileError] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plan(Task):
    """`earlier_id` is the stored recording with this content, or else at this path.

    A `site_id` of None stands for the default site.
    """

    digest: digests.Digest
    recording: Recording
    cutting: Cutting
    clock: Clock
    site_id: int | None
    earlier_id: int | None
    needs_inference: bool


class Planner:
    """With `afresh`, even a file that has not changed is read, to restore any clips it has lost."""

    def __init__(self, options: ReadingOptions, site_id: int | None, afresh: bool = False) -> None:
        self.options, self._site_id, self._afresh = options, site_id, afresh
        self._neighbours: dict[Path, RecordingRow | None] = {}

    def survey(self, database: Database, paths: Sequence[Path], on_progress: OnProgress) -> Survey:
        """Read the header of each file that is new or changed."""
        survey = Survey()
        for first in range(0, len(paths), _PAGE):
            page = paths[first : first + _PAGE]
            on_progress(Progress("Looking at files", first, len(paths)))
            with database.reading() as session:
                survey.current |= self.current_among(session, page)
            for number, path in enumerate(page, first):
                if str(path) in survey.current:
                    continue
                on_progress(Progress("Looking at files", number, len(paths)))
                try:
                    digests.require_storable(path)
                    stamp = digests.stamp_of(path)
                    survey.pending[path] = PendingFile(read_undated_header(path), stamp)
                except UnusableFileError as error:
                    survey.unusable[path] = error
        return survey

    def current_among(self, session: Session, paths: Sequence[Path]) -> dict[str, int]:
        """The files that need nothing, with the ids of their recordings."""
        if self._afresh:
            return {}
        storable = [text for text in map(str, paths) if digests.storable(text) == text]
        stored = recording_store.stamped_with_options(session, storable, self.options.demands())
        return {
            path: id_
            for id_, path, site_id, size_bytes, modified_ns in stored
            if self._site_id in (None, site_id)
            and digests.stamp_of(path) == (size_bytes, modified_ns)
        }

    def recording_of(self, session: Session, path: Path, sha256: str) -> RecordingRow | None:
        """The stored recording with this content, unless this file is a second copy of it."""
        row = recording_store.recording_with(session, sha256, self.options.channel)
        if row and row.path != str(path) and digests.holds(session, Path(row.path), sha256):
            raise duplicate(path, row.path)
        return row

    def start_s(self, session: Session, file: PendingFile) -> float | None:
        """The start that the file will get, as far as that is known before it is hashed."""
        path = file.header.path
        like = self._at_path(session, path) or self._neighbour(session, path)
        start = file.header.dated(self.options.clock(like)).start
        return start.timestamp() if start else None

    def plan(self, session: Session, file: PendingFile, digest: digests.Digest) -> Plan:
        path = file.header.path
        header = file.header if file.stamp == digest.stamp else read_undated_header(path)
        same = self.recording_of(session, path, digest.sha256)
        earlier = same or self._at_path(session, path)
        like = earlier or self._neighbour(session, path)
        clock, cutting = self.options.clock(like), self.options.cutting(like)
        recording = header.dated(clock)
        is_cut_alike = earlier is not None and cutting == cutting_of(earlier)
        needs_inference = self._afresh or not (same and is_cut_alike)
        may_keep_clips = earlier if is_cut_alike and needs_inference else None
        return Plan(
            path,
            cutting.channel,
            cut_clips(recording, cutting),
            stored=_stored_clips(session, may_keep_clips) if may_keep_clips else {},
            digest=digest,
            recording=recording,
            cutting=cutting,
            clock=clock,
            site_id=self._site_id or (like.site_id if like else None),
            earlier_id=earlier.id if earlier else None,
            needs_inference=needs_inference,
        )

    def _at_path(self, session: Session, path: Path) -> RecordingRow | None:
        rows = recording_store.recordings_at(session, str(path), self.options.channel)
        return rows[0] if rows else None

    def _neighbour(self, session: Session, path: Path) -> RecordingRow | None:
        """A new file takes its options from the latest at its site, or else in its folder."""
        if self._site_id:
            return recording_store.latest_at_site(session, self._site_id)
        if path.parent not in self._neighbours:
            latest = recording_store.latest_in_folder(session, str(path.parent))
            self._neighbours[path.parent] = latest
        return self._neighbours[path.parent]


def _stored_clips(session: Session, row: RecordingRow) -> dict[float, StoredClip]:
    return {
        clip.offset_s: StoredClip(clip.duration_s, unpacked_levels(clip.band_levels))
        for clip in clip_store.load_clips(session, clip_store.in_recording(row.id))
    }


def duplicate(path: Path, original: Path | str) -> UnusableFileError:
    return UnusableFileError(path, f"a duplicate of {original}")
