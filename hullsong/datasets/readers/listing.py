"""What a data set says about its files, and how that becomes examples."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from hullsong.ais.geodesy import Position
from hullsong.audio.clips import Cutting, cut_clips
from hullsong.audio.recording import read_header
from hullsong.datasets.examples import Dataset, Example, Subject, clip_source, recording_name
from hullsong.errors import HullsongError, UnusableFileError


@dataclass(frozen=True)
class Entry:
    """One labelled source of sound in one file.

    Files that were cut from the same recording share a `recording`.
    """

    path: Path
    subject: Subject
    start: datetime | None = None
    site: str | None = None
    recording: str | None = None
    given_split: str | None = None
    is_sure: bool = True
    vessel_position: Position | None = None
    course_deg: float | None = None


@dataclass(frozen=True)
class Listing:
    name: str
    entries: list[Entry]
    reader_warnings: list[str] = field(default_factory=list)

    def by_file(self) -> dict[Path, list[Entry]]:
        files = defaultdict(list)
        for entry in self.entries:
            files[entry.path].append(entry)
        return files

    @property
    def warnings(self) -> list[str]:
        sides = defaultdict(set)
        for entry in self.entries:
            if entry.subject.vessel and entry.given_split:
                sides[entry.subject.vessel].add(entry.given_split)
        shared = sum(len(each) > 1 for each in sides.values())
        if not shared:
            return list(self.reader_warnings)
        leak = f"{shared:,} of {len(sides):,} vessels are on both sides of the supplied split."
        return [*self.reader_warnings, leak]

    def require_audio(self) -> None:
        files = self.by_file()
        if not files:
            raise HullsongError(
                f"Found no labelled audio in {self.name}: give a folder for each class, or a CSV "
                "manifest with the columns path and label."
            )
        # Path's own test raises on a name that is too long.
        if missing := [path for path in files if not os.path.isfile(path)]:  # noqa: PTH113
            raise HullsongError(
                " ".join(
                    [
                        f"{len(missing):,} of the {len(files):,} audio files in {self.name} are "
                        f"missing, such as {missing[0]}: add them, or remove their rows.",
                        *self.warnings,
                    ]
                )
            )

    def to_dataset(self) -> Dataset:
        self.require_audio()
        examples: list[Example] = []
        unusable = []
        for path, entries in self.by_file().items():
            try:
                examples += _examples(path, entries)
            except UnusableFileError as error:
                unusable.append(error)
        left_out = [f"{len(unusable):,} files were left out. {error}" for error in unusable[:1]]
        return Dataset(self.name, examples, self.warnings + left_out)


def _examples(path: Path, entries: list[Entry]) -> Iterator[Example]:
    recording, first = read_header(path), entries[0]
    for clip in cut_clips(recording, Cutting()):
        yield Example(
            *clip_source(path, clip),
            subjects=tuple(dict.fromkeys(entry.subject for entry in entries)),
            recording=first.recording or recording_name(path),
            site=first.site,
            start=first.start + timedelta(seconds=clip.offset_s) if first.start else clip.start,
            simulated=recording.simulated,
            given_split=first.given_split,
            is_sure=all(entry.is_sure for entry in entries),
        )


def share_warning(count: int, total: int, what: str) -> list[str]:
    return [f"{count:,} of {total:,} ({count / total:.0%}) {what}."] if count else []
