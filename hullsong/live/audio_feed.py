"""One folder of a site's audio: what is waiting in it, and what to index next."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hullsong.audio.discovery import may_be_audio
from hullsong.audio.recording import read_undated_header
from hullsong.db import feed_store, recording_store
from hullsong.errors import UnusableFileError
from hullsong.index.files.digests import Stamp, storable
from hullsong.index.ingest.options import ReadingOptions
from hullsong.index.ingest.plan import PendingFile, Planner
from hullsong.index.store import Store
from hullsong.live.folders import Change, Folder
from hullsong.live.indexing import Indexed
from hullsong.live.trouble import Trouble
from hullsong.live.waiting import WaitingFile, WaitingFiles

_PAGE = 900
# The length of some formats is known only by decoding all of the file.
_HEADER_SHARE = 0.02


class AudioFeed:
    """`address` is the folder, or the stream that is saved in it."""

    def __init__(
        self,
        store: Store,
        site_id: int,
        address: str,
        folder: Folder,
        options: ReadingOptions,
        trouble: Trouble,
    ) -> None:
        self.address, self.folder, self.options, self.trouble = address, folder, options, trouble
        self._store, self._site_id = store, site_id
        self.waiting = WaitingFiles()
        # For each growing file: its whole clips when it was last indexed, and when its header may
        # be read again.
        self._clip_counts: dict[Path, float] = {}
        self._next_look_s: dict[Path, float] = {}
        # A drive that is mounted late brings files from before this watcher.
        self._was_away_at_s = None if os.access(folder.root, os.R_OK) else time.time()
        self._earlier_bytes: dict[str, int] = {}
        self.id = self._take_stock()

    def _take_stock(self) -> int:
        """Queue the files that the archive lacks, and return the feed's id."""
        found = self._not_indexed(self.folder.first_look())
        with self._store.database.writing() as session:
            key = self._site_id, "audio", self.address
            if (row := feed_store.find_feed(session, *key)) is None:
                sizes_bytes = {storable(path): stamp.size_bytes for path, stamp in found}
                row = feed_store.add_feed(session, *key, sizes_bytes)
            self._earlier_bytes = feed_store.earlier_files(session, row.id)
            latest = recording_store.latest_settings(session, self._site_id, 1)
        self._cutting = self.options.cutting(latest[0] if latest else None)
        for path, stamp in found:
            self._add(path, stamp)
        return row.id

    def _add(self, path: str, stamp: Stamp) -> None:
        """A file from before this watcher, which is late unless it is from before the first."""
        was, now_s = self._earlier_bytes.pop(storable(path), None), time.time()
        file = WaitingFile(Path(path), stamp, now_s, now_s)
        self.waiting.add(replace(file, is_late=was != stamp.size_bytes, earlier_bytes=was or 0))

    def _not_indexed(self, found: Sequence[Change]) -> list[Change]:
        planner, current = Planner(self.options, self._site_id), set[str]()
        for first in range(0, len(found), _PAGE):
            with self._store.database.reading() as session:
                paths = [Path(path) for path, _ in found[first : first + _PAGE]]
                current.update(planner.current_among(session, paths))
        return [each for each in found if each[0] not in current and self._is_wanted(each[0])]

    def _is_wanted(self, path: str) -> bool:
        return path == self.folder.root or may_be_audio(Path(path))

    def note(self, path: str, stamp: Stamp, now_s: float) -> None:
        if not self._is_wanted(path):
            return
        is_old = self._was_away_at_s is not None and stamp.modified_ns < 1e9 * self._was_away_at_s
        if is_old or storable(path) in self._earlier_bytes:
            self._add(path, stamp)
        else:
            self.waiting.note(Path(path), stamp, now_s)

    def worth_indexing(
        self, files: Sequence[WaitingFile]
    ) -> tuple[list[WaitingFile], dict[Path, PendingFile]]:
        """Return those that are finished or have gained a whole clip, and the latter's headers."""
        kept, growing = [], {}
        for file in files:
            if not file.is_growing and file.path.exists():
                kept.append(file)
            elif not file.is_growing:
                self._done(file)
            elif file is files[-1] and time.monotonic() < self._next_look_s.get(file.path, 0):
                continue
            elif pending := self._with_a_new_clip(file):
                kept.append(file)
                growing[file.path] = pending
            else:
                self.waiting.done(file)
        return kept, growing

    def _with_a_new_clip(self, file: WaitingFile) -> PendingFile | None:
        began_s, pending = time.thread_time(), None
        with suppress(UnusableFileError):  # The reason is given once the file is finished.
            header = read_undated_header(file.path, self.options.channel, is_growing=True)
            pending = PendingFile(header, file.stamp, is_growing=True)
        pause_s = (time.thread_time() - began_s) / _HEADER_SHARE
        self._next_look_s[file.path] = time.monotonic() + pause_s
        has_changed = pending and self._whole_clips(pending) != self._clip_counts.get(file.path, 0)
        return pending if has_changed else None

    def _whole_clips(self, file: PendingFile) -> float:
        return (file.header.duration_s - self._cutting.skip_s) // self._cutting.clip_s

    def _done(self, file: WaitingFile, growing: PendingFile | None = None) -> None:
        if growing:
            self._clip_counts[file.path] = self._whole_clips(growing)
        else:
            self._clip_counts.pop(file.path, None)
            self._next_look_s.pop(file.path, None)
        self.waiting.done(file)

    def finish(
        self, files: Sequence[WaitingFile], growing: Mapping[Path, PendingFile], indexed: Indexed
    ) -> None:
        """Call this once the files have been indexed."""
        for file in files:
            self._done(file, growing.get(file.path))
        for each in indexed.skipped:
            words = f"{each.path} was left out: {each.reason}. `hullsong status` lists any others."
            self.trouble.note_once(_kind_of(each.reason), words)
        for warning in indexed.warnings:
            self.trouble.note_once(_kind_of(warning), warning)
        unfinished = {*growing, *(Path(each.path) for each in indexed.skipped)}
        if paths := [f.path for f in files if f.earlier_bytes and f.path not in unfinished]:
            with self._store.database.writing() as session:
                for path in paths:
                    feed_store.forget_earlier_file(session, self.id, storable(path))


def _kind_of(message: str) -> str:
    """Its words without those that name a file or a number."""
    return " ".join(word for word in message.split() if word.rstrip(".,:").isalpha())
