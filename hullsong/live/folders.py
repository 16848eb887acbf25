"""Notice the files under a folder that are new or have changed.

It polls, as a network drive gives no change events. Only what changed lately is looked at each
time, and the rest a little at a time, so the cost does not grow with the folder.
"""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR

from hullsong.audio.discovery import is_searched
from hullsong.index.files.digests import Stamp, stamp_of
from hullsong.index.files.missing import as_stored
from hullsong.paths import real_path

# A path is looked at in every poll for this long after it changed. The last few stay so for ever.
_ACTIVE_S, _ALWAYS_ACTIVE = 180, 3
_OTHERS_A_POLL = 4
# Some drives do not change a folder's time when it gains a file. Listing it takes only this share
# of the time, however many files it has.
_RELIST_S, _LISTING_SHARE = 5, 0.002
Change = tuple[str, Stamp]


@dataclass
class _Listing:
    modified_ns: int | None = None
    due_s: float = 0
    files: set[str] = field(default_factory=set)


class Folder:
    """`root` may be a single file. Paths are as the archive stores them."""

    def __init__(self, root: Path) -> None:
        self.root = str(next(as_stored([root.absolute()])) if root.is_file() else real_path(root))
        self._stamps: dict[str, Stamp] = {}
        self._listings: dict[str, _Listing] = {self.root: _Listing()}
        # When each last changed, oldest first.
        self._active_files: dict[str, float] = {}
        self._active_folders: dict[str, float] = {}
        self._files_to_visit, self._folders_to_visit = deque[str](), deque[str]()

    def first_look(self) -> list[Change]:
        """Every file, oldest first. If the root cannot be read, its files come as changes later."""
        found: list[Change] = []
        with suppress(OSError):
            found = sorted(self.changes(), key=lambda change: (change[1].modified_ns, change[0]))
        self._active_files = {path: time.monotonic() for path, _ in found[-_ALWAYS_ACTIVE:]}
        self._active_folders = {}
        return found

    def changes(self) -> list[Change]:
        """Since the last call. Raises OSError if the root cannot be read."""
        if not S_ISDIR(os.stat(self.root).st_mode):  # noqa: PTH116 (A Path is slow to make.)
            return list(self._changed(self.root))
        files = [*self._active_files, *_next_of(self._files_to_visit, self._stamps)]
        folders = {
            self.root,
            *self._active_folders,
            *(each for path in self._active_files for each in self._folders_above(path)),
            *_next_of(self._folders_to_visit, self._listings),
        }
        found = [each for folder in sorted(folders) for each in self._new_in(folder)]
        found += [each for path in files for each in self._changed(path)]
        for active in (self._active_files, self._active_folders):
            _forget_quiet(active)
        return found

    def _folders_above(self, path: str) -> Iterator[str]:
        while (path := path.rpartition(os.sep)[0]) in self._listings:
            yield path

    def _changed(self, path: str) -> Iterator[Change]:
        if (stamp := stamp_of(path)) and stamp != self._stamps.get(path):
            self._stamps[path] = stamp
            _note_activity(self._active_files, path)
            yield path, stamp

    def _new_in(self, folder: str) -> Iterator[Change]:
        if (listing := self._listings.get(folder)) is None:
            return
        stamp, began_s = stamp_of(folder), time.monotonic()
        has_changed = (stamp and stamp.modified_ns) != listing.modified_ns
        if not has_changed and began_s < listing.due_s:
            return
        try:
            files, subfolders = _list(folder)
        except OSError:
            if folder == self.root:
                raise
            self._drop(self._listings.pop(folder).files)
            return
        pause_s = max(_RELIST_S, (time.monotonic() - began_s) / _LISTING_SHARE)
        # A file may arrive in the same tick of the folder's clock, so a change is listed twice.
        listing.due_s = began_s + (0 if has_changed else pause_s)
        listing.modified_ns = stamp and stamp.modified_ns
        self._drop(listing.files - files)
        new, listing.files = sorted(files - listing.files), files
        yield from (each for path in new for each in self._changed(path))
        for subfolder in sorted(subfolders - self._listings.keys()):
            if not Path(self.root).is_relative_to(subfolder):  # A link may lead back up.
                self._listings[subfolder] = _Listing()
                _note_activity(self._active_folders, subfolder)
                yield from self._new_in(subfolder)

    def _drop(self, paths: set[str]) -> None:
        for path in paths:
            self._stamps.pop(path, None)
            self._active_files.pop(path, None)


def _list(folder: str) -> tuple[set[str], set[str]]:
    """Return its files, and its subfolders with links followed."""
    files, subfolders = set(), set()
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                files.update([] if entry.name.startswith(".") else [entry.path])
            elif is_searched(entry.name):
                subfolders.add(os.path.realpath(entry) if entry.is_symlink() else entry.path)
    return files, subfolders


def _next_of(queue: deque[str], every: dict[str, Stamp] | dict[str, _Listing]) -> list[str]:
    if not queue:
        queue.extend(every)
    return [queue.pop() for _ in range(min(len(queue), _OTHERS_A_POLL))]


def _note_activity(active: dict[str, float], path: str) -> None:
    active.pop(path, None)
    active[path] = time.monotonic()


def _forget_quiet(active: dict[str, float]) -> None:
    since_s = time.monotonic() - _ACTIVE_S
    for path in [path for path in list(active)[:-_ALWAYS_ACTIVE] if active[path] < since_s]:
        del active[path]
