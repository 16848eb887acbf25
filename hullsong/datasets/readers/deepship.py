"""DeepShip: a folder for each class, with a metafile that has no header."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hullsong.audio.discovery import find_audio
from hullsong.audio.recording import read_header
from hullsong.datasets.examples import Subject
from hullsong.datasets.readers.listing import Entry, Listing, share_doubt
from hullsong.errors import UnusableFileError

_METAFILE = "*/*metafile*"
# Id, AIS type, name, date, time, seconds, and the ranges in metres at the start and the end.
_LINE = re.compile(r"\s*\d+,[^,]*,([^,]*),(\d{8}),(\d{1,6}),(\d+),\s*(\d+)-(\d+)")
_DURATION_SLACK_S = 0.99
# The metafiles name any of several ferries so.
_CUT_NAMES = ("QUEEN OF", "SPIRIT OF")


@dataclass(frozen=True)
class _Line:
    number: int
    vessel: str
    start: datetime
    duration_s: int
    range_km: float


def is_deepship(folder: Path) -> bool:
    return any(folder.glob(_METAFILE))


def read_deepship(folder: Path) -> Listing:
    entries = []
    for metafile in sorted(folder.glob(_METAFILE)):
        lines = _read_lines(metafile)
        entries += [
            _entry(path, metafile.parent.name, lines) for path in find_audio(metafile.parent)
        ]
    unknown = sum(entry.subject.vessel is None for entry in entries)
    cut = sum(entry.subject.vessel in _CUT_NAMES for entry in entries)
    doubts = [
        *share_doubt(
            unknown, len(entries), "files match no metafile line, so have no known vessel"
        ),
        *share_doubt(cut, len(entries), "files have a name cut short, shared by several vessels"),
        "Cargo ships and tugs come only from late 2017, so a date gives their class away.",
    ]
    return Listing(folder.name, entries, doubts)


def _read_lines(metafile: Path) -> list[_Line]:
    """Numbered by position, because the tankers' ids restart."""
    lines = []
    for number, written in enumerate(metafile.read_text("utf-8-sig", "replace").splitlines(), 1):
        if parts := _LINE.match(written):
            name, day, clock, seconds, from_m, to_m = parts.groups()
            with suppress(ValueError):
                start = datetime.strptime(day + clock.zfill(6), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
                range_km = (int(from_m) + int(to_m)) / 2000
                lines.append(_Line(number, " ".join(name.split()), start, int(seconds), range_km))
    return lines


def _entry(path: Path, label: str, lines: list[_Line]) -> Entry:
    """Only what all the lines that could be the file's agree on."""
    fitting = _lines_for(path, lines)
    if len({line.vessel for line in fitting}) != 1:
        return Entry(path, Subject.called(label))
    line = fitting[0]
    if len({line.start for line in fitting}) > 1:
        return Entry(path, Subject.called(label, vessel=line.vessel or None))
    return Entry(
        path, Subject.called(label, vessel=line.vessel or None, range_km=line.range_km), line.start
    )


def _lines_for(path: Path, lines: list[_Line]) -> list[_Line]:
    # The full set has Class/20171104-1/203623.wav, and the public part Class/1.wav.
    stamp = path.parent.name[:8] + path.stem
    dated = [line for line in lines if stamp == f"{line.start:%Y%m%d%H%M%S}"]
    if dated or not path.stem.isdecimal():
        return dated
    try:
        duration_s = read_header(path).duration_s
    except UnusableFileError:
        return []
    # Some lines have no file, so a file's line can be a few further on than its number.
    near = [line for line in lines if 0 <= line.number - int(path.stem) <= 3]
    return [line for line in near if abs(line.duration_s - duration_s) <= _DURATION_SLACK_S]
