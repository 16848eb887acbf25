"""Decide what each file needs: nothing, a new place or time for its clips, or inference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hullsong.audio.clips import Clip, Cutting, cut_clips
from hullsong.audio.clock import Clock
from hullsong.audio.recording import Header, Recording, read_undated_header
from hullsong.db import Session, clip_store, file_store, recording_store
from hullsong.db.database import Database
from hullsong.db.recording_store import Settings
from hullsong.db.tables import RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.clips.levels import unpacked_levels
from hullsong.index.files import digests
from hullsong.index.ingest.copies import Candidate, Copies, quality
from hullsong.index.ingest.neighbours import Inheritance, Neighbours, name_of
from hullsong.index.ingest.options import ReadingOptions, cutting_of
from hullsong.index.ingest.renames import renamed_from
from hullsong.index.ingest.tasks import StoredClip, Task
from hullsong.progress import OnProgress, Progress

# Paths to a query: under the fewest parameters that any build of SQLite takes.
_PAGE = 900


@dataclass(frozen=True)
class PendingFile:
    """A file that needs something. `stamp` was taken before its header was read."""

    header: Header
    stamp: digests.Stamp | None
    is_growing: bool = False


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

    A `site_id` of None stands for the default site. `assumption` is that of a new file's
    Inheritance, and `outdone` is as `Copies.outdone_by` gives it.
    """

    digest: digests.Digest
    recording: Recording
    cutting: Cutting
    clock: Clock
    site_id: int | None
    earlier_id: int | None
    needs_inference: bool
    # Whether the archive has neither its content nor its path.
    is_new: bool
    assumption: str | None = None
    outdone: Mapping[int, float] = field(default_factory=dict)

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.recording, self.channel, self.clips, self.digest.sha256, self.site_id)


