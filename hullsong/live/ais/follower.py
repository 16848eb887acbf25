"""Store what a site's AIS logs gain, a portion at a time."""

import glob
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hullsong.ais.reading import GARBLED, NotAisError, TableHints
from hullsong.db import arrival_store, log_position_store
from hullsong.db.log_position_store import LogPosition
from hullsong.db.site_store import Site, load_sites
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.derived import refresh
from hullsong.index.derived.contacts import Joiner
from hullsong.index.ingest.site_update import ReadLog, add_log, read_log
from hullsong.index.store import Store
from hullsong.live.ais.log_bytes import holds
from hullsong.live.ais.news import Change, News
from hullsong.live.trouble import Trouble

if TYPE_CHECKING:
    from hullsong.live.ais.log_reader import LogReader, Step

# A new file that cannot be read may still be being written, so it is given this long.
PATIENCE_S = 10.0
# The system may refuse a file for a while, as when a network drive is away.
RETRY_S = 30.0
_CALL_BYTES, _CALL_FILES = 1 << 18, 50
_MOST_READERS = 4


class AisFollower:
    """Only `note` and the properties may be used from other threads than the one that stores."""

    def __init__(
        self,
        store: Store,
        feed_id: int,
        site_id: int,
        hints: TableHints,
        trouble: Trouble,
        joiner: Joiner,
    ) -> None:
        self._store, self._feed_id, self._site_id = store, feed_id, site_id
        self._hints, self._trouble, self._joiner = hints, trouble, joiner
        self._news = News()
        self._readers: dict[Path, LogReader] = {}
        self._failing_since_s: dict[Path, float] = {}
        self._refused: set[Path] = set()
        # This is the time by the wall clock at which a usable report last arrived.
        self.last_heard_s: float | None = None

    def note(self, path: Path, arrived_s: float | None) -> None:
        """Call this when a file has changed, and with None for each file that is there at first."""
        self._news.note(path, arrived_s)

    @property
    def has_news(self) -> bool:
        return self._news.is_any_due

    def store_new(self) -> None:
        """Store one portion. If the database refuses it, the next call reads it again."""
        left_bytes = _CALL_BYTES
        for path in self._news.due_paths()[:_CALL_FILES]:
            if left_bytes > 0:
                left_bytes -= self._follow(self._news.change_of(path))
        self._forgive({path for path in self._failing_since_s if not path.exists()})

    def _follow(self, change: Change) -> int:
        """Returns the number of bytes that were stored."""
        with self._store.database.reading() as session:
            site = load_sites(session).get(self._site_id)
            stored = log_position_store.load_position(session, self._feed_id, _key(change.path))
        if not (site and site.positions):
            raise HullsongError("AIS needs the hydrophone's position: give the site --at LAT,LON.")
        try:
            step, read = self._read(change, site, stored)
        except (FileNotFoundError, IsADirectoryError):
            self._news.settle(change)
            return 0
        except (OSError, UnusableFileError) as error:
            self._refuse(change, error)
            return 0
        if read or step.position != stored:
            self._write(change.path, step, read)
        self._finish(change, step, read)
        return step.size_bytes

    def _read(
        self, change: Change, site: Site, stored: LogPosition | None
    ) -> tuple["Step", ReadLog | None]:
        if not change.path.is_file():
            raise FileNotFoundError  # Opening a pipe would wait for ever.
        step = self._reader(change.path).next_step(stored, change.sightings)
        return step, read_log(site, step.log) if step.log else None

    def _reader(self, path: Path) -> "LogReader":
        from hullsong.live.ais.log_reader import LogReader  # This brings in pandas and Arrow.

        reader = self._readers.pop(path, None) or LogReader(path, self._hints, self._find_alike)
        self._readers[path] = reader
        if len(self._readers) > _MOST_READERS:
            self._readers.pop(next(iter(self._readers))).close()
        return reader

    def _find_alike(self, digest_start: str) -> list[LogPosition]:
        with self._store.database.reading() as session:
            return log_position_store.positions_like(session, self._feed_id, digest_start)

    def _write(self, path: Path, step: "Step", read: ReadLog | None) -> None:
        with refresh.writing(self._store.database, self._joiner, defer_columns=True) as session:
            if read and (read.nearby.statements or read.log.position_count or read.nearby.span_s):
                for span_s in add_log(session, self._site_id, read):
                    arrival_store.check_again(session, self._site_id, *span_s)
            # The displaced position is kept, since its log may turn up under another name.
            positions = {_key(path): step.position, f"{_key(path)}/before": step.displaced}
            for key, position in positions.items():
                if position:
                    log_position_store.store_position(session, self._feed_id, key, position)

    def _finish(self, change: Change, step: "Step", read: ReadLog | None) -> None:
        arrived_s = change.sightings[-1].arrived_s
        if read:
            self._tell_of_losses(read)
            if arrived_s and (read.log.position_count or read.nearby.span_s):
                self.last_heard_s = max(arrived_s, self.last_heard_s or arrived_s)
        if step.displaced:
            self._note_rotated(change.path, step.displaced, arrived_s)
        if step.is_last:
            self._news.settle(change)
            self._readers[change.path].close()
        self._forgive({change.path})

    def _note_rotated(self, path: Path, position: LogPosition, arrived_s: float | None) -> None:
        """Look for the end of a log beside its old path, as only that path may be watched."""
        for other in path.parent.glob(f"{glob.escape(path.stem)}*"):
            with suppress(OSError):
                if position.read_bytes and other.is_file() and _holds(other, position):
                    self.note(other, arrived_s)

    def _tell_of_losses(self, read: ReadLog) -> None:
        from hullsong.ais.log import NO_TIME

        log = read.log
        if log.notes.skipped[NO_TIME]:
            self._trouble.note_once(
                "undated",
                f"Some positions in {log.path.name} have no time and were not seen to arrive, so "
                "they are skipped.",
            )
        if log.notes.skipped[GARBLED]:
            self._trouble.note_once(
                "garbled", f"{log.path.name} has garbled lines, which are skipped."
            )
        for warning in +log.notes.warnings:
            # The value that follows these words would make a kind of each warning.
            kind = warning.partition(", such as")[0].partition("passed over")[0]
            self._trouble.note_once(kind, f"In {log.path.name}, some {warning}.")

    def _refuse(self, change: Change, error: OSError | UnusableFileError) -> None:
        path, now_s = change.path, time.time()
        if reader := self._readers.pop(path, None):
            reader.close()
        since_s = self._failing_since_s.setdefault(path, now_s)
        if (wait_s := min(since_s, change.modified_s) + PATIENCE_S - now_s) > 0:
            self._news.put_off(change, wait_s)
            return
        self._news.put_off(change, RETRY_S if isinstance(error, OSError) else math.inf)
        if isinstance(error, OSError):
            error = UnusableFileError(path, str(error.strerror or error).lower())
        if isinstance(error.__cause__, NotAisError):  # A folder may hold a readme.
            self._trouble.note_once("not AIS", str(error))
        else:
            self._refused.add(path)
            self._trouble.report(str(error))

    def _forgive(self, paths: set[Path]) -> None:
        for path in paths:
            self._failing_since_s.pop(path, None)
        if self._refused and not self._refused.difference(paths):
            self._trouble.clear()
        self._refused -= paths


def _key(path: Path) -> str:
    """A database cannot hold a name that is not UTF-8."""
    return str(path).encode(errors="backslashreplace").decode()


def _holds(path: Path, position: LogPosition) -> bool:
    with path.open("rb") as file:
        return holds(file, position)
