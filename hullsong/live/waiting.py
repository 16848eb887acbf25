"""The files of a feed that have yet to be indexed, and which of them are still being written."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hullsong.index.files.digests import Stamp

# A file is finished once it has been unchanged for this long, or for twice the longest pause that
# the feed's recorder has lately made between writes.
QUIET_S, _LONGEST_PAUSE_S = 2.0, 150.0
_PAUSE_DECAY = 0.99
_FINISHED_REMEMBERED = 8
# Sites take turns, with at most this much each.
_FILES_A_TURN, _BYTES_A_TURN = 20, 100_000_000


@dataclass(frozen=True)
class WaitingFile:
    """`earlier_bytes` of it were there before the first watch, and fire no alert."""

    path: Path
    stamp: Stamp
    changed_s: float
    # Since when it has had changes that nobody has looked at.
    unseen_since_s: float | None
    has_grown: bool = False
    is_late: bool = False
    earlier_bytes: int = 0
    is_growing: bool = False

    @property
    def is_earlier(self) -> bool:
        return self.earlier_bytes >= self.stamp.size_bytes > 0


class WaitingFiles:
    """One thread notes changes, and another takes the files. They keep their order of arrival."""

    def __init__(self) -> None:
        self._live: dict[Path, WaitingFile] = {}
        self._earlier: dict[Path, WaitingFile] = {}
        # Their recorder may only have paused.
        self._finished: dict[Path, WaitingFile] = {}
        self._pause_s = 0.0
        self._lock = threading.Lock()

    def add(self, file: WaitingFile) -> None:
        """A file that was there at the start."""
        with self._lock:
            is_earlier = file.is_earlier and file.path not in self._live
            (self._earlier if is_earlier else self._live)[file.path] = file

    def note(self, path: Path, stamp: Stamp, now_s: float) -> None:
        with self._lock:
            was = self._live.get(path) or self._earlier.pop(path, None)
            last = was or self._finished.pop(path, None)
            has_grown = last is not None and stamp.size_bytes > last.stamp.size_bytes
            if last and has_grown and now_s - last.changed_s < _LONGEST_PAUSE_S:
                self._pause_s = max(now_s - last.changed_s, _PAUSE_DECAY * self._pause_s)
            if was is None or stamp.size_bytes < was.stamp.size_bytes:
                self._live[path] = WaitingFile(path, stamp, now_s, now_s, has_grown)
                return
            self._live[path] = replace(
                was,
                stamp=stamp,
                changed_s=now_s,
                unseen_since_s=was.unseen_since_s or now_s,
                has_grown=was.has_grown or has_grown,
            )

    def take(self, now_s: float) -> list[WaitingFile]:
        """The next of those that are finished, or are growing and have changed."""
        with self._lock:
            return _one_turn(self._due_in_order(now_s))

    def _due_in_order(self, now_s: float) -> Iterator[WaitingFile]:
        """No file overtakes one that will soon be due, as the hole could cut an event in two."""
        for file in self._live.values():
            if due := self._if_due(file, now_s):
                yield due
            elif file.unseen_since_s and now_s - file.unseen_since_s < 2 * QUIET_S:
                return

    def take_earlier(self, now_s: float) -> list[WaitingFile]:
        with self._lock:
            due = (self._if_due(file, now_s) for file in self._earlier.values())
            return _one_turn(filter(None, due))

    def _if_due(self, file: WaitingFile, now_s: float) -> WaitingFile | None:
        quiet_s = now_s - file.changed_s
        if quiet_s >= max(QUIET_S, 2 * self._pause_s):
            return file
        if file.unseen_since_s and (file.has_grown or quiet_s >= QUIET_S):
            return replace(file, is_growing=True)
        return None

    def done(self, file: WaitingFile) -> None:
        """It goes on waiting if it is growing, or has changed since it was taken."""
        with self._lock:
            queue = self._live if file.path in self._live else self._earlier
            now = queue[file.path]
            if now.stamp != file.stamp:
                queue[file.path] = replace(now, unseen_since_s=now.changed_s, is_late=False)
            elif file.is_growing:
                queue[file.path] = replace(now, unseen_since_s=None, is_late=False)
            else:
                del queue[file.path]
                kept = list(self._finished.items())[1 - _FINISHED_REMEMBERED :]
                self._finished = dict([*kept, (file.path, file)])
                if not (file.has_grown or file.is_earlier):  # Files are arriving whole.
                    self._pause_s = 0

    @property
    def waiting_since_s(self) -> float | None:
        """Of the audio that may fire alerts."""
        with self._lock:
            return min(filter(None, (f.unseen_since_s for f in self._live.values())), default=None)

    @property
    def last_change_s(self) -> float | None:
        with self._lock:
            return max((file.changed_s for file in self._live.values()), default=None)

    @property
    def earlier_count(self) -> int:
        return len(self._earlier)


def _one_turn(files: Iterable[WaitingFile]) -> list[WaitingFile]:
    taken, size_bytes = list[WaitingFile](), 0
    for file in files:
        taken.append(file)
        size_bytes += 0 if file.is_growing else file.stamp.size_bytes
        if len(taken) >= _FILES_A_TURN or size_bytes >= _BYTES_A_TURN:
            break
    return taken
