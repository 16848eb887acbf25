"""Count audio once when it comes in several files, such as a WAV and a FLAC made from it.

The copy that is kept is the one that holds all of the other, at no worse quality. Files that differ
in their audio, or that each hold something that the other lacks, are both kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hullsong.audio.clips import Clip, read_clips
from hullsong.audio.levels import band_levels_dbfs
from hullsong.audio.recording import Recording
from hullsong.db import Session, clip_store, file_store, recording_store
from hullsong.db.site_store import DEFAULT_SITE, load_sites, site_named
from hullsong.db.tables import RecordingRow
from hullsong.errors import UnusableFileError
from hullsong.index.clips.levels import unpacked_levels
from hullsong.index.files import digests
from hullsong.index.ingest.neighbours import name_of
from hullsong.index.ingest.same_audio import Stretch, find_shift_s, is_lossless

# Some recorders give every folder the same names.
_MOST_NAMESAKES = 4
_SAME_LEVEL_DB = 0.01


class CopyError(UnusableFileError):
    """The file's bytes are new, but a stored recording has all its audio."""

    def __init__(self, path: Path, original: RecordingRow) -> None:
        super().__init__(path, file_store.DUPLICATE_OF + original.path)
        self.original = original


@dataclass(frozen=True)
class Candidate:
    """A file to be stored. A `site_id` of None stands for the default site."""

    recording: Recording
    channel: int
    clips: Sequence[Clip]
    sha256: str
    site_id: int | None

    @property
    def stretch(self) -> Stretch:
        return _stretch(self.recording.path, self.channel, self.recording.rate_hz, self.clips)


@dataclass(frozen=True)
class _Rival:
    """A stored recording. Adding `shift_s` to an offset in it gives about that in the candidate."""

    row: RecordingRow
    clips: Sequence[Any]
    shift_s: float

    @property
    def stretch(self) -> Stretch:
        return _stretch(Path(self.row.path), self.row.channel, self.row.rate_hz, self.clips)


def quality(path: Path, rate_hz: int) -> tuple[bool, int]:
    return is_lossless(path), rate_hz


