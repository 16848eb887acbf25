"""Remember which logs have changed, and when each of their bytes was first seen."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# If a log cannot be stored for hours, the oldest of its sightings are given up.
_MOST_SIGHTINGS = 20_000


class Sighting(NamedTuple):
    """A log had this size at that time, or with None, before it was watched."""

    size_bytes: int
    arrived_s: float | None


@dataclass
class _Changed:
    inode: int
    modified_s: float = 0
    due_s: float = -math.inf
    note_count: int = 0
    sightings: deque[Sighting] = field(default_factory=deque)


class Change(NamedTuple):
    path: Path
    modified_s: float
    sightings: list[Sighting]
    note_count: int


class News:
    """Any thread may call any method."""

    def __init__(self) -> None:
        self._changed: dict[Path, _Changed] = {}
        self._lock = threading.Lock()
        self._note_count = 0

    def note(self, path: Path, arrived_s: float | None) -> None:
        try:
            status = path.stat()
        except OSError:
            return
        with self._lock:
            log = self._changed.get(path)
            if not log or log.inode != status.st_ino or status.st_size < log.sightings[-1][0]:
                log = self._changed[path] = _Changed(status.st_ino)
            self._note_count += 1
            log.modified_s, log.due_s, log.note_count = status.st_mtime, -math.inf, self._note_count
            if not log.sightings or status.st_size > log.sightings[-1].size_bytes:
                log.sightings.append(Sighting(status.st_size, arrived_s))
            if len(log.sightings) > _MOST_SIGHTINGS:
                log.sightings.popleft()
                log.sightings[0] = log.sightings[0]._replace(arrived_s=None)

    @property
    def is_any_due(self) -> bool:
        with self._lock:
            now_s = time.monotonic()
            return any(log.due_s <= now_s for log in self._changed.values())

    def due_paths(self) -> list[Path]:
        """The latest written come first, so that old logs do not hold up an alert."""
        with self._lock:
            now_s = time.monotonic()
            due = [path for path, log in self._changed.items() if log.due_s <= now_s]
            return sorted(due, key=lambda path: self._changed[path].modified_s, reverse=True)

    def change_of(self, path: Path) -> Change:
        with self._lock:
            log = self._changed[path]
            return Change(path, log.modified_s, list(log.sightings), log.note_count)

    def settle(self, change: Change) -> None:
        """Forget a change that has been dealt with, unless the log has been noted again since."""
        with self._lock:
            if self._changed[change.path].note_count == change.note_count:
                del self._changed[change.path]

    def put_off(self, change: Change, wait_s: float) -> None:
        """It is due again after the wait, or when it is next noted."""
        with self._lock:
            if (log := self._changed[change.path]).note_count == change.note_count:
                log.due_s = time.monotonic() + wait_s
