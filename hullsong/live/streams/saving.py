"""Save timed samples in files of five minutes that never overlap."""

import json
import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from io import FileIO
from pathlib import Path
from typing import Any

from hullsong.audio.sound import Samples
from hullsong.live.streams.wav import SavedFile, free_path, pcm_of, read_saved_file

FILE_S = 300
# Audio that starts this long after the saved end goes into a new file.
LEAST_GAP_S = Fraction(1, 1000)
_LARGEST_FILE_BYTES = 4_000_000_000
_DRAFT_NAME = ".draft"


class StoppedError(Exception):
    """The recording was told to stop."""


def is_saved_stream(path: Path) -> bool:
    """Whether Hullsong wrote this very file."""
    return read_saved_file(path) is not None


class Saver:
    """What is on disk is the position: audio before its end is never saved again.

    Times are exact fractions, so that they count samples. A write that fails can be repeated.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.saved_frames = 0
        self._file: SavedFile | None = None
        self._lock, self._is_stopped = threading.RLock(), False

    @property
    def end_s(self) -> Fraction:
        return self._file.end_s if self._file else Fraction(0)

    def find_end(self) -> None:
        with self._writing():
            self._file = self._file or _newest_file(self.folder)

    def write(
        self, start_s: Fraction, samples: Samples, rate_hz: int, from_s: Fraction = Fraction(0)
    ) -> None:
        """Save those of the (frames, channels) samples that follow both the end and `from_s`."""
        with self._writing():
            done = first = max(0, math.ceil((max(self.end_s, from_s) - start_s) * rate_hz))
            while done < len(samples):
                done += self._write_some(start_s + Fraction(done, rate_hz), samples[done:], rate_hz)
            self.saved_frames += done - first

    def close(self) -> None:
        """Give the newest file its true size. Audio that follows it exactly opens it again."""
        with self._lock, suppress(OSError):  # An open-ended file can be read too.
            saved = self._file
            if saved and saved.is_open_ended and _is_intact(saved):
                with FileIO(saved.path, "r+") as file:
                    file.truncate(saved.size_bytes)
                    _write_all(file, saved.header(is_open_ended=False))
                saved.is_open_ended = False

    def stop(self) -> None:
        """Any thread may call this. Nothing is written afterwards."""
        with self._lock:
            self._is_stopped = True
            self.close()

    def read_note(self, name: str) -> Any:
        """None if there is none that can be read."""
        with suppress(OSError, ValueError):
            return json.loads((self.folder / name).read_bytes())

    def write_note(self, name: str, content: object) -> None:
        """A note ties places in the stream to the times of the saved audio."""
        with self._writing():
            self._publish(self.folder / name, json.dumps(content, default=str).encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            yield

    def _write_some(self, start_s: Fraction, samples: Samples, rate_hz: int) -> int:
        saved, channels = self._file, samples.shape[1]
        if (
            saved
            and (saved.end_s, saved.rate_hz, saved.channels) == (start_s, rate_hz, channels)
            and _room_in(saved) > 0
            and _is_intact(saved)
        ):
            samples = samples[: _room_in(saved)]
            _append(saved, pcm_of(samples))
        else:
            saved = self._start_file(start_s, samples, rate_hz)
            samples = samples[: saved.frames]
        if not _room_in(saved):
            self.close()
        return len(samples)

    def _start_file(self, start_s: Fraction, samples: Samples, rate_hz: int) -> SavedFile:
        self.close()
        named_s = max(start_s, self._file.named_end_s) if self._file else start_s
        path = free_path(self.folder, math.ceil(named_s * 1000))
        saved = SavedFile(path, start_s, rate_hz, samples.shape[1])
        samples = samples[: _room_in(saved)]
        self._publish(path, saved.header(is_open_ended=True) + pcm_of(samples))
        saved.frames, self._file = len(samples), saved
        return saved

    def _publish(self, path: Path, content: bytes) -> None:
        """A file appears with its content, or not at all."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.folder / _DRAFT_NAME
        try:
            draft.write_bytes(content)
            draft.replace(path)
        except OSError:
            draft.unlink(missing_ok=True)
            raise


def _room_in(saved: SavedFile) -> int:
    longest_s = min(FILE_S, _LARGEST_FILE_BYTES // (saved.rate_hz * saved.frame_bytes))
    return longest_s * saved.rate_hz - saved.frames


def _is_intact(saved: SavedFile) -> bool:
    """Whether the file is as it was left. A kill may have left part of a frame at its end."""
    try:
        return 0 <= saved.path.stat().st_size - saved.size_bytes < saved.frame_bytes
    except FileNotFoundError:
        return False


def _append(saved: SavedFile, pcm: bytes) -> None:
    with FileIO(saved.path, "r+") as file:
        if not saved.is_open_ended:
            _write_all(file, saved.header(is_open_ended=True))
            saved.is_open_ended = True
        file.seek(saved.size_bytes)
        try:
            _write_all(file, pcm)
        finally:  # A full disk takes some of the frames, and a reader may have seen those.
            saved.frames += (file.tell() - saved.size_bytes) // saved.frame_bytes


def _write_all(file: FileIO, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(file.fileno(), rest) :]


def _newest_file(folder: Path) -> SavedFile | None:
    for day in sorted(folder.glob("????-??-??"), reverse=True):
        for path in sorted(day.glob("????????T??????.???Z*.wav"), reverse=True):
            if saved := read_saved_file(path):
                return saved
    return None