class Copies:
    """For one run. `paths` are those that the archive has and those that the run was given."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: defaultdict[str, defaultdict[str, set[str]]]
        self._by_name = defaultdict(lambda: defaultdict(set))
        for path in paths:
            stem, _, suffix = name_of(path).rpartition(".")
            self._by_name[stem][suffix.lower()].add(path)
        self._shifts_s: dict[tuple[object, ...], float | None] = {}

    def refuse_if_held(self, session: Session, new: Candidate, skip_reason: str | None) -> None:
        """`skip_reason` is why this very file was last left out, which spares comparing again."""
        for rival in self._rivals(session, new, present=True):
            error = CopyError(new.recording.path, rival.row)
            if error.reason == skip_reason or self._is_held_by(new, rival):
                raise error

    def outdone_by(self, session: Session, new: Candidate) -> dict[int, float]:
        """The recordings whose audio it holds, by id, each with the shift to the new offsets."""
        return {
            rival.row.id: shift_s
            for rival in self._rivals(session, new, present=True)
            if not rival.row.dataset
            and _rank(rival.stretch, rival.row.start_s) <= _rank(new.stretch, new.clips[0].start)
            and (shift_s := self._shift_s(new.stretch, rival.stretch, rival.shift_s)) is not None
        }

    def converted_from(self, session: Session, new: Candidate) -> RecordingRow | None:
        """A recording whose file has gone, and whose every clip has the same levels in this one."""
        for rival in self._rivals(session, new, present=False):
            is_alike = (rival.row.channel, rival.row.rate_hz) == (new.channel, new.stretch.rate_hz)
            is_in_step = is_alike and abs(rival.shift_s) < 1
            if is_in_step and has_levels_of(new.recording.path, new.channel, rival.clips):
                return rival.row
        return None

    def _is_held_by(self, new: Candidate, rival: _Rival) -> bool:
        is_no_better = _rank(new.stretch, new.clips[0].start) <= _rank(
            rival.stretch, rival.row.start_s
        )
        return (
            is_no_better and self._shift_s(rival.stretch, new.stretch, -rival.shift_s) is not None
        )

    def _shift_s(self, whole: Stretch, part: Stretch, about_s: float) -> float | None:
        key = whole, part, about_s, digests.stamp_of(whole.path), digests.stamp_of(part.path)
        if key not in self._shifts_s:
            self._shifts_s[key] = None
            with suppress(UnusableFileError):  # Whichever is damaged, neither stands for the other.
                self._shifts_s[key] = find_shift_s(whole, part, about_s)
        return self._shifts_s[key]

    def _rivals(self, session: Session, new: Candidate, *, present: bool) -> Iterator[_Rival]:
        """Those that one would lie within, by their times at the site or else by their names."""
        shifts_s = dict.fromkeys(self._namesake_ids(session, new), 0.0) | _simultaneous(
            session, new
        )
        for row in recording_store.load_recordings(session, [*shifts_s]) if shifts_s else ():
            is_other_file = row.sha256 != new.sha256 and row.path != str(new.recording.path)
            if is_other_file and digests.holds(session, Path(row.path), row.sha256) == present:
                clips = clip_store.load_clips(session, clip_store.in_recording(row.id))
                if clips:
                    yield _Rival(row, sorted(clips, key=lambda c: c.offset_s), shifts_s[row.id])

    def _namesake_ids(self, session: Session, new: Candidate) -> Iterator[int]:
        """A conversion keeps the name but for its ending, and may lose a time in the header."""
        own = new.recording.path
        stem, _, suffix = own.name.rpartition(".")
        endings = self._by_name[stem]
        paths = [Path(p) for ending in endings if ending != suffix.lower() for p in endings[ending]]
        paths.sort(key=lambda p: (p.parent != own.parent, p.parent.name != own.parent.name, p))
        for path in paths[:_MOST_NAMESAKES]:
            for row in recording_store.recordings_at(session, str(path), new.channel):
                yield row.id


def _simultaneous(session: Session, new: Candidate) -> dict[int, float]:
    """The site's recordings that share time with it, by id, with the shifts by the clocks."""
    timed = [(clip.start.timestamp(), clip) for clip in new.clips if clip.start]
    site_id = new.site_id or getattr(
        site_named(load_sites(session).values(), DEFAULT_SITE), "id", None
    )
    if not (timed and site_id):
        return {}
    starts_s = np.array([start_s for start_s, _ in timed])
    from_s, to_s = float(starts_s.min()), float(starts_s.max()) + timed[-1][1].duration_s
    during = clip_store.overlapping(site_id, from_s, to_s)
    shifts_s: dict[int, float] = {}
    for stored in clip_store.load_clips(session, during):
        middle_s = stored.start_s + stored.duration_s / 2
        start_s, clip = timed[max(0, int(np.searchsorted(starts_s, middle_s, "right")) - 1)]
        if (
            stored.start_s < start_s + clip.duration_s
            and start_s < stored.start_s + stored.duration_s
        ):
            shift_s = (clip.offset_s - start_s) - (stored.offset_s - stored.start_s)
            shifts_s.setdefault(stored.recording_id, round(shift_s, 6))
    return shifts_s


def _rank(stretch: Stretch, start: object) -> tuple[bool, int, bool]:
    return *quality(stretch.path, stretch.rate_hz), start is not None


def _stretch(path: Path, channel: int, rate_hz: int, clips: Sequence[Any]) -> Stretch:
    to_s = clips[-1].offset_s + clips[-1].duration_s
    return Stretch(path, channel, rate_hz, clips[0].offset_s, to_s)


def has_levels_of(path: Path, channel: int, clips: Sequence[Any]) -> bool:
    spans = [Clip(clip.offset_s, clip.duration_s) for clip in clips]
    try:
        for clip, sound in zip(clips, read_clips(path, spans, channel), strict=True):
            now, was = band_levels_dbfs(sound), unpacked_levels(clip.band_levels)
            if now.shape != was.shape or not np.allclose(now, was, rtol=0, atol=_SAME_LEVEL_DB):
                return False
    except UnusableFileError:
        return False
    return True
