"""Append a feed's lines to one file for each UTC day."""

import os
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

# While the disk is full, this many lines wait in memory. The oldest are then given up.
_MOST_WAITING_LINES = 100_000
_RECALLED_BYTES = 1 << 20


class DailyLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._waiting: deque[bytes] = deque(maxlen=_MOST_WAITING_LINES)

    def append(self, lines: list[str], now_s: float) -> bool:
        """Tell whether anything was written. After an OSError, the lines wait for the next call."""
        self._waiting.extend(f"{line}\n".encode() for line in lines)
        if not self._waiting:
            return False
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{datetime.fromtimestamp(now_s, UTC):%Y-%m-%d}.nmea"
        with path.open("a+b", buffering=0) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # A kill or a full disk has torn the last line.
                    file.write(b"\n")
            while self._waiting:
                line = self._waiting[0]
                while line:
                    line = line[file.write(line) :]
                self._waiting.popleft()
        return True

    def last_lines(self) -> list[str]:
        """Return the end of what an earlier run saved."""
        paths = self.folder.glob("????-??-??.nmea")
        with suppress(OSError, ValueError), max(paths).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _RECALLED_BYTES))
            return file.read().decode(errors="replace").splitlines()
        return []
