"""Find what is new in one log, and hand it out a portion at a time."""

import codecs
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from hullsong.ais.log import AisLog
from hullsong.ais.portions import Carry, Lines, LogForm, Portion, is_written_by_lines
from hullsong.ais.reading import TableHints
from hullsong.ais.unpacking import unpack
from hullsong.db.log_position_store import LogPosition
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.live.ais import log_bytes
from hullsong.live.ais.log_bytes import holds, lines_before, position_in, read_span, whole_lines
from hullsong.live.ais.news import Sighting

# This is about 6,000 sentences, which take half a second to decode.
PORTION_BYTES = 1 << 19
_SAMPLE_BYTES = 1 << 18
# The form of a shorter log is worked out anew whenever it grows.
_SHORT_LOG_BYTES = 1 << 14
# A last line with no end is taken to be whole once its log has been left alone for this long.
_FINISHED_AFTER_S = 3600
_PACKED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_NOT_TEXT = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Step(NamedTuple):
    """What to store, if anything, and the position that has then been reached."""

    log: AisLog | None
    position: LogPosition | None
    size_bytes: int = 0
    is_last: bool = True
    # The position in the log that had this path before.
    displaced: LogPosition | None = None


class LogReader:
    """It holds only what can be found again from the file and the stored position.

    `find_alike` gives the positions in the feed's logs whose digests start in a given way.
    """

    def __init__(
        self, path: Path, hints: TableHints, find_alike: Callable[[str], list[LogPosition]]
    ) -> None:
        self._path, self._hints, self._find_alike = path, hints, find_alike
        self._form: LogForm | None = None
        self._sampled_bytes = 0
        self._carry, self._carried_to = Carry(), LogPosition(0, "")
        self._unpacked: tuple[LogPosition, IO[bytes]] | None = None

    def next_step(self, stored: LogPosition | None, sightings: Sequence[Sighting]) -> Step:
        """Nothing is read beyond the last sighting. The caller must read the step's log."""
        with self._path.open("rb") as file:
            status = os.fstat(file.fileno())
            whole = position_in(file, status.st_size, f"whole-{status.st_mtime_ns}")
            if stored == whole or not status.st_size:
                return Step(None, stored)
            if read_span(file, 0, 8).startswith(_PACKED):
                return self._packed_step(file, stored, whole)
            if not self._has_lines(file):
                return self._whole_step(whole)
            is_finished = time.time() - status.st_mtime > _FINISHED_AFTER_S
            return self._step(file, stored, sightings, is_finished)

    def close(self) -> None:
        if self._unpacked:
            self._unpacked[1].close()
        self._unpacked = None

    def _whole_step(self, whole: LogPosition) -> Step:
        if whole in self._find_alike(whole.digest):  # It has only been renamed.
            return Step(None, whole)
        return Step(AisLog(self._path, self._hints, may_be_empty=True), whole, whole.read_bytes)

    def _packed_step(self, file: IO[bytes], stored: LogPosition | None, whole: LogPosition) -> Step:
        """It is unpacked first, as it is often a rotated log of which most has been read."""
        if whole in self._find_alike(whole.digest):
            return Step(None, whole)
        if not self._unpacked or self._unpacked[0] != whole:
            self.close()
            self._unpacked = whole, TemporaryFile()  # noqa: SIM115
            file.seek(0)
            with self._refusing():
                unpack(file, self._unpacked[1])
        if not self._has_lines(text := self._unpacked[1]):
            return self._whole_step(whole)
        step = self._step(text, stored, [Sighting(log_bytes.size_of(text), None)], True)
        return step._replace(position=whole) if step.is_last else step

    def _has_lines(self, file: IO[bytes]) -> bool:
        start = read_span(file, 0, _SAMPLE_BYTES)
        if start.startswith(_NOT_TEXT):
            return False
        try:
            return self._decoded(b"\r\n") == "\r\n" and is_written_by_lines(self._decoded(start))
        except (LookupError, UnicodeError):  # Reading it whole will name the fault.
            return False

    def _step(
        self,
        file: IO[bytes],
        stored: LogPosition | None,
        sightings: Sequence[Sighting],
        is_finished: bool,
    ) -> Step:
        displaced = stored if stored and not holds(file, stored) else None
        reached = stored if stored and not displaced else self._reached_elsewhere(file)
        from_byte = reached.read_bytes if reached else 0
        end_byte = min(sightings[-1].size_bytes, log_bytes.size_of(file))
        if not (data := _new_lines(file, from_byte, end_byte, is_finished)):
            return Step(None, reached or position_in(file, 0, ""), displaced=displaced)
        form = self._form_at(file, max(end_byte, from_byte), is_new=reached != self._carried_to)
        manner = log_bytes.digest_of(repr(form.conventions).encode())
        if reached and log_bytes.manner_of(reached) != manner:
            # The longer log shows other units than its start did, which must be read again.
            sightings = [Sighting(from_byte, None), *sightings]
            from_byte, data = 0, _new_lines(file, 0, end_byte, is_finished)
        if position_in(file, from_byte, manner) != self._carried_to:
            self._recall(file, form, from_byte)
        self._carried_to = position_in(file, to_byte := from_byte + len(data), manner)
        lines = list(self._by_arrival(data, from_byte, sightings))
        is_last = to_byte == end_byte or end_byte - from_byte <= PORTION_BYTES
        log = Portion(self._path, form, lines, self._carry)
        return Step(log, self._carried_to, len(data), is_last, displaced)

    def _reached_elsewhere(self, file: IO[bytes]) -> LogPosition | None:
        """Find how far the log was read under another name."""
        alike = self._find_alike(log_bytes.start_digest(file))
        return next((each for each in alike if holds(file, each)), None)

    def _form_at(self, file: IO[bytes], size_bytes: int, *, is_new: bool) -> LogForm:
        """The sample is the log's two ends, and is taken again each time that the log doubles."""
        has_outgrown = size_bytes < _SHORT_LOG_BYTES or size_bytes > 2 * self._sampled_bytes
        if self._form is None or is_new or has_outgrown:
            start = whole_lines(read_span(file, 0, min(size_bytes, _SAMPLE_BYTES)))
            end = b""
            if size_bytes > _SAMPLE_BYTES:
                end = lines_before(file, size_bytes, min(_SAMPLE_BYTES, size_bytes - len(start)))
            with self._refusing():
                self._form = LogForm(self._decoded(start + end), self._hints)
            self._sampled_bytes = size_bytes
        return self._form

    def _recall(self, file: IO[bytes], form: LogForm, to_byte: int) -> None:
        """Read the lines before the position again, only for what they leave to the next."""
        self._carry = Carry()
        if earlier := lines_before(file, to_byte, _SAMPLE_BYTES):
            with suppress(UnusableFileError):
                Portion(
                    self._path, form, [Lines(self._decoded(earlier))], self._carry
                ).read_through()

    def _by_arrival(
        self, data: bytes, from_byte: int, sightings: Sequence[Sighting]
    ) -> Iterator[Lines]:
        """A line has arrived when its end has."""
        done = 0
        for size_bytes, arrived_s in sightings:
            seen = data[done : max(done, size_bytes - from_byte)]
            if seen := seen if done + len(seen) == len(data) else whole_lines(seen):
                yield Lines(self._decoded(seen), arrived_s)
                done += len(seen)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except HullsongError as error:
            raise UnusableFileError(self._path, str(error)) from error

    def _decoded(self, data: bytes) -> str:
        return data.decode(self._hints.encoding or "utf-8-sig", errors="replace")


def _new_lines(file: IO[bytes], from_byte: int, end_byte: int, is_finished: bool) -> bytes:
    """A line that fills a whole portion is rubbish, and is cut up."""
    data = read_span(file, from_byte, min(end_byte, from_byte + PORTION_BYTES))
    if len(data) == PORTION_BYTES:
        return whole_lines(data) or data
    return data if is_finished else whole_lines(data)