class Planner:
    """For a run that was given `places`, and found the files `given` in them.

    With `afresh`, even a file that has not changed is read, to restore any clips it has lost.
    `known` has the only recordings that new files may inherit from, or be namesakes of.
    """

    def __init__(
        self,
        options: ReadingOptions,
        site_id: int | None,
        given: Sequence[Path] = (),
        places: Sequence[Path] = (),
        afresh: bool = False,
        known: Sequence[Settings] | None = None,
    ) -> None:
        self.options, self._site_id, self._afresh = options, site_id, afresh
        self._given, self._places, self._rows = given, places, known
        self._loaded: tuple[Neighbours, Copies] | None = None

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
                    survey.pending[path] = PendingFile(self._header(path), stamp)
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
        like = self._at_path(session, path) or self._inheritance(session, path).like
        start = file.header.dated(self.options.clock(like)).start
        return start.timestamp() if start else None

    def in_turns(self, session: Session, files: Mapping[Path, PendingFile]) -> list[list[Path]]:
        """Each turn's files are stored before the next turn's are planned.

        A file that may be a poorer copy of another waits, and is then not embedded for nothing. One
        that may have been moved goes first, so that new files can inherit from it.
        """
        names, rows = {path.name for path in files}, self._known(session)[0].rows if files else ()
        namesakes = [row.path for row in rows if name_of(row.path) in names]
        moved = {name_of(path) for path in namesakes if not digests.stamp_of(path)}
        by_merit = sorted(files, key=lambda path: _merit(files[path].header))
        best_suffix = {path.stem: path.suffix for path in by_merit}
        paths = sorted(files, key=lambda path: path.name not in moved)
        return [
            [path for path in paths if (path.suffix == best_suffix[path.stem]) == is_best]
            for is_best in (True, False)
        ]

    def note_move(self, session: Session, row: RecordingRow) -> None:
        self._known(session)[0].note_move(recording_store.settings_of(row))

    def plan(
        self, session: Session, file: PendingFile, digest: digests.Digest, skip_reason: str | None
    ) -> Plan:
        """`skip_reason` is why the file was last left out, if it has not changed since."""
        path = file.header.path
        header = file.header if file.stamp == digest.stamp else self._header(path)
        same = self.recording_of(session, path, digest.sha256)
        if earlier := same or self._at_path(session, path):
            return self._plan(session, header, digest, earlier, earlier)
        inherited, copies = self._inheritance(session, path), self._known(session)[1]
        plan = self._plan(session, header, digest, None, inherited.like)
        # The reason does not say which channel it was about.
        copies.refuse_if_held(session, plan.candidate, None if header.channels > 1 else skip_reason)
        converted = renamed_from(session, plan.candidate)
        if converted := converted or copies.converted_from(session, plan.candidate):
            return replace(self._plan(session, header, digest, converted, converted), is_new=True)
        if outdone := copies.outdone_by(session, plan.candidate):
            like = recording_store.load_recording(session, min(outdone))
            return self._plan(session, header, digest, None, like)
        return replace(plan, assumption=inherited.assumption)

    def plan_growing(self, session: Session, file: PendingFile) -> Plan | None:
        """Plan only the whole clips of a file that is being written. None if none of them is new.

        A long file would be read many times over, so only its last stored clip is compared.
        """
        path = file.header.path
        assert file.stamp is not None
        earlier, digest = self._at_path(session, path), digests.provisional_digest(path, file.stamp)
        like = earlier or self._inheritance(session, path).like
        plan = self._plan(session, file.header, digest, earlier, like)
        if renamed := None if earlier else renamed_from(session, plan.candidate):
            plan = replace(self._plan(session, file.header, digest, renamed, renamed), is_new=True)
        is_whole = plan.clips[-1].duration_s > plan.cutting.clip_s - 1 / file.header.rate_hz
        clips = plan.clips if is_whole else plan.clips[:-1]
        stored_s = {offset_s: clip.duration_s for offset_s, clip in plan.stored.items()}
        new = (
            at for at, clip in enumerate(clips) if stored_s.get(clip.offset_s) != clip.duration_s
        )
        has_begun_again = earlier is not None and file.header.duration_s < earlier.duration_s
        if (first_new := next(new, None)) is None or has_begun_again:
            return replace(plan, clips=clips) if clips and (renamed or has_begun_again) else None
        return replace(plan, clips=clips, trusted=max(0, first_new - 1))

    def settled(self, session: Session, plan: Plan) -> Plan:
        """Look for copies just before writing, as files may have been stored since the plan."""
        if self._afresh or plan.digest.is_provisional:
            return plan
        copies = self._known(session)[1]
        if plan.is_new:
            copies.refuse_if_held(session, plan.candidate, None)
        return replace(plan, outdone=copies.outdone_by(session, plan.candidate))

    def _plan(
        self,
        session: Session,
        header: Header,
        digest: digests.Digest,
        earlier: RecordingRow | None,
        like: RecordingRow | Settings | None,
    ) -> Plan:
        clock, cutting = self.options.clock(like), self.options.cutting(like)
        recording = header.dated(clock)
        clips = cut_clips(recording, cutting)
        same = earlier if earlier and earlier.sha256 == digest.sha256 else None
        is_cut_alike = earlier is not None and cutting == cutting_of(earlier)
        is_stored = same and is_cut_alike and _has_clips(session, same, recording, clips)
        needs_inference = self._afresh or not is_stored
        may_keep_clips = earlier if is_cut_alike and needs_inference else None
        return Plan(
            header.path,
            cutting.channel,
            clips,
            stored=_stored_clips(session, may_keep_clips) if may_keep_clips else {},
            digest=digest,
            recording=recording,
            cutting=cutting,
            clock=clock,
            site_id=self._site_id or (like.site_id if like else None),
            earlier_id=earlier.id if earlier else None,
            needs_inference=needs_inference,
            is_new=earlier is None,
        )

    def _header(self, path: Path) -> Header:
        return read_undated_header(path, self.options.channel)

    def _at_path(self, session: Session, path: Path) -> RecordingRow | None:
        rows = recording_store.recordings_at(session, str(path), self.options.channel)
        return rows[0] if rows else None

    def _inheritance(self, session: Session, path: Path) -> Inheritance:
        return self._known(session)[0].inheritance(session, path)

    def _known(self, session: Session) -> tuple[Neighbours, Copies]:
        """These list every recording, which a run with nothing to do is spared."""
        if self._loaded is None:
            given, places = self._given, self._places
            rows = recording_store.load_settings(session) if self._rows is None else [*self._rows]
            neighbours = Neighbours(session, self.options, self._site_id, places, given, rows)
            paths = [*(row.path for row in neighbours.rows), *map(digests.storable, given)]
            self._loaded = neighbours, Copies(paths)
        return self._loaded


def _has_clips(
    session: Session, row: RecordingRow, recording: Recording, clips: Sequence[Clip]
) -> bool:
    """A newer reader may find pauses, or another rate, in the same content."""
    stored = clip_store.load_clips(session, clip_store.in_recording(row.id))
    offsets_s = {clip.offset_s for clip in clips}
    return row.rate_hz == recording.rate_hz and all(c.offset_s in offsets_s for c in stored)


def _merit(header: Header) -> tuple[object, ...]:
    """Of equals, a WAV is likeliest to have the recorder's own header."""
    path = header.path
    return *quality(path, header.rate_hz), round(header.duration_s), path.suffix.lower() == ".wav"


def _stored_clips(session: Session, row: RecordingRow) -> dict[float, StoredClip]:
    return {
        clip.offset_s: StoredClip(clip.duration_s, unpacked_levels(clip.band_levels))
        for clip in clip_store.load_clips(session, clip_store.in_recording(row.id))
    }


def duplicate(path: Path, original: Path | str) -> UnusableFileError:
    return UnusableFileError(path, f"{file_store.DUPLICATE_OF}{original}")
