"""From files to stored clips: plan each, have it heard, and store it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from hullsong.audio.recording import read_header
from hullsong.db.backend import Locks
from hullsong.db.database import Database
from hullsong.errors import UnusableFileError
from hullsong.index.files import digests
from hullsong.index.ingest.infer import InferenceConfig, Outcome, Workers
from hullsong.index.ingest.plan import Intake, Plan, duplicate
from hullsong.index.ingest.write import RecordingWriter
from hullsong.index.store import POLL_S
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import Skipped

# Paths to a query: under the fewest parameters that any build of SQLite takes.
_PAGE = 900


class RecordingIndexer:
    """A file is locked from its plan to its commit, so indexers that share a folder divide it."""

    def __init__(
        self,
        database: Database,
        locks: Locks,
        intake: Intake,
        workers: Workers,
        writer: RecordingWriter,
        on_progress: OnProgress,
    ) -> None:
        self._database, self._locks, self._intake = database, locks, intake
        self._workers, self._writer, self._on_progress = workers, writer, on_progress
        self._tally = writer.tally
        # The files still to be finished, with their seconds of audio.
        self._pending_s: dict[Path, float] = {}
        self._being_heard: dict[str, Path] = {}
        self._done_s = self._total_s = 0.0

    def run(self, paths: Sequence[Path]) -> None:
        """Headers are read first, so that the time left is known from the start."""
        for first in range(0, len(paths), _PAGE):
            page = paths[first : first + _PAGE]
            self._on_progress(Progress("Looking at files", first, len(paths)))
            for number, path in enumerate(self._not_current(page), first):
                self._on_progress(Progress("Looking at files", number, len(paths)))
                try:
                    digests.require_storable(path)
                    self._pending_s[path] = read_header(path).duration_s
                except UnusableFileError as error:
                    self._skip(path, error)
        self._total_s = sum(self._pending_s.values())
        self._hash_on_workers()
        self._index_unlocked()
        while self._pending_s:
            self._on_progress(Progress("Waiting for files that another run has taken"))
            time.sleep(POLL_S)
            self._index_unlocked()

    def _not_current(self, paths: Sequence[Path]) -> list[Path]:
        with self._database.reading() as session:
            current = self._intake.current_among(session, list(map(str, paths)))
        self._tally.unchanged_ids.update(current.values())
        return [path for path in paths if str(path) not in current]

    def _hash_on_workers(self) -> None:
        with self._database.reading() as session:
            unread = [p for p in self._pending_s if not digests.remembered_digest(session, p)]
        for number, (path, digest) in enumerate(self._workers.digests(unread)):
            self._on_progress(Progress("Reading files", number, len(unread)))
            with self._database.writing() as session:
                digests.remember_file(session, path, digest)

    def _index_unlocked(self) -> None:
        plans = self._plans()
        if (first := next(plans, None)) is None:
            return
        self._on_progress(Progress("Loading the model"))
        embedder, labeller = self._writer.embedder, self._writer.labeller
        ears = InferenceConfig(embedder.model, labeller.stored if labeller else None, levels=True)
        with closing(self._workers.listen(ears, chain([first], plans), self._advance)) as outcomes:
            for plan, heard in outcomes:
                try:
                    self._store(plan, heard)
                except UnusableFileError as error:
                    self._skip(plan.path, error)
                del self._being_heard[plan.digest.sha256]
                self._finish(plan.path)

    def _plans(self) -> Iterator[Plan]:
        """Of the files that must be heard. The others are finished on the way."""
        for path, duration_s in list(self._pending_s.items()):
            if not self._locks.take(str(path)):
                continue
            try:
                if plan := self._plan(path):
                    self._being_heard[plan.digest.sha256] = path
                    yield plan
                    continue
            except UnusableFileError as error:
                self._skip(path, error)
            self._total_s -= duration_s  # Or it would flatter the rate.
            self._advance(0)
            self._finish(path)

    def _plan(self, path: Path) -> Plan | None:
        if not self._not_current([path]):
            return None
        with self._database.reading() as session:
            digest = digests.remembered_digest(session, path)
        digest = digest or digests.read_digest(path)
        with self._database.writing() as session:
            digests.remember_file(session, path, digest)
        if original := self._being_heard.get(digest.sha256):
            raise duplicate(path, original)
        with self._database.reading() as session:
            plan = self._intake.plan(session, path, digest)
        if not plan.needs_hearing:
            with self._database.writing() as session:
                if row := self._intake.recording_of(session, path, digest.sha256):
                    self._writer.update(session, row, plan)
                    return None
        return plan

    def _store(self, plan: Plan, heard: Outcome) -> None:
        stamp = digests.stamp_of(plan.path)
        if stamp and stamp != plan.digest.stamp:
            raise UnusableFileError(plan.path, "it is still being written, so index it again later")
        if isinstance(heard, UnusableFileError):
            raise heard
        self._writer.embedder.register()
        with self._database.writing() as session:
            # Another run may have stored a copy meanwhile.
            self._intake.recording_of(session, plan.path, plan.digest.sha256)
            self._writer.add(session, plan, heard)

    def _finish(self, path: Path) -> None:
        del self._pending_s[path]
        self._locks.release(str(path))

    def _skip(self, path: Path, error: UnusableFileError) -> None:
        if digests.stamp_of(path):  # Else the reason would outlast an unplugged drive.
            with self._database.writing() as session:
                digests.remember_skip(session, path, error.reason)
        self._tally.skipped.append(Skipped(path=digests.storable(path), reason=error.reason))

    def _advance(self, seconds: float) -> None:
        self._done_s += seconds
        self._on_progress(Progress("Indexing", self._done_s, self._total_s, is_audio=True))
