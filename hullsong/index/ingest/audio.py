"""Index audio: plan each file, run the models over its clips, and write the result."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from hullsong.cores import core_count, in_background
from hullsong.db import file_store
from hullsong.db.backend import Locks
from hullsong.db.database import Database
from hullsong.errors import UnusableFileError
from hullsong.index.derived import refresh
from hullsong.index.derived.contacts import Joiner
from hullsong.index.files import digests
from hullsong.index.ingest.copies import CopyError
from hullsong.index.ingest.plan import Plan, Planner, Survey, duplicate
from hullsong.index.ingest.tasks import Outcome, Workers
from hullsong.index.ingest.write import RecordingWriter
from hullsong.index.store import POLL_S
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import Skipped

STILL_WRITTEN = "it is still being written, so index it again later"
_CORES_PER_HASH = 4

_Hashing = Future[digests.Digest] | None


def index_audio(
    database: Database,
    locks: Locks,
    survey: Survey,
    planner: Planner,
    workers: Workers,
    writer: RecordingWriter,
    on_progress: OnProgress,
) -> None:
    """Each recording commits by itself. What became of each file is in `writer.tally`."""
    Indexer(database, locks, survey, planner, workers, writer, Joiner(), on_progress).run()
    refresh.store_columns(database, on_progress)


class Indexer:
    """A file is locked from its plan to its commit, so indexers that share a folder divide it."""

    def __init__(
        self,
        database: Database,
        locks: Locks,
        survey: Survey,
        planner: Planner,
        workers: Workers,
        writer: RecordingWriter,
        joiner: Joiner,
        on_progress: OnProgress,
    ) -> None:
        self._database, self._locks, self._planner = database, locks, planner
        self._workers, self._writer, self._on_progress = workers, writer, on_progress
        self._survey, self._pending, self._tally = survey, dict(survey.pending), writer.tally
        self._joiner = joiner
        # The files that have been planned but not yet written, by their content.
        self._in_flight: dict[str, Path] = {}
        self._done_s = 0.0
        self._total_s = self._duration_s(self._pending)

    def run(self) -> None:
        self._tally.unchanged_ids.update(self._survey.current.values())
        for path, error in self._survey.unusable.items():
            self._skip(path, error)
        self._hash_on_workers()
        with self._database.reading() as session:
            turns = self._planner.in_turns(session, self._pending)
        for paths in turns:
            self._index_unlocked(paths)
        while self._pending:
            self._on_progress(Progress("Waiting for files that another run has taken"))
            time.sleep(POLL_S)
            self._index_unlocked(list(self._pending))

    def _index_unlocked(self, paths: Sequence[Path]) -> None:
        plans = self._plans(paths)
        if (first := next(plans, None)) is None:
            return
        self._on_progress(Progress("Loading the model"))
        tasks, audio_s = chain([first], plans), self._duration_s(paths)
        outcomes = self._workers.infer(self._writer.config, tasks, self._advance, audio_s)
        with closing(outcomes):
            for plan, outputs in outcomes:
                try:
                    self._write(plan, outputs)
                except UnusableFileError as error:
                    self._skip(plan.path, error)
                del self._in_flight[plan.digest.sha256]
                self._finish(plan.path)

    def _plans(self, paths: Sequence[Path]) -> Iterator[Plan]:
        """Yield a plan for each file that needs inference, and update the rest."""
        taken = (path for path in paths if self._locks.take(str(path)))
        for path, hashing in self._hashed_ahead(taken):
            file = self._pending[path]
            try:
                if (plan := self._plan(path, hashing)) and not self._updated(plan):
                    self._in_flight[plan.digest.sha256] = path
                    yield plan
                    continue
            except UnusableFileError as error:
                self._skip(path, error)
            self._total_s -= file.header.duration_s  # Or it would flatter the rate.
            self._advance(0)
            self._finish(path)

    def _hashed_ahead(self, paths: Iterable[Path]) -> Iterator[tuple[Path, _Hashing]]:
        """With many cores, the next few files are hashed meanwhile, as one core is too slow."""
        waiting: deque[tuple[Path, _Hashing]] = deque()
        most_waiting = core_count() // _CORES_PER_HASH
        for path in paths:
            is_wanted = most_waiting > 0 and self._needs_hashing(path)
            hashing = in_background(partial(digests.read_digest, path)) if is_wanted else None
            waiting.append((path, hashing))
            if len(waiting) > most_waiting:
                yield waiting.popleft()
        yield from waiting

    def _needs_hashing(self, path: Path) -> bool:
        with self._database.reading() as session:
            return not (self._pending[path].is_growing or digests.remembered_digest(session, path))

    def _plan(self, path: Path, hashing: _Hashing) -> Plan | None:
        """Returns None if another run has indexed the file since the survey."""
        with self._database.reading() as session:
            if self._pending[path].is_growing:
                return self._planner.plan_growing(session, self._pending[path])
            if current := self._planner.current_among(session, [path]):
                self._tally.unchanged_ids.update(current.values())
                return None
            digest = digests.remembered_digest(session, path)
            known = file_store.load_file(session, str(path)) if digest else None
            skip_reason = known.skip_reason if known else None
        digest = digest or (hashing.result() if hashing else digests.read_digest(path))
        with self._database.writing() as session:
            digests.remember_file(session, path, digest)
        if original := self._in_flight.get(digest.sha256):
            raise duplicate(path, original)
        with self._database.reading() as session:
            return self._planner.plan(session, self._pending[path], digest, skip_reason)

    def _updated(self, plan: Plan) -> bool:
        """Store a new name, time or site for audio that is stored, if that is all it needs."""
        if plan.needs_inference:
            return False
        with refresh.writing(self._database, self._joiner, defer_columns=True) as session:
            if row := self._planner.recording_of(session, plan.path, plan.digest.sha256):
                has_moved = row.path != str(plan.path)
                self._writer.update(session, row, plan)
                if has_moved:
                    self._planner.note_move(session, row)
        return row is not None

    def _write(self, plan: Plan, outputs: Outcome) -> None:
        stamp = digests.stamp_of(plan.path)
        if stamp and stamp != plan.digest.stamp and not plan.digest.is_provisional:
            raise UnusableFileError(plan.path, STILL_WRITTEN)
        if isinstance(outputs, UnusableFileError):
            raise outputs
        with self._database.reading() as session:
            plan = self._planner.settled(session, plan)
        self._writer.embedder.register()
        with refresh.writing(self._database, self._joiner, defer_columns=True) as session:
            # Another run may have stored a copy meanwhile.
            self._planner.recording_of(session, plan.path, plan.digest.sha256)
            self._writer.write(session, plan, outputs)

    def _hash_on_workers(self) -> None:
        with self._database.reading() as session:
            unread = [p for p in self._pending if not digests.remembered_digest(session, p)]
        for number, (path, digest) in enumerate(self._workers.digests(unread)):
            self._on_progress(Progress("Reading files", number, len(unread)))
            with self._database.writing() as session:
                digests.remember_file(session, path, digest)

    def _duration_s(self, paths: Iterable[Path]) -> float:
        return sum(self._pending[path].header.duration_s for path in paths if path in self._pending)

    def _finish(self, path: Path) -> None:
        del self._pending[path]
        self._locks.release(str(path))

    def _skip(self, path: Path, error: UnusableFileError) -> None:
        if digests.stamp_of(path):  # Else the reason would outlast an unplugged drive.
            with self._database.writing() as session:
                digests.remember_skip(session, path, error.reason)
        self._tally.skipped.append(Skipped(path=digests.storable(path), reason=error.reason))
        if isinstance(error, CopyError):
            self._tally.note(path, "left out, as the archive has the same audio in another file")
            if Path(error.original.path) not in self._survey.pending:
                self._tally.unchanged_ids.add(error.original.id)

    def _advance(self, seconds: float) -> None:
        self._done_s += seconds
        self._on_progress(Progress("Indexing", self._done_s, self._total_s, is_audio=True))
